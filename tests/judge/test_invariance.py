"""Changes that mean nothing keep the verdict."""

import random

import pytest

from reams import grade

THOUGHTS = "It could be \\boxed{17}. Wait, 3 + 4 = 7, so the answer is 7.\n\n"


def verdicts(output, *keys):
    return [grade(output, key).verdict for key in keys]


@pytest.mark.parametrize("seed", range(10))
def test_renaming_symbols_and_reordering_factors(seed):
    draw = random.Random(seed)
    for _ in range(10):
        a, b = draw.sample("abknpqrvwyz", 2)
        size = draw.randint(2, 9)
        factors = [f"{a}^2", rf"\sin({b})", f"({a} + {size})", rf"\sqrt{{{size}}}"]
        key = r" \cdot ".join(factors)
        draw.shuffle(factors)
        reply = r"\boxed{" + r" \cdot ".join(factors) + "}"
        assert verdicts(reply, key, key.replace("^2", "^3")) == ["correct", "wrong"], reply


@pytest.mark.parametrize(
    "sentence",
    [
        "He got {result} {adjective}apples at {given} shops.",
        "She will need {result} {adjective}bags to last {given} days.",
        "Since he has {given} {adjective}boxes, he packs {result} pens.",
        "There are {given} {adjective}hens, making a total of {result} birds.",
    ],
)
def test_adding_an_adjective(sentence):
    draw = random.Random(0)
    for adjective in ("", "red ", "famous ", "painted ", "large, heavy "):
        result, given = draw.sample(range(2, 500), 2)
        reply = sentence.format(result=result, given=given, adjective=adjective)
        assert verdicts(reply, result, given) == ["correct", "wrong"], reply


def test_adding_thoughts(labelled):
    for line in random.Random(0).sample([line for line in labelled if "answer" in line], 100):
        for thoughts in (f"<think>{THOUGHTS}</think>\n", f"{THOUGHTS}</think>\n"):
            output, key = line["output"], line["answer"]
            assert verdicts(thoughts + output, key) == verdicts(output, key), line


def test_adding_paragraphs():
    assert verdicts("The working goes on. " * 1000 + "The answer is 42", 42) == ["correct"]
    assert verdicts(r"\boxed{42}" + "\n\nSee page 7." * 200, 42, 7) == ["correct", "wrong"]
