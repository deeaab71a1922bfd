"""`reams.grade`, which trainers call: it never raises, and works wherever it is sent."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import reams


@pytest.mark.parametrize("answer", [7, 7.0, np.int64(7), Fraction(14, 2), "7", {"value": 7}, [7]])
def test_an_answer_may_come_as_a_dataset_holds_it(answer):
    assert reams.grade(r"It is \boxed{7}.", answer).verdict == "correct"
    assert reams.grade(r"It is \boxed{8}.", answer).verdict == "wrong"


LOOP = {}
LOOP["value"] = LOOP


@pytest.mark.parametrize(
    "answer",
    [None, "", "2*(", float("nan"), {}, {"kind": []}, {"value": object()}, LOOP, "9" * 5000, "\0"],
    ids=range(10),
)
def test_an_unreadable_key_is_unjudgeable(answer):
    found = reams.grade("7", answer)
    assert found.verdict == "unjudgeable"
    assert "Cannot read the answer" in found.reason


@pytest.mark.parametrize(
    ("output", "verdict"),
    [(None, "no_answer"), (b"7\n", "correct"), ("\ud800 8", "wrong")],
    ids=range(3),
)
def test_an_odd_output_gets_a_verdict(output, verdict):
    assert reams.grade(output, "7").verdict == verdict


def test_it_and_its_judgement_cross_to_another_process():
    assert pickle.loads(pickle.dumps(reams.grade)) is reams.grade
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = pool.submit(reams.grade, "0.5", r"\frac{1}{2}").result()
    assert isinstance(found, reams.Judgement)
    assert found == reams.grade("0.5", r"\frac{1}{2}")
    assert found.verdict == "correct"


def test_a_key_of_none_rewards_no_program_that_prints_it():
    assert [reams.grade("None", key).verdict for key in (None, "None")] == ["unjudgeable"] * 2
    assert reams.grade("None", "none").verdict == "correct"


@pytest.mark.parametrize(
    "reply",
    [
        "#### 3 ways to see it\nSo the total is 42.",
        "#### 1. Setup\nWe have 3 boxes.\n#### 2. Sum\nSo the total is 42.",
        "#### 42\nThat is 6 for each of 7.",
        "3 boxes of 14.\n#### 42 apples\n",
    ],
)
def test_a_numbered_heading_is_not_the_answer(reply):
    assert reams.grade(reply, "42").verdict == "correct"
