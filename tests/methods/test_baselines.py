import math

import pytest

from baselines import (
    codex_few_shot,
    formalize,
    no_program,
    reasoner_codes,
    resample,
    resample_tokens,
    self_debug,
    shuffled_reasoning,
)
from baselines.duplicates import duplicates
from reams import Problem
from reams.base.errors import InputError
from reams.problems.sets import load_problems

TWO = [Problem("a", "first question"), Problem("b", "second question")]
NEVER = {"a": "never", "b": "never"}


def test_few_shot_takes_the_nearest_solved_problems_of_the_category(play, scripted):
    target = Problem("target", "Add 1 and 2.", "sums")
    solved = [Problem(f"s{n}", f"solved {n} here", "sums") for n in range(1, 8)]
    twin = Problem("twin", "Here is one: add 1  and 2", "sums")
    foreign, lonely = Problem("foreign", "far", "other"), Problem("lonely", "alone", "third")
    unsolved = Problem("unsolved", "too hard", "sums")
    angles = {problem.question: n / 10 for n, problem in enumerate(solved, 1)}
    problems = [target, twin, foreign, lonely, unsolved, *solved]
    key = {p.id: "1" for p in problems} | dict.fromkeys(("target", "lonely", "unsolved"), "never")
    model = scripted(lambda request: "print(1)")

    def embed(texts):
        return [(math.cos(angles.get(text, 0)), math.sin(angles.get(text, 0))) for text in texts]

    attempts, _ = play(codex_few_shot.METHOD, problems, key, model, embed=embed)

    (asked,) = (r for r in model.requests if r.prompt.examples and "Add 1" in r.prompt.request)
    assert len(asked.prompt.examples) == attempts["target"][1].calls[0].examples == 5
    for (question, reply), n in zip(asked.prompt.examples, (5, 4, 3, 2, 1), strict=True):
        assert f"solved {n} here" in question and "print(1)" in reply
    assert len(attempts["lonely"]) == len(attempts["s1"]) == 1
    assert all(request.temperature == 0 for request in model.requests)


@pytest.mark.public_data
def test_the_duplicates_in_mathq_are_found_from_their_text():
    entries = {entry.problem.id: entry for entry in load_problems("mathq")}
    pairs = [
        (e, entries[e.tags["duplicate_of"]]) for e in entries.values() if e.tags.get("duplicate_of")
    ]
    assert len(pairs) >= 2
    assert all(duplicates(one.problem, other.problem) for one, other in pairs)


def test_questions_that_differ_by_a_sign_are_not_duplicates():
    assert not duplicates(Problem("a", "Expand (x + 1)^2"), Problem("b", "Expand (x - 1)^2"))


def test_resample_repeats_the_prompt_with_a_seed_for_each_problem_and_run(play, scripted):
    model = scripted(lambda request: "print(0)")
    for seed in (0, 1, 0):
        play(resample.METHOD, TWO, NEVER, model, seed=seed)
    sampled = [request for request in model.requests if request.temperature]
    assert {r.prompt for r in sampled} == {r.prompt for r in model.requests if not r.temperature}
    assert len(sampled) == 6 and len({request.seed for request in sampled}) == 4


def test_resample_tokens_spends_what_reams_spent_on_each_problem(play, scripted):
    coder = scripted(lambda request: "print( 0 )")
    reasoner = scripted(lambda request: "word " * (27 if "first" in request.prompt.request else 6))
    attempts, outcomes = play(resample_tokens.METHOD, TWO, NEVER, coder, reasoner)

    spent = {name: sum(a.calls[0].tokens for a in tried[1:]) for name, tried in attempts.items()}
    assert spent == {"a": 27 + 3, "b": 6 + 3}
    assert outcomes == {"a": 10, "b": 3}
    assert all(call.role == "code" for a in attempts["a"] for call in a.calls)


def test_resample_tokens_gives_every_seed_the_tokens_of_the_one_run_of_reams(play, scripted):
    def run(seed):
        coder = scripted(lambda request: "print( 0 )")
        reasoner = scripted(lambda request: "word " * (1 + request.seed % 20))
        method = resample_tokens.METHOD
        _, outcomes = play(method, TWO, NEVER, coder, reasoner, seed=seed, rounds=3)
        return outcomes, reasoner.requests, {r.seed for r in coder.requests if r.temperature}

    (tries, reasoning, samples), (other_tries, other_reasoning, other_samples) = run(0), run(1)
    assert tries == other_tries and reasoning == other_reasoning
    assert samples and samples.isdisjoint(other_samples)


def test_resample_tokens_refuses_a_model_that_counts_no_tokens(play, scripted):
    with pytest.raises(InputError, match="needs token counts"):
        play(resample_tokens.METHOD, TWO, NEVER, scripted(lambda request: " "))


