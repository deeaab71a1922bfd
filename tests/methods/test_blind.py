import pytest

import reams
from baselines.majority_vote import majority_vote
from reams.base.errors import InputError
from reams.methods.examples import EXAMPLES

PLOT = "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()"


def boxed(answer, working="So"):
    return f"{working} $\\boxed{{{answer}}}$."


@pytest.fixture
def models(scripted):
    """A code model that writes `programs` in turn, and a reasoner that writes `solutions`."""

    def make(solutions, programs):
        written, worked = iter(programs), iter(solutions)
        return scripted(lambda _: next(written)), scripted(lambda _: next(worked), "reasoner")

    return make


@pytest.fixture
def solve(models, sandbox):
    def run(solutions, programs, question="Q?"):
        code, reason = models(solutions, programs)
        settings = reams.Settings(blind_attempts=len(solutions) + len(programs))
        solution = reams.solve(
            question, code=code, reason=reason, sandbox=sandbox, settings=settings
        )
        return solution, code, reason

    return run


def test_it_stops_when_words_and_a_program_agree(solve):
    solution, _, _ = solve([boxed(r"\frac12")], ["print(1 / 2)", "print(9)"])
    assert (solution.answer, solution.program, solution.confirmed) == ("0.5", "print(1 / 2)", True)
    assert (solution.agreeing, len(solution.attempts)) == (2, 2)
    assert solution.explanation == boxed(r"\frac12")


def test_the_routes_come_in_order_and_only_the_last_sees_a_solution(solve):
    programs = ["print(1 + 1)", "print(1 + 2)", "print(1 + 3)", "print(1 + 4)"]
    solution, code, reason = solve([boxed(1, "First"), boxed(5, "Second")], programs)
    plain, shown, sample, guided = code.requests
    assert [len(r.prompt.examples) for r in code.requests] == [0, len(EXAMPLES), 0, 0]
    assert sample.prompt == plain.prompt and sample.temperature and not plain.temperature
    assert [bool(request.temperature) for request in reason.requests] == [False, True]
    assert "First" in guided.prompt.request and "Second" not in guided.prompt.request
    assert not any("First" in request.prompt.request for request in (plain, shown, sample))
    assert (solution.answer, solution.confirmed) == ("5", True)
    assert solution.explanation.startswith("Second")


@pytest.mark.parametrize(
    ("solutions", "programs"),
    [
        ([boxed(7)], ["print(7)"]),
        ([boxed(1)], ["print(3 + 4)", "print(8 - 1)"]),
        ([boxed(7), boxed(7, "Again")], ["1/0"] * 3),
        ([boxed(7), boxed(1)], [*["1/0"] * 3, "print(3 + 4)"]),
        ([boxed(7), boxed(7)], [*["1/0"] * 3, "print(3 + 4)"]),
        ([boxed(7)], ["print(3 + 4); 1/0"]),
    ],
    ids=["literal", "programs", "words", "copied", "copied twice", "crashed"],
)
def test_routes_that_are_not_independent_confirm_nothing(solve, solutions, programs):
    solution, _, _ = solve(solutions, programs)
    assert (solution.answer, solution.confirmed) == ("7", False)


def test_a_tie_goes_to_the_words_and_a_repeated_program_counts_once(solve):
    solution, _, _ = solve([boxed(r"\sqrt{2}")], ["print(1 + 2)"] * 2)
    assert (solution.answer, solution.program, solution.agreeing) == (r"\sqrt{2}", None, 1)


def test_an_answer_in_words_keeps_all_of_its_boxes(solve):
    solution, _, _ = solve([boxed(5) + boxed(r"\frac{1}{2}", " And") + boxed(5, " So")], ["1/0"])
    assert solution.answer == r"5, \frac{1}{2}"


def test_a_proof_is_never_confirmed(solve):
    solution, _, _ = solve([boxed(8)], ["print(3 + 5)"], "Prove that 3 + 5 is 8.")
    assert (solution.agreeing, solution.confirmed) == (2, False)


def test_words_give_the_answer_that_a_simulation_confirms(solve):
    program = "import random\nrandom.random()\nprint(round(1 / 3, 4))"
    solution, _, _ = solve([boxed("1/3")], [program])
    assert (solution.answer, solution.program, solution.confirmed) == ("1/3", program, True)


def test_it_abstains_when_nothing_ended_with_an_answer(solve):
    solution, _, _ = solve([""], ["print(1); 1/0", "x = 1"])
    assert (solution.answer, solution.program, solution.agreeing) == (None, None, 0)


@pytest.mark.parametrize(
    ("question", "draws"),
    [("Sketch y = x.", True), ("Find f, and graph it.", True), ("The graph of f is flat?", False)],
)
def test_a_picture_is_the_answer_where_one_is_asked_for(solve, question, draws):
    solution, _, _ = solve([boxed(1)], [PLOT, "1/0"], question)
    assert [png[:4] for png in solution.plots] == [b"\x89PNG"] * draws
    assert len(solution.attempts) == (2 if draws else 3) and not solution.confirmed


def test_every_example_runs(sandbox):
    executions = sandbox.run([program for _, program in EXAMPLES])
    assert all(ran.status == "ok" and ran.stdout for ran in executions)
    assert any(ran.figures for ran in executions)


def test_the_plain_vote_never_stops_early_and_counts_repeats(models, sandbox):
    code, reason = models([boxed(2)], ["print(1 + 1)", *["print(1 + 2)"] * 3, "1/0"])
    tools = reams.Tools({"code": code, "reason": reason}.__getitem__, sandbox)
    *attempts, outcome = majority_vote([reams.Problem("p", "Q?")], tools)
    assert [attempt.number for attempt in attempts] == list(range(6))
    assert attempts[outcome.attempt].output == "3\n" and outcome.confirmed is None


@pytest.mark.parametrize(
    "question", ["  ", "x" * 20_001, "caf\udce9"], ids=["empty", "huge", "bytes"]
)
def test_an_empty_or_huge_question_is_refused_before_any_model_loads(question):
    with pytest.raises(InputError, match="question is"):
        reams.solve(question, code="no/such-model")
