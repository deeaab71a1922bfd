import re
from fractions import Fraction

import pytest

from reams.judge import grade
from reams.problems.published.mawps_asdiv import word_problems
from reams.problems.published.word_problem import WordProblem
from reams.problems.sets import load_problems


def problem(numbers, equation):
    wording = " ".join(f"number{place}" for place in range(len(numbers)))
    return WordProblem("id", "", wording, numbers, equation)


@pytest.mark.parametrize(
    ("numbers", "equation", "program", "answer"),
    [
        (("9", "4", "2"), ("number0", "-", ("number1", "-", "number2")), "9 - (4 - 2)", "7"),
        (("9", "4", "2"), (("number0", "-", "number1"), "-", "number2"), "9 - 4 - 2", "3"),
        (("9", "4"), (("number0", "+", "number1"), "/", "3"), "(9 + 4) / 3", "13/3"),
        (("2", "1/3"), ("number0", "/", "number1"), "2 / (1/3)", "6"),
        (("10.22", "11.73"), ("number0", "+", "number1"), "10.22 + 11.73", {"value": "21.95"}),
    ],
)
def test_an_equation_gives_a_program_and_an_answer(numbers, equation, program, answer):
    found = problem(numbers, equation)
    assert (found.program(), found.entry().answer) == (f"print({program})", answer)


def test_other_numbers_keep_the_form_and_end_a_coincidence():
    varied = problem(("40", "2", "2", "1"), (("number0", "/", "number1"), "-", "number2")).varied()
    first, second, third, last = map(int, varied.numbers)
    assert 10 <= first < 100 and first % second == 0 and second != third and last == 1
    assert 0 < varied.value == Fraction(first, second) - third != 18
    assert problem(("1", "1"), ("number0", "+", "number1")).varied() is None


@pytest.mark.public_data
def test_no_wording_is_near_one_of_another_split():
    def words(split):
        found = word_problems(split)
        return [
            set(re.findall("[a-z]+", re.sub(r"number\d", "", p.wording.lower()))) for p in found
        ]

    train, validation, held_out = map(words, ("train", "validation", "held-out"))
    assert (len(train), len(validation), len(held_out)) == (1660, 250, 400)
    for tested, others in ((held_out, train + validation), (validation, train)):
        assert max(len(a & b) / len(a | b) for a in tested for b in others) < 0.8


@pytest.mark.public_data
def test_each_program_prints_its_answer(sandbox):
    problems = word_problems("validation")
    runs = sandbox.run([each.program() for each in problems])
    verdicts = {
        grade(run.stdout, p.entry().answer).verdict for p, run in zip(problems, runs, strict=True)
    }
    assert verdicts == {"correct"}


@pytest.mark.public_data
@pytest.mark.parametrize("name", ["svamp", "mawps-asdiv-held-out"])
def test_a_varied_problem_has_its_originals_words_and_another_answer(name):
    originals = {entry.problem.id: entry for entry in load_problems(name)}
    varied = load_problems(f"{name}-varied")
    assert len(varied) > 0.98 * len(originals)
    for entry in varied:
        original = originals[entry.problem.id]
        assert entry.answer != original.answer
        assert len({re.sub(r"[\d.]", "", e.problem.question) for e in (entry, original)}) == 1
