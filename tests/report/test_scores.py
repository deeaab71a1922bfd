import hashlib
import re

import pytest

from reams.base.errors import InputError
from reproduce.analysis import statistics
from reproduce.analysis.inference.estimates import ACCEPTED, gain, rate
from reproduce.analysis.results import Results
from reproduce.report.topics import blind, failures, reasoning
from reproduce.store.folder import load_run, write_lines, write_manifest


def solved_by(folder, method, seed=0, set_name="mathq"):
    return {
        outcome.problem
        for outcome in load_run(folder).outcomes
        if (outcome.set, outcome.method, outcome.seed) == (set_name, method, seed)
        and outcome.verdict == "correct"
    }


def test_scores_count_outcomes_by_set_method_and_seed(make_run, graded_of):
    folder = make_run([("mathq", 39, ["zero-shot", "resample"]), ("starter", 13, ["zero-shot"])])
    scores = Results(graded_of(folder)).scores
    assert [(s.set, s.method, s.seed, s.n) for s in scores] == [
        ("mathq", "zero-shot", 0, 39),
        *(("mathq", "resample", seed, 39) for seed in range(3)),
        ("starter", "zero-shot", 0, 13),
    ]
    for score in scores:
        assert score.solved == len(solved_by(folder, score.method, score.seed, score.set))
        assert score.solved == sum(count.solved for count in score.by_category.values())
        assert score.interval == statistics.clopper_pearson(score.solved, score.n)


def test_methods_are_compared_on_the_problems_that_they_share(make_run, graded_of):
    folder = make_run([("mathq", 60, ["zero-shot"]), ("mathq", 20, ["direct"])])
    sample = set(load_run(folder).manifest.experiments[1].problems)
    a, b = solved_by(folder, "zero-shot") & sample, solved_by(folder, "direct")
    (row,) = Results(graded_of(folder)).comparisons
    assert (row.n, row.only_a, row.only_b) == (20, len(a - b), len(b - a))
    assert row.p == row.p_holm == statistics.mcnemar(len(a - b), len(b - a))


def test_a_method_that_contains_another_gets_a_rescue_rate_and_no_p_value(make_run, graded_of):
    folder = make_run([("mathq", 60, ["zero-shot", "reams"])])
    first, both = len(solved_by(folder, "zero-shot")), len(solved_by(folder, "reams"))
    results = Results(graded_of(folder))
    (row,) = results.comparisons
    assert row.p is row.p_holm is None
    assert (row.rescue.rescued, row.rescue.failed) == (both - first, 60 - first)
    rescues = [r for r in load_run(folder).records if r.attempt and r.verdict == "correct"]
    said = reasoning.TOPIC.finding(graded_of(folder), results).lead
    said += next(reasoning.TOPIC.section(graded_of(folder), results)).text
    assert [int(number) for number in re.findall(r"\d+", said)][:5] == [
        *(both - first, 60 - first, both - first),
        sum(r.reasoning_states_answer for r in rescues),
        sum(r.literal for r in rescues),
    ]


def test_holm_corrects_within_a_set_over_every_seed(make_run, graded_of):
    layout = [(name, 60, ["reams", "resample"]) for name in ("mathq", "starter")]
    rows = Results(graded_of(make_run(layout, chance={"reams": 0.7}))).comparisons
    own = [row for row in rows if row.set == "mathq"]
    assert [row.seed for row in own] == [0, 1, 2]
    assert [row.p_holm for row in own] == statistics.holm([row.p for row in own])


def test_each_question_has_its_own_family_of_pooled_tests(make_run, graded_of):
    methods = ["zero-shot", "reams", "resample", "codex-few-shot", "shuffled-reasoning", "direct"]
    folder = make_run([("mathq", 60, [*methods, "codet5", "codet5-warm"])], chance={"reams": 0.7})
    results, families = Results(graded_of(folder)), {}
    for test in results.secondary:
        families.setdefault(test.question, []).append(test)
    assert [[test.gain.b for test in family] for family in families.values()] == [
        ["codex-few-shot", "shuffled-reasoning"],
        ["direct"],
        ["codet5"],
    ], "the primary test, against resample, is in none"
    for family in families.values():
        assert [test.p_holm for test in family] == statistics.holm([t.gain.p for t in family])


