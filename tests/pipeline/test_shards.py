import json
import os
import re
import shutil
import signal
import zlib

import pytest

from reams.base.errors import InputError
from reproduce.commands.running import reproduce
from reproduce.config.built_in import BUILT_IN
from reproduce.host import merge, session
from reproduce.store.folder import load_run, read_manifest
from reproduce.store.records import Experiment, MethodFacts, Shard, StoredProblem
from reproduce.store.steps import own_steps

ANSWERS = {f"{category}{n}x": str(n % 3) for category in "abc" for n in range(4)}
EVERY_METHOD = [name for name in BUILT_IN if not name.startswith(("codet5", "codex-replay"))]
# A method of the user's that looks at its whole batch, and does not say so.
NEIGHBOUR = """
from reams import Attempt, Method, Outcome

def run(problems, tools):
    for before, problem in zip([problems[-1], *problems], problems):
        yield Attempt(problem, 0, notes={"before": before.id})
        yield Outcome(problem, 0)

METHOD = Method("neighbour", run, roles=())
"""


def script(request):
    """Any change to a prompt, an example or a seed changes the reply."""
    number = zlib.crc32(repr(request).encode())
    return f"print({number} % 3)" if request.prompt.prefill else f"Think of {number}."


def essence(folder):
    run = load_run(folder)
    records = {r.key: r.model_dump(exclude={"seconds", "stderr"}) for r in run.records}
    return run.problems, records, run.outcomes


@pytest.fixture
def split(kit, scripted):
    kit.model = scripted(script)

    def run(count, *overrides, name="part"):
        profile = kit.profile(ANSWERS, ["zero-shot"], *overrides)
        return [kit.run(profile, f"{name}-{i}", (i, count)) for i in range(1, count + 1)]

    return run


def test_merged_shards_equal_the_unsplit_run_for_every_method(kit, scripted, tmp_path):
    kit.model = scripted(script)
    (tmp_path / "neighbour.py").write_text(NEIGHBOUR)
    profile = kit.profile(
        ANSWERS,
        [*EVERY_METHOD, "neighbour"],
        "seeds=[0,1]",
        "settings.rounds=2",
        "settings.blind_attempts=4",
        extra='[methods.neighbour]\nfile = "neighbour.py"',
        category=lambda name: name[0],
    )
    whole = kit.run(profile, "whole")
    shards = [kit.run(profile, f"part-{index}", (index, 5)) for index in range(1, 6)]

    session.merge(shards[::-1], tmp_path / "merged")

    assert essence(tmp_path / "merged") == essence(whole)
    records = load_run(whole).records
    assert any(r.calls[-1].examples for r in records if r.method == "codex-few-shot")
    assert any("reasoning_of" in record.notes for record in records)
    parts = [load_run(shard).outcomes for shard in shards]
    assert sum(map(len, parts)) == len(load_run(whole).outcomes)
    assert {sum(o.method == "reams" for o in part) for part in parts} == {2, 3}
    manifest = read_manifest(tmp_path / "merged")
    assert manifest.shard is None and len(manifest.merged_from) == 5


def test_a_shard_with_nothing_to_do_merges_too(split, tmp_path):
    shards = split(13)
    session.merge(shards, tmp_path / "merged")
    session.merge(shards, tmp_path / "merged")
    assert len(load_run(tmp_path / "merged").outcomes) == 12


def test_the_arms_of_one_training_seed_share_a_shard(split):
    arm = MethodFacts(roles=("codet5",), answer_gated=False, contains=(), seeds=(0, 1, 2))
    planned = {
        "methods": {"codet5-warm": arm, "codet5-ppo": arm},
        "experiments": (
            Experiment(set="s", methods=("codet5-warm", "codet5-ppo"), problems=("p",)),
        ),
        "shard": Shard(index=2, count=3, by={}),
    }
    manifest = read_manifest(split(1)[0]).model_copy(update=planned)
    problem = StoredProblem(set="s", id="p", category="", question="?", answer="1")
    assert [(step.method, step.seed) for step in own_steps(manifest, [problem])] == [
        ("codet5-warm", 1),
        ("codet5-ppo", 1),
    ]


