"""The primary test, what the limits cost, and the signs of contamination."""

from dataclasses import replace
from itertools import cycle

import pytest

from reproduce.analysis import statistics
from reproduce.analysis.inference.estimates import gain as gain_of
from reproduce.analysis.inference.primary import primary
from reproduce.analysis.measures.contamination import variations
from reproduce.analysis.measures.splits import by_tag
from reproduce.analysis.results import Results
from reproduce.report.topics import rates, training
from reproduce.report.writing import prose
from tests.synthetic_run import summary

THESIS = [("mathq", 130, ["zero-shot", "reams", "resample"])]


def test_the_primary_test_pools_the_seeds_and_gives_the_parts(make_run, graded_of):
    folder = make_run(THESIS, chance={"reams": 0.5, "resample": 0.2})
    found = primary(graded_of(folder))

    gain = found.whole
    assert (gain.a, gain.b, gain.n, gain.seeds) == ("reams", "resample", 130, (0, 1, 2))
    alone = statistics.paired_interval(gain.only_a[0], gain.only_b[0], gain.n)
    assert gain.interval[1] - gain.interval[0] < alone[1] - alone[0]
    assert {name: part.n for name, part in found.parts.items()} == {
        "the courses": 70,
        "MATH": 60,
    }


def direction(gain, corrected):
    """Which way the report's words point, whatever they are."""
    words = prose.standing(gain, corrected)
    return ("better than" in words) - ("worse than" in words and "better" not in words)


@pytest.mark.parametrize(("reams", "resample", "expected"), [(1, 0, 1), (0, 1, -1), (0, 0, 0)])
def test_the_report_ranks_methods_the_way_that_the_test_fell(
    make_run, graded_of, reams, resample, expected
):
    folder = make_run(THESIS, chance={"reams": reams, "resample": resample})
    gain = primary(graded_of(folder)).whole
    assert direction(gain, gain.p) == expected
    assert prose.standing(gain, gain.p) in summary(folder)


def test_there_is_no_primary_test_until_both_methods_have_finished(make_run, graded_of):
    assert primary(graded_of(make_run([("mathq", 13, ["reams"])]))) is None


def test_replies_that_were_cut_off_are_counted(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 10, ["zero-shot", "reams"])], chance=0)

    def limited(record):
        if record.attempt == 0 or not record.problem.startswith("18.0"):
            return record
        reasoning, program = record.calls
        calls = (replace(reasoning, finish="length"), program)
        return record.model_copy(update={"calls": calls})

    assert "cut off" not in summary(folder)
    rewrite(folder, "records", limited)

    *_, costs = rates.TOPIC.appendix(graded_of(folder), None)
    assert [row[-1] for row in costs.rows] == ["0 of 10", "5 of 30"]
    assert "5 of REAMS's 10 explanations reached the token limit" in summary(folder)


def test_varied_problems_are_paired_with_their_originals_alone(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 26, ["zero-shot"]), ("mathq-varied", 13, ["zero-shot"])], chance=1)
    lost = lambda o: o.set == "mathq-varied" and o.problem.startswith("MATH")  # noqa: E731
    rewrite(
        folder, "outcomes", lambda o: o.model_copy(update={"verdict": "wrong"}) if lost(o) else o
    )

    found = variations(graded_of(folder))["zero-shot"]

    assert (found.n, found.solved_b, found.solved_a) == (13, 13, 7)
    assert (found.difference, found.p) == pytest.approx((-6 / 13, 2 / 64))


@pytest.mark.parametrize(
    "levels", [("easy", "medium", "Hard"), ("Level 1", "Level 2", "Level 10"), ("1", "2", "10")]
)
def test_difficulties_go_from_the_lowest_to_the_highest(make_run, graded_of, rewrite, levels):
    folder, backwards = make_run([("mathq", 26, ["zero-shot"])]), cycle(levels[::-1])
    rewrite(
        folder, "problems", lambda p: p.model_copy(update={"tags": {"difficulty": next(backwards)}})
    )

    assert tuple(split.part for split in by_tag(graded_of(folder), "difficulty")) == levels


def test_a_win_over_the_warm_start_is_announced_with_the_loss_to_supervision(make_run, graded_of):
    arms = {"codet5-warm": 0.1, "codet5-ppo": 0.5, "codet5-sft": 0.95}
    graded = graded_of(make_run([("rl-held-out", 156, list(arms))], chance=arms))
    headline = training.TOPIC.finding(graded, Results(graded)).lead
    for rival, expected in (("codet5-warm", 1), ("codet5-sft", -1)):
        gain = gain_of(graded, "rl-held-out", "codet5-ppo", rival)
        assert direction(gain, gain.p) == expected
        assert f"{prose.standing(gain, gain.p)} {prose.method(graded, rival)}" in headline


def test_the_best_fixed_rule_stands_beside_the_policys_gain(make_run, graded_of, rewrite):
    folder = make_run([("svamp", 40, ["codet5-warm", "codet5-ppo"])], chance=0.1)
    questions = iter(["8 and 7", "7 and 8", "None"] * 14)
    rewrite(
        folder,
        "problems",
        lambda p: p.model_copy(update={"answer": "1", "question": next(questions)}),
    )
    graded = graded_of(folder)
    assert "68%" in training.TOPIC.finding(graded, Results(graded)).text


def test_a_lead_that_only_the_correction_removes_is_neither_a_win_nor_level(make_run, graded_of):
    lead = primary(graded_of(make_run(THESIS, chance={"reams": 0.5, "resample": 0.2}))).whole
    assert direction(lead, 0.1) == 0
    assert prose.standing(lead, 0.1) != prose.standing(replace(lead, p=0.07), 0.1)