@pytest.mark.parametrize("pair", [("reams", "resample"), ("codet5-ppo", "codet5-warm")])
def test_an_interval_leaves_out_zero_just_when_its_test_rejects(make_run, graded_of, pair):
    rejected = set()
    for percent in range(30, 70, 4):
        folder = make_run([("mathq", 60, pair)], str(percent), chance={pair[0]: percent / 100})
        found = gain(graded_of(folder), "mathq", *pair)
        assert (found.interval[0] > 0 or found.interval[1] < 0) == (found.p < 0.05)
        rejected.add(found.p < 0.05)
    assert rejected == {True, False}


def test_more_seeds_never_narrow_an_interval(make_run, graded_of):
    layout = [("mathq", 30, ["codet5-warm"])]
    two, five = (
        rate(
            graded_of(make_run(layout, str(n), chance=0, seeds=tuple(range(n)))),
            "mathq",
            "codet5-warm",
        )
        for n in (2, 5)
    )
    assert (
        (five.n, five.interval) == (two.n, two.interval) == (30, statistics.clopper_pearson(0, 30))
    )


def test_problems_of_one_template_are_resampled_together(make_run, graded_of, rewrite):
    folder = make_run([("rl-held-out", 104, ["codet5"])])
    solved = solved_by(folder, "codet5", set_name="rl-held-out")
    apart = rate(graded_of(folder), "rl-held-out", "codet5").interval

    def template(problem):
        name = f"{problem.id in solved} {int(problem.answer) % 4}"
        return problem.model_copy(update={"tags": {"template": name}})

    rewrite(folder, "problems", template)
    together = rate(graded_of(folder), "rl-held-out", "codet5").interval
    assert together[1] - together[0] > 2 * (apart[1] - apart[0])


def test_a_half_finished_method_is_not_scored_on_its_successes(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 30, ["zero-shot", "reams"])])
    rewrite(
        folder, "outcomes", lambda o: o if o.method != "reams" or o.verdict == "correct" else None
    )
    results = Results(graded_of(folder))
    assert [score.method for score in results.scores] == ["zero-shot"]
    assert results.unfinished == (("mathq", "reams", 0),)


def test_a_gated_method_would_have_stopped_at_an_accepted_simulation(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 10, ["reams"])], chance=0)
    rewrite(
        folder,
        "records",
        lambda r: r if r.attempt else r.model_copy(update={"verdict": "approximate"}),
    )
    graded = graded_of(folder)
    assert rate(graded, "mathq", "reams").solved == (0,)
    assert rate(graded, "mathq", "reams", solved=ACCEPTED).solved == (10,)


def test_sensitivity_leaves_out_faulty_problems(make_run, graded_of):
    folder = make_run([("mathq", 40, ["zero-shot"])], chance=1)
    sizes = {split.part: split.rate.n for split in Results(graded_of(folder)).sensitivity}
    # Problems 3, 17, 24, 31 and 38 have a changed key, 10 is garbled and 20 is a duplicate.
    assert [
        sizes[f"Without {part}"] for part in ("changed keys", "garbled", "duplicates", "all three")
    ] == [35, 39, 39, 33]


def test_manual_programs_do_not_count_for_codex(make_run, graded_of):
    results = Results(graded_of(make_run([("mathq", 60, ["codex-replay"])], chance=1)))
    (score,), (replay,) = results.scores, results.replays
    assert (score.solved, score.n) == (50, 60)
    assert (replay.groups["automatic"].correct, replay.groups["manual"].correct) == (50, 10)
    assert not results.comparisons


def test_every_lost_codex_program_has_one_cause(make_run, graded_of):
    results = Results(graded_of(make_run([("mathq", 60, ["codex-replay"])])))
    (replay,), (claim,) = results.replays, [c for c in results.claims if c.id == "C10"]
    held = replay.groups["automatic"]
    assert sum(map(len, replay.causes.values())) == held.programs - held.correct
    assert claim.verdict == "not_reproduced"
    assert set(replay.causes) == {"NameError", "wrong answer"}
    assert replay.groups["the courses"].programs + replay.groups["MATH"].programs == held.programs


def test_a_group_is_right_only_when_all_of_it_is(make_run, graded_of):
    folder = make_run([("commonsense", 40, ["direct"])], chance=0.7)
    solved = solved_by(folder, "direct", set_name="commonsense")
    names = [problem.id for problem in load_run(folder).problems]
    (split,) = Results(graded_of(folder)).probes["whole_groups"]
    assert split.rate.n == 20
    assert split.rate.solved == (sum({*names[i : i + 2]} <= solved for i in range(0, 40, 2)),)