def test_a_missing_doubled_foreign_or_unfinished_shard_is_named(kit, split, tmp_path):
    one, two, three = split(3)
    copy = shutil.copytree(two, tmp_path / "copy")
    other = split(3, "settings.rounds=2", name="other")[0]
    half = split(2, name="half")[0]
    whole = kit.run(kit.profile(ANSWERS, ["zero-shot"]), "whole")
    cut = shutil.copytree(three, tmp_path / "cut")
    (cut / "outcomes.jsonl").unlink()
    upgraded = shutil.copytree(three, tmp_path / "upgraded")
    manifest = json.loads((three / "manifest.json").read_text())
    manifest["packages"]["sympy"] = "0.1"
    (upgraded / "manifest.json").write_text(json.dumps(manifest))

    for shards, words in [
        ([two], "Missing: shard 1/3, 3/3"),
        ([one, two, copy, three], "Shard 2/3 is given twice: .*part-2 and .*copy"),
        ([other, two, three], "other-1 is a shard of another run.*settings.rounds"),
        ([half, two, three], "half-1 is a shard of another run.*shards.count"),
        ([one, two, upgraded], "upgraded is a shard of another run.*sympy"),
        ([one, two, whole], "whole is a whole run"),
        ([one, two, cut], "Not finished: .*cut"),
        ([one, two, tmp_path / "absent"], "absent is not a run"),
    ]:
        with pytest.raises(InputError, match=words):
            session.merge(shards, tmp_path / "merged")
        assert not (tmp_path / "merged").exists()
    with pytest.raises(InputError, match="not empty"):
        session.merge([one, two, three], whole)

    session.resume(cut)
    session.merge([one, two, cut], tmp_path / "merged")
    assert essence(tmp_path / "merged") == essence(whole)


@pytest.mark.parametrize("shard", [(2, 2), (1, 3), None])
def test_a_shard_resumes_only_as_itself(kit, split, shard):
    split(2)
    with pytest.raises(InputError, match='--shard was "1/2"'):
        kit.run(kit.profile(ANSWERS, ["zero-shot"]), "part-1", shard)


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "-1/2", "a/b", "", "1/99999999"])
def test_a_shard_is_counted_from_one(text):
    with pytest.raises(InputError, match="--shard takes I/N"):
        reproduce(shard=text, dry_run=True)


def of_an_earlier_release(shard):
    """Its outcomes do not count their attempts."""
    path = shard / "outcomes.jsonl"
    path.write_text(re.sub(r',"attempts":\d+', "", path.read_text()))


@pytest.mark.parametrize("age", [lambda shard: None, of_an_earlier_release])
def test_a_shard_that_lacks_its_last_bytes_is_refused_and_then_mended(kit, scripted, tmp_path, age):
    # The first two of a problem's programs never agree, so its last is not the chosen one.
    kit.model = scripted(lambda request: f"print({zlib.crc32(repr(request).encode())})")
    profile = kit.profile(ANSWERS, ["reams-blind"], "seeds=[0]", "settings.blind_attempts=3")
    shards = [kit.run(profile, f"part-{index}", (index, 2)) for index in (1, 2)]
    age(shards[1])
    whole = essence(shards[1])[1]
    os.truncate(path := shards[1] / "records.jsonl", path.stat().st_size - 10)

    for use in (session.merge, lambda shards, out: session.regrade(shards[1], out, "local")):
        with pytest.raises(InputError, match=r"part-2.records\.jsonl is damaged.*reams resume"):
            use(shards, tmp_path / "out")
    kit.model.requests.clear()
    session.resume(shards[1])

    assert essence(shards[1])[1] == whole and not kit.model.requests


def test_merging_again_mends_the_merged_run_and_keeps_its_overrules(split, tmp_path):
    shards, merged = split(2), tmp_path / "merged"
    session.merge(shards, merged)
    whole = essence(merged)
    os.truncate(merged / "records.jsonl", 10)
    (merged / "overrules.toml").write_text("# Mine.")
    session.merge(shards, merged)
    assert essence(merged) == whole and (merged / "overrules.toml").exists()


def test_a_shard_whose_picture_was_cut_is_refused(kit, split, scripted, tmp_path):
    kit.model = scripted(lambda _: "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()")
    shards = split(2)
    os.truncate(next(shards[0].glob("plots/*.png")), 100)
    with pytest.raises(InputError, match=r"png is missing or damaged"):
        session.merge(shards, tmp_path / "merged")


def test_a_killed_merge_leaves_nothing_hidden_and_nothing_after_the_next(split, tmp_path):
    shards, out = split(2), tmp_path / "runs" / "merged"
    if not (child := os.fork()):
        merge.write_manifest = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        try:
            session.merge(shards, out)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert [path.name for path in out.parent.iterdir()] == ["unfinished-copy-of-merged"]
    session.merge(shards, out)
    assert list(out.parent.iterdir()) == [out]