@pytest.mark.parametrize(
    ("program", "shown", "hidden"),
    [
        ("print(6 * 7)", "It printed:\n42", "error"),
        ("print('ab' * 5000, 'end')", "abab end", "ab" * 400),
        ("x = 1", "It printed nothing.", "error"),
        ("print(y)", "    print(y)\n          ^\nNameError: name 'y' is not", "Traceback"),
        ("print(1", "SyntaxError: '(' was never closed", "printed"),
        ("import sympy; sympy.Matrix([[1, 2]]).det()", "NonSquareMatrixError", "sympy/matrices"),
        ("while True: print('a' * 9999)", "too much memory or output", "aaa"),
    ],
)
def test_self_debug_sees_its_program_and_what_came_of_it(play, scripted, program, shown, hidden):
    coder = scripted(lambda r: "print(7)" if program in r.prompt.request else program)
    attempts, outcomes = play(self_debug.METHOD, TWO[:1], {"a": "7"}, coder)
    (call,) = attempts["a"][1].calls
    assert outcomes == {"a": 1} and attempts["a"][1].output == "7\n"
    assert "first question" in call.prompt and shown in call.prompt and hidden not in call.prompt


def test_a_later_round_of_self_debug_sees_the_latest_failure(play, scripted):
    coder = scripted(lambda r: "print(2)" if "print(1)" in r.prompt.request else "print(1)")
    attempts, _ = play(self_debug.METHOD, TWO[:1], NEVER, coder, rounds=2)
    assert "print(2)" in attempts["a"][2].calls[0].prompt
    assert "print(1)" not in attempts["a"][2].calls[0].prompt


def test_a_few_shot_failure_with_no_example_costs_nothing(play, scripted):
    model = scripted(lambda request: "print(1)")
    attempts, outcomes = play(codex_few_shot.METHOD, TWO, NEVER, model)
    assert outcomes == {"a": 0, "b": 0} and [len(tried) for tried in attempts.values()] == [1, 1]


def test_the_reasoner_writes_the_second_program_from_the_question_alone(play, scripted):
    coder, reasoner = scripted(lambda r: "print(0)"), scripted(lambda r: "print(7)", "reasoner")
    attempts, _ = play(reasoner_codes.METHOD, TWO, NEVER, coder, reasoner)
    first, second = attempts["a"]
    assert (second.output, second.notes) == ("7\n", {"same_model": False})
    assert [call.prompt for call in second.calls] == [first.calls[0].prompt]


def test_shuffled_reasoning_is_never_the_problems_own_or_its_duplicates(play, scripted):
    problems = [*TWO, Problem("twin", "First question!")]
    reasoner = scripted(lambda r: "ABOUT-B" if "second" in r.prompt.request else "ABOUT-A")
    for seed in range(4):
        attempts, _ = play(
            shuffled_reasoning.METHOD,
            problems,
            NEVER | {"twin": "never"},
            scripted(lambda request: "print(0)"),
            reasoner,
            seed=seed,
        )
        for name, borrowed in {"a": "ABOUT-B", "twin": "ABOUT-B", "b": "ABOUT-A"}.items():
            assert borrowed in attempts[name][1].calls[1].prompt


@pytest.mark.parametrize("method", [no_program.DIRECT, no_program.CHAIN_OF_THOUGHT])
def test_an_outright_answer_runs_no_program(play, scripted, method):
    attempts, _ = play(method, TWO, {}, scripted(lambda request: " 12."))
    (attempt,) = attempts["a"]
    assert attempt.execution is None and attempt.output.endswith(" 12.")


@pytest.mark.parametrize(
    ("constraints", "output", "complaint"),
    [
        ("(assert (= (* 2 answer) 7))(check-sat)(get-value (answer))", "7/2\n", ""),
        ("(assert (= (* answer answer) 2))(assert (> answer 0))", "1.414213562373095\n", ""),
        ("(assert (= (* answer answer) 4))", "", "the only one"),
        ("(assert (< answer answer))", "", "no solution"),
        ("(declare-const x Real)(assert (= x 3))", "", "nothing of answer"),
        ("''')\nprint(5)\n#", "", "Z3Exception"),
    ],
)
def test_z3_answers_only_where_one_value_fits(play, scripted, constraints, output, complaint):
    model = scripted(lambda request: "(declare-const answer Real)\n" + constraints)
    attempts, _ = play(formalize.METHOD, TWO[:1], {}, model)
    execution = attempts["a"][0].execution
    assert (execution.status, execution.stdout) == ("error" if complaint else "ok", output)
    assert complaint in execution.stderr


def test_the_worked_examples_of_formalize_have_their_answers(sandbox):
    programs = [formalize.PROGRAM.format(constraints=text) for _, text in formalize.EXAMPLES]
    assert [execution.stdout for execution in sandbox.run(programs)] == ["133\n", "18\n"]