def test_an_abstention_is_a_failure_and_no_answer(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 26, ["reams-blind"])], chance=1, seeds=(0,))
    abstain = {"attempt": None, "verdict": "no_answer"}
    rewrite(
        folder, "outcomes", lambda o: o.model_copy(update=abstain) if "02" in o.problem[-2:] else o
    )
    results = Results(graded_of(folder))
    assert (results.scores[0].solved, results.scores[0].n) == (13, 26)
    _, table = failures.TOPIC.section(graded_of(folder), results)
    assert (table.columns[-1].title, table.rows[0][-1]) == ("Abstained", "13")


def test_confirmed_answers_get_a_precision_and_a_coverage(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 52, ["reams-blind", "majority-vote"])], chance=0.6, seeds=(0,))
    assert not Results(graded_of(folder)).confirmations
    trusted = {problem.id for problem in load_run(folder).problems[:39]}
    right = len(trusted & solved_by(folder, "reams-blind"))

    def marked(outcome):
        confirmed = outcome.problem in trusted if outcome.method == "reams-blind" else None
        return outcome.model_copy(update={"confirmed": confirmed})

    rewrite(folder, "outcomes", marked)
    results = Results(graded_of(folder))
    [found] = results.confirmations
    assert (found.coverage.value, found.right) == (0.75, (right,))
    assert found.interval[0] < found.precision == pytest.approx(right / 39)
    finding = blind.TOPIC.finding(graded_of(folder), results).text
    assert all(words in finding for words in ("75%", f"{right / 39:.0%}", "majority vote"))
    assert "tokens" in list(blind.TOPIC.section(graded_of(folder), results))[-1].text


def test_training_gains_in_points_relative_and_per_second(make_run, graded_of):
    layout = [("rl-held-out", 100, ["codet5-warm", "codet5-ppo"])]
    folder = make_run(layout, chance={"codet5-ppo": 0.6})
    warm, ppo = (
        sum(len(solved_by(folder, method, seed, "rl-held-out")) for seed in range(3)) / 3
        for method in ("codet5-warm", "codet5-ppo")
    )
    (found,) = Results(graded_of(folder)).training_gains
    assert (found.gain.value, found.gain.relative) == pytest.approx(
        ((ppo - warm) / 100, ppo / warm - 1)
    )
    assert found.seconds_per_point == pytest.approx(300 / (ppo - warm))


def test_a_policys_samples_give_pass_at_k_and_leave_its_score_alone(make_run, graded_of, rewrite):
    layout = [(name, 4, ["codet5"]) for name in ("svamp", "svamp-varied")]
    folder = make_run(layout, chance=1)
    run = load_run(folder)
    first, second, *_ = (problem.id for problem in run.problems)
    experiments = (
        run.manifest.experiments[0].model_copy(update={"samples": 8}),
        run.manifest.experiments[1],
    )
    write_manifest(folder, run.manifest.model_copy(update={"experiments": experiments}))
    right = {first: 0, second: 2}
    records = []
    for record in run.records:
        count = right.get(record.problem, 8)
        records.append(record.model_copy(update={"notes": {"samples": count}}))
        if record.set == "svamp" and count < 8:
            other = {"attempt": 1, "verdict": "wrong", "notes": {"samples": 8 - count}}
            records.append(record.model_copy(update=other))
    write_lines(folder / "records.jsonl", records)
    lost = lambda o: (o.set, o.problem) == ("svamp-varied", first)  # noqa: E731
    rewrite(
        folder, "outcomes", lambda o: o.model_copy(update={"verdict": "wrong"}) if lost(o) else o
    )

    (score,) = Results(graded_of(folder)).policies
    assert (score.greedy.value, score.pass_at_1, score.pass_at_k.value) == (1, 18 / 32, 3 / 4)
    assert (score.samples, score.successes, score.lost) == (8, 4, 1)


def test_the_best_fixed_rule_reads_only_the_numbers(make_run, graded_of, rewrite):
    folder = make_run([("svamp", 4, ["codet5"])])
    questions = iter(["7 and 7", "1,000 less 999", "From 0.5 to 2.5 in 9", "2 and 2"])
    rewrite(folder, "problems", lambda p: p.model_copy(update={"question": next(questions)}))
    (found,) = Results(graded_of(folder)).fixed_rules
    assert (found.rule, found.solved) == ("the difference of the first two numbers", 3)


