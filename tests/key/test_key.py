"""The answers to `mathq` and `mathq-varied` against their derivations, run in the real sandbox."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from reams.base.files import DATA
from reams.judge import Case, check_answer
from reams.problems.published.key import read_key
from reams.problems.published.sources import fetch_source
from reams.problems.published.varied import read_variants

KEY, VARIANTS = read_key(), read_variants("mathq/varied.jsonl")
JUDGEABLE = [name for name, line in KEY.items() if "unjudgeable" not in line["answer"]]
# A number, but not one in a name, a power or a label's argument.
NUMBER = re.compile(r"(?<![\w.^])(?<!\*\*)\d+(?:\.\d+)?(?![\w.])")
RIVALS = {
    "converges": "diverges",
    "diverges": "converges",
    "True": "False",
    "oo": "-oo",
    "x-axis": "origin",
    "y-axis": "origin",
    "neither": "v",
}


def derivations(folder):
    programs = {}
    for path in sorted((DATA / "mathq" / folder).glob("*.py")):
        head, *cells = re.split(r"^# %% (.+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        programs |= {name: head + cell for name, cell in zip(cells[::2], cells[1::2], strict=True)}
    return programs


def derive(sandbox, folder, answers):
    programs = derivations(folder)
    cases = {}
    for name, execution in zip(programs, sandbox.run(list(programs.values())), strict=True):
        assert execution.status == "ok", (name, execution.stderr)
        figures = tuple(figure.data for figure in execution.figures)
        cases[name] = Case(answers[name], execution.stdout, figures, programs[name])
    return cases


@pytest.fixture(scope="module")
def originals(sandbox):
    return derive(sandbox, "derivations", {name: line["answer"] for name, line in KEY.items()})


@pytest.fixture(scope="module")
def variants(sandbox):
    answers = {name: variant["answer"] for name, variant in VARIANTS.items()}
    return derive(sandbox, "varied_derivations", answers)


@pytest.fixture(params=["originals", "variants"])
def derived(request):
    return request.getfixturevalue(request.param)


def judged(judge, cases):
    return dict(zip(cases, judge.judge(list(cases.values())), strict=True))


def nudged(number):
    """A whole number moves by one, and a decimal by 3%."""
    return str(int(number) + 1) if number.isdigit() else repr(float(number) * 1.03 or 0.03)


def perturbed(output):
    """The output with its last word or its last number changed, or else all of it."""
    output = output.rstrip()
    if word := re.search(f"({'|'.join(RIVALS)})$", output):
        return output[: word.start()] + RIVALS[word[0]]
    numbers = list(NUMBER.finditer(output))
    if not numbers or "O(" in output:
        return f"x + 2*({output})"
    return output[: numbers[-1].start()] + nudged(numbers[-1][0]) + output[numbers[-1].end() :]


def stretched(figure):
    """The figure with all that is drawn a fifth taller, and every arrow turned."""

    def stretch(kind, row):
        if kind == "arrows":
            return [row[0], row[1], row[2], 1.2 * row[3] + 0.3 * row[2]]
        return [*row[:-1], 1.2 * row[-1] + 0.1]

    kinds = ("lines", "dots", "fills", "arrows", "surfaces")
    return figure | {
        "axes": [
            axes | {k: [[stretch(k, row) for row in t] for t in axes.get(k, ())] for k in kinds}
            for axes in figure["axes"]
        ]
    }


def test_the_key_is_whole_and_readable():
    assert len(KEY) == 265
    assert len(JUDGEABLE) >= 260
    assert sorted(derivations("derivations")) == sorted(JUDGEABLE)
    for line in KEY.values():
        check_answer(line["answer"])
        assert ("fault" in line) == ("departure" in line)
        assert KEY[line.get("duplicate_of", line["id"])]["answer"] == line["answer"]


def test_each_variant_has_a_derivation_and_a_readable_answer():
    assert sorted(derivations("varied_derivations")) == sorted(VARIANTS)
    for variant in VARIANTS.values():
        check_answer(variant["answer"])


def test_each_derivation_computes_a_correct_answer(judge, derived):
    found = judged(judge, derived)
    assert {name: j.reason for name, j in found.items() if j.verdict != "correct"} == {}
    assert [name for name, j in found.items() if j.literal] == []


def test_a_memorised_answer_is_wrong_for_the_variant(judge, originals, variants):
    cases = {name: replace(originals[name], answer=case.answer) for name, case in variants.items()}
    found = judged(judge, cases)
    assert {name: j.verdict for name, j in found.items() if j.verdict != "wrong"} == {}


def test_a_perturbed_output_is_not_correct(judge, derived):
    cases = {
        name: replace(case, output=perturbed(case.output), figures=None)
        for name, case in derived.items()
        if case.output
    }
    assert [
        cases[n].output for n, j in judged(judge, cases).items() if j.verdict == "correct"
    ] == []


def test_a_perturbed_figure_is_not_correct(judge, originals, variants):
    derived = originals | {f"{name}, varied": case for name, case in variants.items()}
    cases = {
        (name, index): Case(plot, "", figures)
        for name, case in derived.items()
        for plot in plots_in(case.answer)
        for index, figures in enumerate([case.figures, tuple(map(stretched, case.figures))])
    }
    assert len(cases) > 30
    for (name, is_perturbed), judgement in judged(judge, cases).items():
        assert (judgement.verdict == "correct") != is_perturbed, (name, judgement.reason)


def plots_in(answer):
    if answer.get("kind") == "plot":
        return [{field: value for field, value in answer.items() if field != "optional"}]
    # Of alternatives, the last is the one that asks the most of a figure.
    children = answer.get("parts") or answer.get("any", [])
    return [plot for child in children for plot in plots_in(child)][-1:]


def test_other_ways_to_print_the_answers_get_their_verdicts(judge):
    lines = Path(__file__).with_name("outputs.jsonl").read_text("utf-8").splitlines()
    outputs = [json.loads(line) for line in lines]
    found = judge.judge([Case(KEY[o["id"]]["answer"], o["output"], None) for o in outputs])
    tally = Counter(
        (o["expect"], j.verdict == "correct") for o, j in zip(outputs, found, strict=True)
    )
    assert tally["correct", False] <= 0.03 * (tally["correct", True] + tally["correct", False])
    assert tally["wrong", True] <= 1


@pytest.mark.public_data
def test_each_hash_is_of_the_published_question():
    published = {
        path.stem: json.loads(path.read_bytes())["Original question"]
        for path in fetch_source("mathq").rglob("*_Question_*.json")
    }
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in published.items()}
    assert hashes == {name: line["question_sha256"] for name, line in KEY.items()}
