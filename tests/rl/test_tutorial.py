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
    "rl.data.gsm8k_weight=0",
    "rl.data.generated=26",
    "rl.data.validation=4",
    "rl.data.held_out=4",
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
            arguments += ["--isolation=local", *(f"--set={setting}" for setting in settings)]
            result = CliRunner().invoke(reams_app(), arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output

    folder = Path("mine/training/codet5-ppo/seed-0")
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["sources"]["file"]["problems"] == 54
    line = json.loads((folder / "log.jsonl").read_text().splitlines()[0])
    assert line["explained_variance"] is None, "the group advantage has no critic"
    for sample in line["samples"]:
        paid = (sample["verdict"] == "correct") - len(sample["program"]) / 1000
        assert sample["reward"] == (paid if sample["status"] == "ok" else -0.5)

    [comparison] = json.loads(Path("versus/results.json").read_text())["comparisons"]
    assert (comparison["a"], comparison["b"]) == ("brevity", "codet5-ppo")

    capsys.readouterr()
    runpy.run_path("use_adapter.py")
    assert capsys.readouterr().out.startswith("print(")
