import re

import pytest

from reams import Problem
from reams.methods.algorithm1 import REAMS, ZERO_SHOT
from reams.methods.programs import program_prompt
from reams.replies.code_blocks import code_in

EASY, HARD, HOPELESS = (Problem(name, f"the {name} one") for name in ("easy", "hard", "hopeless"))
KEY = {"easy": "1", "hard": "2", "hopeless": "3"}


def coder(request):
    return "print(2)" if "HINT" in request.prompt.request else "print(1)"


def test_only_failures_get_reasoning_and_a_second_program(play, scripted):
    reasoner = scripted(lambda request: "HINT", "reasoner")
    attempts, outcomes = play(REAMS, [EASY, HARD, HOPELESS], KEY, scripted(coder), reasoner)

    assert {name: [a.output for a in tried] for name, tried in attempts.items()} == {
        "easy": ["1\n"],
        "hard": ["1\n", "2\n"],
        "hopeless": ["1\n", "2\n"],
    }
    assert outcomes == {"easy": 0, "hard": 1, "hopeless": 1}
    explained, revised = attempts["hard"][1].calls
    assert (explained.model, revised.model) == ("reasoner", "scripted")
    assert HARD.question in explained.prompt and "print" not in explained.prompt
    assert HARD.question in revised.prompt and "HINT" in revised.prompt


def test_later_rounds_sample_new_reasoning_for_what_is_still_wrong(play, scripted):
    reasoner = scripted(lambda request: "HINT")
    attempts, _ = play(REAMS, [HARD, HOPELESS], KEY, scripted(coder), reasoner, rounds=3)

    assert [len(tried) for tried in attempts.values()] == [2, 4]
    asked = [r for r in reasoner.requests if HOPELESS.question in r.prompt.request]
    assert [r.temperature > 0 for r in asked] == [False, True, True]
    assert asked[1].seed != asked[2].seed


def test_zero_shot_tries_once(play, scripted):
    attempts, outcomes = play(ZERO_SHOT, [EASY, HARD], {}, scripted(coder))
    assert [len(tried) for tried in attempts.values()] == [1, 1]
    assert outcomes == {"easy": 0, "hard": 0}


@pytest.mark.parametrize("chat", [True, False])
def test_prompts_name_no_library_but_sympy_and_plotting(chat):
    prompt = program_prompt("Q", chat)
    assert not re.search("numpy|scipy|pandas|random", prompt.request + prompt.prefill, re.I)


def test_the_words_on_plots_follow_the_question_and_not_the_reasoning():
    assert "Matplotlib" in program_prompt("Sketch y = x.", True).request
    assert "Matplotlib" not in program_prompt("Add. Or plot it.", True, question="Add.").request


def test_a_model_with_no_chat_template_gets_the_docstring_form():
    prompt = program_prompt("What is 2 + 2?", chat=False, examples=[("Other?", "print(0)")])
    assert prompt.request.startswith('"""\nWrite a program that answers')
    assert 'What is 2 + 2?\n"""\n' in prompt.request
    assert "```" not in repr(prompt)


@pytest.mark.parametrize(
    ("reply", "program"),
    [
        ("```python\nprint(1)", "print(1)"),
        ("Here:\n```python\nx = 1\n\nprint(x)\n```\nIt prints\n```\n1\n```", "x = 1\n\nprint(x)"),
        ("```bash\npip install sympy\n```\n```py\nprint(1)\n```", "print(1)"),
        ("```\r\nprint(1)\r\n```", "print(1)"),
        ("1. Run\n   ```python\n   if 1:\n       print(1)\n   ```", "if 1:\n    print(1)"),
        ("print(1)\n", "print(1)"),
        ("", ""),
    ],
)
def test_the_program_is_taken_from_the_reply(reply, program):
    assert code_in(reply) == program