def test_overruling_one_crashed_program_credits_no_other(
    make_run, graded_of, rewrite, overrule, capsys
):
    folder = make_run([("mathq", 1, ["zero-shot", "codet5"])], chance=0)
    crashed = {"status": "error", "verdict": "no_answer", "output": "", "figures": ()}
    rewrite(folder, "records", lambda record: record.model_copy(update=crashed))
    record = load_run(folder).records[0]
    overrule(folder, record, "correct")
    assert [score.solved for score in Results(graded_of(folder)).scores] == [1, 0]

    # The first release named it without its program, and such a file keeps its meaning.
    released = hashlib.sha256(b'["mathq", "18.01_Question_01", "error", "", []]').hexdigest()[:12]
    (folder / "overrules.toml").write_text(
        f'[[overrule]]\nitem = "{released}"\nverdict = "correct"'
    )
    assert [score.solved for score in Results(graded_of(folder)).scores] == [1, 1]
    assert "holds for 2 different programs" in capsys.readouterr().err


def record_of(folder, method, attempt, verdict):
    records = load_run(folder).records
    return next(
        r for r in records if (r.method, r.attempt, r.verdict) == (method, attempt, verdict)
    )


def test_refusing_a_first_try_leaves_a_gated_score_as_bounds(make_run, graded_of, overrule):
    folder = make_run([("mathq", 30, ["zero-shot", "reams"])])
    first, both = len(solved_by(folder, "zero-shot")), len(solved_by(folder, "reams"))
    overrule(folder, record_of(folder, "zero-shot", 0, "correct"), "wrong")
    graded = graded_of(folder)
    results = Results(graded)
    assert [(s.solved, s.missed_retries) for s in results.scores] == [(first - 1, 0), (both - 1, 1)]
    assert results.scores[1].interval[1] == statistics.clopper_pearson(both, 30)[1]
    assert results.overrules[0].methods == ("reams", "zero-shot")


def test_refusing_a_last_try_misses_no_retry(make_run, graded_of, overrule):
    folder = make_run([("mathq", 30, ["reams"])])
    overrule(folder, record_of(folder, "reams", 1, "correct"), "wrong")
    (score,) = Results(graded_of(folder)).scores
    assert (score.solved, score.missed_retries) == (len(solved_by(folder, "reams")) - 1, 0)


def test_accepting_a_first_try_solves_it_for_a_gated_method(make_run, graded_of, overrule):
    folder = make_run([("mathq", 10, ["reams"])], chance=0)
    overrule(folder, record_of(folder, "reams", 0, "wrong"), " Correct")
    assert Results(graded_of(folder)).scores[0].solved == 1


def test_a_regraded_verdict_gives_bounds_too(make_run, graded_of, rewrite):
    folder = make_run([("mathq", 4, ["reams"])], chance=1)
    regraded = {"verdict": "wrong", "notes": {"verdict_was": "correct"}}
    rewrite(folder, "records", lambda record: record.model_copy(update=regraded))
    found = rate(graded_of(folder), "mathq", "reams")
    assert (found.value, found.at_most) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_overrules_are_read_as_people_save_them(make_run, graded_of, overrule, encoding):
    folder = make_run([("mathq", 5, ["zero-shot"])], chance=1)
    overrule(folder, load_run(folder).records[0], "no answer", "café")
    path = folder / "overrules.toml"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    (found,) = graded_of(folder).overrules.values()
    assert (found.verdict, found.reason) == ("no_answer", "café")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text + text, "overrule 2: item .* twice"),
        (lambda text: text.replace('item = "', 'item = "x'), "no output of this run"),
        (lambda text: text.replace("wrong", "right"), "overrule 1 verdict: .*'correct'"),
        (lambda text: text.replace("reason", "raeson"), "raeson"),
        (lambda text: text.replace('"', ""), "not valid TOML.*line 2"),
    ],
)
def test_a_bad_overrule_is_named(make_run, graded_of, overrule, change, message):
    folder = make_run([("mathq", 2, ["zero-shot"])])
    overrule(folder, load_run(folder).records[0], "wrong")
    path = folder / "overrules.toml"
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        graded_of(folder)
