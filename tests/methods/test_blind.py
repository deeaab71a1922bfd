import pytest

import reams
from reams.base.errors import InputError


@pytest.fixture
def solve(scripted, sandbox):
    """Solve with a code model that writes `programs` in turn. Gives the model too."""

    def run(*programs):
        queue = iter(programs)
        code = scripted(lambda request: next(queue))
        reason = scripted(lambda request: "Think.", "reasoner")
        settings = reams.Settings(blind_attempts=len(programs))
        return reams.solve("Q?", code=code, reason=reason, sandbox=sandbox, settings=settings), code

    return run


def test_it_stops_when_two_programs_agree(solve):
    solution, code = solve("print(1/2)", "print('The answer is 1/2')", "print(9)")
    assert solution.answer == "0.5" and solution.program == "print(1/2)"
    assert (solution.agreeing, len(solution.attempts), solution.explanation) == (2, 2, "Think.")
    assert code.closed == 2, "once for the reasoner's turn, and once at the end"


def test_a_disagreement_gets_a_program_in_plain_python_and_then_samples(solve):
    solution, code = solve("print(1)", "print(2)", "print(3)", "print(2 - 1)", "print(2)")
    assert (solution.answer, solution.agreeing, len(solution.attempts)) == ("1", 2, 4)
    first, _, plain, sample = code.requests
    # In the words, since most servers are sent no prefill.
    assert "without SymPy" in plain.prompt.request and "without SymPy" not in first.prompt.request
    assert sample.prompt == plain.prompt
    assert not plain.temperature and sample.temperature


def test_a_program_that_is_written_twice_does_not_outvote_another(solve):
    solution, _ = solve("print(1)", "print(2)", "print(1)")
    assert (solution.answer, solution.agreeing) == ("2", 1)


@pytest.mark.parametrize(("reasoned", "answer"), [("print(2)", "2"), ("1/0", "3")])
def test_a_tie_goes_to_the_reasoned_program_and_then_to_the_plain_one(solve, reasoned, answer):
    solution, _ = solve("print(1)", reasoned, "print(3)", "print(4)")
    assert (solution.answer, solution.agreeing) == (answer, 1)


def test_a_traceback_and_a_silence_are_fed_back(solve):
    solution, code = solve("print(3)", "1/0", "print(y)", "print(z)", "x = 3", "print(3.0)")
    asked = [request.prompt.request for request in code.requests]
    assert "print(y)" in asked[3] and "NameError" in asked[3]
    assert asked[4] == asked[2], "a fix that failed is not fixed again"
    assert "printed nothing" in asked[5]
    assert (solution.answer, solution.agreeing) == ("3", 2)


@pytest.mark.parametrize(
    "programs", [("print(1)", "1/0", "2/0", "print(2)"), ("print(1); 1/0",) * 2]
)
def test_it_abstains_on_any_other_tie_and_on_failures(solve, programs):
    solution, _ = solve(*programs)
    assert (solution.answer, solution.program, solution.agreeing) == (None, None, 0)


def test_a_plot_is_an_answer(solve):
    solution, _ = solve("1/0", "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()")
    assert solution.answer is None and solution.plots[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "question", ["  ", "x" * 20_001, "caf\udce9"], ids=["empty", "huge", "bytes"]
)
def test_an_empty_or_huge_question_is_refused_before_any_model_loads(question):
    with pytest.raises(InputError, match="question is"):
        reams.solve(question, code="no/such-model")
