from dataclasses import replace

import pytest

from reams import Problem, Prompt, Tools
from reams.base.errors import InputError
from reams.base.progress import quietly
from reams.methods.algorithm1 import REAMS
from reams.methods.interface import Call, warn_of_cut_offs
from reams.methods.programs import program_prompt
from reams.methods.prompts import Prompts, fill, opening
from reproduce.config.profile import load_profile


def test_a_profile_sets_each_prompt_of_reams(play, scripted):
    prompts = Prompts(
        program="CODE {text}", explain="WHY {question}", with_reasoning="{reasoning} SO {question}"
    )
    model = scripted(lambda request: "print(0)" if request.prompt.prefill else "BECAUSE")
    play(REAMS, [Problem("a", "Q")], {"a": "never"}, model, prompts=prompts)
    asked = [request.prompt.request for request in model.requests]
    assert asked == ["CODE Q", "WHY Q", "CODE BECAUSE SO Q"]


def test_by_default_the_words_say_all_so_a_server_is_asked_the_same():
    plain, plot = (program_prompt(text, chat=True) for text in ("Add 1 and 2.", "Sketch y = x."))
    assert plain.prefill == plot.prefill == "```python\n"
    assert "Matplotlib" in plot.request and "Matplotlib" not in plain.request


def test_a_programs_start_is_a_whole_line_with_the_plotting_import_after_it():
    prompts = Prompts(program_start="import sympy")
    begun = program_prompt("Sketch y = x.", chat=False, prompts=prompts).prefill
    assert begun == "import sympy\nimport matplotlib.pyplot as plt\n"


def test_braces_in_a_prompt_or_a_question_stay_text():
    filled = fill(r"{question} \boxed{} {reasoning}", question="{reasoning} {0}", reasoning=r"\1")
    assert filled == r"{reasoning} {0} \boxed{} \1"


@pytest.mark.parametrize("prompt", ["Explain it.", "{Question}", "{question} {reasoning}"])
def test_a_prompt_without_its_placeholders_is_refused(prompt):
    with pytest.raises(InputError, match=r"prompts\.explain: it must hold \{question\}"):
        load_profile("smoke", [f"settings.prompts.explain='{prompt}'"])


def test_a_text_model_is_stopped_at_the_first_words_of_its_prompt():
    assert opening(Prompts().program_as_text) == '"""\nWrite a program'
    assert opening("{text}\nNow write the program for it.") == ""


@pytest.mark.parametrize(("cut_off", "warns"), [(1, False), (2, True)])
def test_a_stage_warns_when_over_a_tenth_is_cut_off(scripted, capsys, cut_off, warns):
    model = scripted(lambda request: "text")
    whole = model.complete
    model.complete = lambda requests: (
        (index, replace(reply, finish="length") if index < cut_off else reply)
        for index, reply in whole(requests)
    )
    prompts = {Problem(str(n), "Q"): Prompt("Q") for n in range(10)}
    Tools(lambda role: model, None, None).ask("reason", prompts, max_tokens=1)
    assert ("2 of the reason model's 10 replies were cut off" in capsys.readouterr().err) == warns


def test_replies_that_methods_share_are_warned_of_once(capsys):
    def warns(prompt):
        warn_of_cut_offs([Call("code", "model", prompt, "print(", 1, 1, "length", 0.0)])
        return "were cut off" in capsys.readouterr().err

    with quietly():
        assert not warns("A shared stage")
    assert warns("A shared stage")
    assert not warns("A shared stage")
    assert warns("Another stage, with the same counts")
