"""What the question tells the judge, and the rule that a reason names."""

import pytest

from reams import grade


def accepts(output, answer, question=None):
    return grade(output, answer, question).verdict == "correct"


def test_a_pasted_question_is_no_answer():
    question = "A jar holds 6 beans. Half of the 12 jars are full. How many beans fill one jar?"
    for output in (question, f"Let me see. {question}", "A jar holds 6 beans."):
        assert not any(accepts(output, key, question) for key in ("6", "12"))
    assert accepts(f"{question}\nOne jar takes 6 beans.", "6", question)


@pytest.mark.parametrize(
    ("asked", "key"),
    [(r"\sqrt{98}", r"7\sqrt{2}"), ("(4m - 2) + (3 - m)", "3m+1"), (r"\sin(\pi/3)", r"\sqrt{3}/2")],
)
def test_the_expression_that_was_asked_for_is_no_answer(asked, key):
    question = f"Simplify ${asked}$."
    assert "repeats the question" in grade(rf"\boxed{{{asked}}}", key, question).reason
    assert accepts(rf"\boxed{{{key}}}", key, question)


def test_a_given_is_told_from_a_result():
    reply = "The farm needs 9 carts each time it picks 45 crates."
    for given, result in (("45", "9"), ("9", "45")):
        question = f"A farm has {given} of one. How many of the other?"
        assert accepts(reply, result, question)
        assert not accepts(reply, given, question)


def test_an_option_may_be_given_by_its_value():
    question = "How many are left? (A) 10 (B) 12 (C) 14"
    assert [accepts(r"\boxed{12}", key, question) for key in "ABC"] == [False, True, False]
    assert not accepts(r"\boxed{12}", "B")


@pytest.mark.parametrize(
    ("output", "answer", "rule"),
    [
        ("a = 2\nb = 3", "3", "it is last"),
        ("\\boxed{3}\nb = 2", "3", "it is boxed"),
        ("Answer: 3\nb = 2", "3", "it is called the answer"),
        ("nullity: 3\nrank: 2", {"value": "3", "names": ["nullity"]}, "its label names the answer"),
        ("The maximum is 9 at x = 3", {"value": "3", "names": ["x"]}, "its sentence names it"),
        ("(1, 2, 3)\nsize: 3", {"value": "(1, 2, 3)"}, "it is the last of the form"),
        ("Take 5 bags.\n5 * 2 = 10\nSo 10 eggs fill 5 bags.", "10", "it is a result"),
    ],
)
def test_the_reason_names_the_deciding_rule(output, answer, rule):
    found = grade(output, answer)
    assert found.verdict == "correct"
    assert f"It was chosen because {rule}" in found.reason


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [(r"\boxed{0.5} (C)", "correct"), (r"\boxed{2} (C)", "wrong"), (r"\boxed{(C)\ 2}", "wrong")],
)
def test_a_letter_beside_a_number_counts_only_if_that_is_its_option(reply, verdict):
    question = (
        r"What is half of 1? $\textbf{(A)}\ 1 \qquad\textbf{(B)}\ 2 \qquad\textbf{(C)}\ \frac12$"
    )
    assert grade(reply, "C", question).verdict == verdict


def test_a_result_that_is_restated_in_other_units_stands():
    reply = "60 + 70 = 130\n130 - 120 = 10\nIt takes 130 minutes, or 2 hours and 10 minutes."
    assert (
        grade(reply, "130", "One job takes 60 minutes, and one 70. How long?").verdict == "correct"
    )


@pytest.mark.parametrize("letter", ["Option C.", "The answer is C.", "(C) is correct."])
def test_a_letter_and_a_number_are_not_two_guesses(letter):
    reply = f"{letter}\nThe count is 2."
    as_number = accepts(reply, "2", "How many primes are even?")
    assert as_number != accepts(reply, "C", "Which is round?\n(A) Line\n(B) Ray\n(C) Circle")


@pytest.mark.parametrize(
    ("reply", "key", "question"),
    [
        ("It has 8 electrons. The correct answer is:\n\n**B. Argon**", "B", "A. Iron\nB. Argon"),
        ("The correct choice is (B), as it has 2 divisors.", "B", "Which is prime? (A) 4 (B) 7"),
        ("B. It has only 2 divisors.", "B", "Which is prime? (A) 4 (B) 7"),
        ("The total is 14, which is choice (B).", "B", "Add them. (A) twelve (B) fourteen"),
        ("The answer is (C) 7", "7", "How many?"),
        ("So A is correct in saying that.\nHe has 7 apples.", "7", "How many?"),
        (r"So we get \boxed{18}. The answer is (G).", "G", "What is 3 times 6?\nF. 15\nG. 18"),
        (r"So we get \boxed{7}. The answer is (B).", "B", "Which is prime? a) 4 b) 7"),
    ],
)
def test_a_number_in_the_reasons_for_a_letter_is_no_second_guess(reply, key, question):
    assert accepts(reply, key, question)
