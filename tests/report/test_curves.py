"""What the scores cost: tokens, looks at the key, and programs that crashed."""

import pytest

from reproduce.analysis.results import Results
from reproduce.config.profile import load_profile
from reproduce.store.folder import load_run, read_manifest, write_manifest
from tests.synthetic_run import summary

LAYOUT = [("mathq", 60, ["zero-shot", "reams", "resample"]), ("mathq", 20, ["self-debug"])]


def test_a_curve_runs_from_the_first_try_to_the_methods_score_and_cost(make_run, graded_of):
    results = Results(graded_of(folder := make_run(LAYOUT)))
    curves = {curve.method: curve.points for curve in results.curves}
    assert list(curves) == ["zero-shot", "reams", "resample"], "self-debug had other problems"
    [alone], (first, last) = curves["zero-shot"], curves["resample"]
    rescued = next(g.value for g in results.gains if (g.a, g.b) == ("resample", "zero-shot"))
    calls = [c for r in load_run(folder).records if r.method == "resample" for c in r.calls]
    assert (first.solved, last.solved) == pytest.approx((alone.solved, alone.solved + rescued))
    assert last.tokens == pytest.approx(sum(call.tokens for call in calls) / (60 * 3))
    assert first.tokens < last.tokens
    assert (alone.looks, first.looks, last.looks) == pytest.approx((0, 1, 2 - alone.solved))


@pytest.mark.parametrize(("crashing", "warns"), [(20, False), (21, True)])
def test_the_terminal_warns_when_over_a_third_of_the_programs_crash(
    make_run, graded_of, rewrite, crashing, warns
):
    folder = make_run([("mathq", 60, ["zero-shot"])], chance=0)
    statuses = iter(["syntax_error", *["error"] * (crashing - 1), "timeout", *["ok"] * 60])
    rewrite(folder, "records", lambda record: record.model_copy(update={"status": next(statuses)}))
    assert Results(graded_of(folder)).scores[0].crashed == crashing / 60
    text = summary(folder)
    assert f"{crashing / 60:.0%}" in text and ("programs crashed" in text) == warns


@pytest.mark.parametrize("crashing", [{"other-form"}, {"other-form", "zero-shot"}])
def test_the_runs_prompt_is_suspected_only_if_it_made_programs_crash(make_run, rewrite, crashing):
    folder = make_run([("mathq", 6, ["zero-shot", "other-form"])], chance=0)
    own = 'methods.other-form={base="zero-shot", settings.prompts.program_start="import os"}'
    profile = load_profile("quick", [own])
    write_manifest(folder, read_manifest(folder).model_copy(update={"profile": profile}))

    def crash(record):
        return record.model_copy(update={"status": "error" if record.method in crashing else "ok"})

    rewrite(folder, "records", crash)
    assert ("Suspect the prompt" in summary(folder)) == ("zero-shot" in crashing)
