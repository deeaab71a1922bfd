"""Follow docs/rl-tutorial.md, with a tiny policy and a few steps in place of the real ones."""

import json
import re
import runpy
import shlex
from pathlib import Path

from typer.testing import CliRunner

from reproduce.cli import reams_app

TUTORIAL = Path(__file__).parents[2] / "docs/rl-tutorial.md"
SMALL = [
    "rl.warm={steps=30, batch=8, learning_rate=0.004}",
    "rl.ppo={steps=2, batch=8, minibatch=4}",
    "rl.data.validation=4",
    "rl.question_tokens=128",
]


def test_the_tutorial(bases, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    settings = [*SMALL, f"models.codet5={{name={json.dumps(str(bases['seq2seq']))}}}"]
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.M | re.S):
        if language != "sh":
            Path(block.split()[1]).write_text(block)
            continue
        program, *arguments = shlex.split(block)
        if program == "python":
            runpy.run_path(*arguments)
        else:
            if arguments[0] == "reproduce":
                arguments += ["--isolation=local", *(f"--set={setting}" for setting in settings)]
            result = CliRunner().invoke(reams_app(), arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output

    def first_step(arm):
        return json.loads(Path(f"mine/training/{arm}/seed-0/log.jsonl").read_text().splitlines()[0])

    assert capsys.readouterr().out.splitlines()[-1].startswith("print(")
    assert first_step("grouped-gspo")["explained_variance"] is None, "it has no critic"
    for sample in first_step("brevity")["samples"]:
        paid = (sample["verdict"] == "correct") - len(sample["program"]) / 1000
        assert sample["reward"] == (paid if sample["status"] == "ok" else -0.5)
    assert first_step("rloo")["samples"] == first_step("codet5-ppo")["samples"], "one start"
    assert first_step("dynamic")["rollouts"] in (8, 16, 24)

    arms = ["brevity", "dynamic", "rloo", "grouped-higher", "grouped-gspo", "grouped-entropy"]
    assert len({first_step(arm)["loss"] for arm in arms[-2:]}) == 2
    assert Path("longer/training/dynamic/seed-0/log.jsonl").read_text().count("\n") == 12
    tests = json.loads(Path("mine/results.json").read_text())["training_gains"]
    assert {(test["gain"]["a"], test["gain"]["b"]) for test in tests} >= {
        (arm, other) for arm in arms for other in ("codet5-warm", "codet5-ppo")
    }
    curves = Path("mine/figures/validation-curves.svg").read_text()
    assert all(arm in curves for arm in arms)
    [comparison] = json.loads(Path("further/results.json").read_text())["comparisons"]
    assert (comparison["a"], comparison["b"]) == ("further", "saved")
