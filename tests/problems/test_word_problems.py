import json
import re
from dataclasses import replace

import pytest

from reams.judge import grade
from reams.problems.published.mawps_asdiv import WordProblem, word_problems
from reams.problems.published.sources import fetch_source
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


@pytest.mark.public_data
def test_a_varied_answer_of_svamp_is_the_published_equation_on_the_new_numbers():
    records = json.loads((fetch_source("svamp") / "SVAMP.json").read_bytes())
    equations = {record["ID"]: record["Equation"] for record in records}
    before = {entry.problem.id: entry.problem.question for entry in load_problems("svamp")}
    for entry in load_problems("svamp-varied"):
        name = entry.problem.id
        numbers = (re.findall(r"\b\d+\b", text) for text in (before[name], entry.problem.question))
        new = dict(zip(*numbers, strict=True))
        parts = re.split(r"(\d+)(?:\.0)?", equations[name])
        # The file was verified by checksum, and its equations hold only numbers and operators.
        assert eval("".join(new.get(part, part) for part in parts)) == pytest.approx(
            int(entry.answer)
        ), name


@pytest.mark.public_data
def test_a_varied_answer_of_mawps_is_the_published_equation_on_the_new_numbers():
    originals = {problem.id: problem for problem in word_problems("held-out")}
    for entry in load_problems("mawps-asdiv-held-out-varied"):
        original = originals[entry.problem.id]
        pattern = re.sub(r"number(\d+)", r"(?P<n\1>-?[\\d./]+?)", re.escape(original.wording))
        found = re.fullmatch(pattern, entry.problem.question).groupdict()
        numbers = [found.get(f"n{place}", old) for place, old in enumerate(original.numbers)]
        assert replace(original, numbers=tuple(numbers)).entry() == entry
