"""The rewards, on the completions and keys that trainers really pass."""

import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import reams
from reams.base.errors import InputError
from reams.base.files import KIT
from reams.rewards import _warn_once, answer_reward, compute_score, execution_reward
from reams.sandbox import shared

pytestmark = pytest.mark.usefixtures("borrowed")

RIGHT = "Here it is.\n```python\nprint(6 * 7)\n```\nThat prints 41."
PROGRAMS = {
    "fenced": (RIGHT, 1),
    "bare": ("print(6 * 7)", 1),
    "literal": ("print(42)", 1),
    "fence-cut-off": ("```python\nprint(6 * 7)", 1),
    "sympy": ("import sympy\nprint('The answer is', sympy.sqrt(1764))", 1),
    "draft-in-thoughts": (f"<think>\n```python\nprint(1)\n```\n</think>\n{RIGHT}", 1),
    "thoughts-cut-off": (f"<think>\n{RIGHT}", 0),
    "wrong": ("print(6 * 8)", 0),
    "right-then-raises": ("print(42)\n1 / 0", 0),
    "prose": (r"The answer is \boxed{42}.", 0),
    "floods": ("while True: print(42)", 0),
    "asks-for-input": ("print(input())", 0),
    "not-text": ("print(42)\0\ud800", 0),
    "empty": ("", 0),
}
FORMS = {
    "text": lambda text: text,
    "chat": lambda text: [{"role": "assistant", "content": text}],
    "parts": lambda text: [{"role": "assistant", "content": [{"type": "text", "text": text}]}],
    "with-a-tool": lambda text: [
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "assistant", "content": text},
        {"role": "tool", "content": "print(42)"},
    ],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_program_is_run_and_its_output_graded(form):
    completions = [form(reply) for reply, _ in PROGRAMS.values()]
    rewards = execution_reward(
        prompts=completions, completions=completions, answer=["42"] * len(PROGRAMS), other=None
    )
    assert dict(zip(PROGRAMS, rewards, strict=True)) == {n: r for n, (_, r) in PROGRAMS.items()}
    assert {type(reward) for reward in rewards} == {float}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_reply_is_graded_without_being_run(form):
    replies = [r"So $\boxed{\frac{1}{2}}$.", "It is 1/3.", r"<think>\boxed{0.5}", "print(3 - 2.5)"]
    assert answer_reward([form(reply) for reply in replies], ["1/2"] * 4) == [1, 0, 0, 0]


def called(code, result):
    """A call of a tool and its result, as verl decodes them under Qwen's template."""
    call = f'<tool_call>\n{{"name": "python", "arguments": {{"code": "{code}"}}}}\n</tool_call>'
    return f"{call}\nuser\n<tool_response>\n{result}\n</tool_response>\nassistant\n"


def ran(code, result):
    return f"```python\n{code}\n```\n```output\n{result}\n```\n"


@pytest.mark.parametrize("tool", [called, ran])
def test_transcript_earns_what_its_last_turn_concludes(tool):
    box, right, crash = r"So $\boxed{42}$.", tool("print(6 * 7)", 42), tool("print(x)", "NameError")
    earned = {
        right + box: 1,
        crash + right + box: 1,
        tool("print(6 * 7 == 42)", True) + box: 1,
        "It may be \\boxed{41}.\n" + right + "There are 42 pens.": 1,
        right + r"So $\boxed{41}$.": 0,
        f"{box}\n{right}There are 41 pens.": 0,
        right: 0,
        right[: right.rindex("42") + 2]: 0,
    }
    assert {reply: compute_score("", reply, "42") for reply in earned} == earned
    assert answer_reward(list(earned), ["42"] * len(earned)) == list(earned.values())


def test_stated_answer_overrules_a_program_that_was_not_run():
    earned = {
        r"One could call print(x) here. It is \boxed{42}.": 1,
        "```python\nprint(1 / 0)\n```\n```python\nprint(42)\n```\n\\boxed{42}": 1,
        "```python\nprint(42)\n```\n\\boxed{41}": 0,
        "x = 6 * 7\nprint('The answer is', x)": 1,
        "for i in range(43): print(i)": 0,
    }
    assert {reply: compute_score("", reply, "42") for reply in earned} == earned


def test_thoughts_that_the_prompt_opened_must_be_closed():
    prompt = "What is 6 * 7?<|Assistant|><think>\n"
    for reward, reply in ((answer_reward, "42"), (execution_reward, RIGHT)):
        assert reward([reply, f"Easy.</think>\n{reply}"], [42, 42], prompts=[prompt] * 2) == [0, 1]
    assert compute_score("", r"\boxed{42}", "42", {"prompt": prompt}) == 0
    assert compute_score("", r"\boxed{42}", "42", {"question": "What is 6 * 7?"}) == 1


@pytest.mark.parametrize(
    ("reply", "earned"),
    [
        (r"<think>It is \boxed{7}", 0),
        (r"[THINK]It is \boxed{7}", 0),
        (r"[THINK]It is \boxed{8}[/THINK]It is 7.", 1),
        ("<think>a</think>\n<think>It is 7.", 0),
        ("Okay, so I think it is 7. Wait, let me check that by", 0),
        ("Okay, so it is 8. Wait, it is 7.\n\\boxed{7}", 1),
        ("#### 7\n\nQuestion: What is 4 + 4?\n#### 8", 1),
    ],
)
def test_grade_and_the_rewards_read_a_reply_alike(reply, earned):
    key = "3 + 4 = 7 pens.\n#### 7"
    assert (reams.grade(reply, key).verdict == "correct") == earned
    assert answer_reward([reply], [key]) == [compute_score("", reply, key)] == [earned]


def test_chat_that_ends_in_a_call_has_no_answer():
    chat = [{"role": "assistant", "content": "It may be 42.", "tool_calls": [{}]}]
    assert answer_reward([chat], ["42"]) == [0]


def test_import_leaves_the_environment_alone():
    code = "import os; old = dict(os.environ); import reams.rewards; assert os.environ == old"
    subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": str(KIT)}, check=True)


def test_one_program_is_graded_against_each_of_its_keys():
    assert execution_reward([RIGHT] * 4, [42, "41", 42.0, np.int64(42)]) == [1, 0, 1, 1]
    assert execution_reward(np.array([RIGHT] * 2), np.array([41, 42])) == [0, 1]
    worked = ["6 * 7 = <<6*7=42>>42 pens.\n#### 42", "6 * 7 = 42, and 42 * 30 = 1260.\n#### 1,260"]
    assert execution_reward([RIGHT, RIGHT, "print(1260)"], [*worked, worked[1]]) == [1, 0, 1]
    assert execution_reward([], []) == []


def test_loop_earns_nothing(monkeypatch, sandbox):
    with closing(sandbox.within(0.1)) as brief:
        monkeypatch.setattr(shared, "_running", (None, brief))
        assert execution_reward(["print(42)\nwhile True: pass"], ["42"]) == [0]


@pytest.mark.parametrize(
    ("reply", "either", "program", "answer"),
    [(RIGHT, 1, 1, 0), (r"\boxed{42}", 1, 0, 1), ("```\nprint(1 / 0)\n```\nSo 42.", 0, 0, 1)],
)
def test_verl_file_scores_programs_and_answers(reply, either, program, answer):
    file = runpy.run_path(str(KIT / "examples/verl_reward.py"))
    # As verl's reward manager calls it when a reward model is on too.
    call = {"data_source": "gsm8k", "solution_str": reply, "ground_truth": "42", "extra_info": {}}
    call |= {"reward_router_address": "", "reward_model_tokenizer": None}
    scores = [file[name](**call) for name in ("compute_score", "score_program", "score_answer")]
    assert scores == [either, program, answer]


@pytest.mark.parametrize("key", [None, "", "(((", float("nan"), {"kind": "unheard of"}])
def test_unreadable_key_is_skipped_and_logged_once(caplog, key):
    _warn_once.cache_clear()
    assert execution_reward([RIGHT, "1 / 0"], [key] * 2) == [None, None]
    assert answer_reward(["", "42"], [key] * 2) == [None, None]
    assert compute_score("", RIGHT, key) == 0
    assert len(caplog.records) == 1


@pytest.mark.parametrize("unit", ["a", " ", "\n", "`", "```\n", "<think>", "9", "(", "print("])
def test_reply_that_repeats_itself_for_a_megabyte_earns_nothing(unit):
    assert compute_score("", "```" + unit * (2**20 // len(unit)), "42") == 0


ANYTHING = st.recursive(
    st.none() | st.floats() | st.integers() | st.binary() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["role", "content", "text", "value"]), inner)
    ),
    max_leaves=5,
)


@settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(ANYTHING, ANYTHING)
def test_no_completion_and_no_key_raises(completion, key):
    assert answer_reward([completion], [key], [completion])[0] in (0, 1, None)
    assert compute_score(None, completion, key) in (0, 1)


@pytest.mark.parametrize("reward", [execution_reward, answer_reward])
@pytest.mark.parametrize(
    ("completions", "answer"), [(["4", "2"], "42"), ("42", ["4", "2"]), (["4"], []), (["4"], 4)]
)
def test_columns_that_do_not_pair_up_are_refused(reward, completions, answer):
    with pytest.raises(InputError, match="an answer for each"):
        reward(completions, answer)


def test_threads_each_get_their_own_scores():
    with ThreadPoolExecutor(8) as threads:
        scores = threads.map(lambda n: compute_score("", f"print({n} + 0)", n - n % 2), range(64))
    assert list(scores) == [1, 0] * 32


def test_execute_gives_each_program_its_result():
    executions = reams.execute(program for program in ("print(1)", "1 / 0"))
    assert [(e.status, e.stdout) for e in executions] == [("ok", "1\n"), ("error", "")]
    assert isinstance(executions[0], reams.Execution)
    for mistake in ("print(1)", [None]):
        with pytest.raises(TypeError, match="string"):
            reams.execute(mistake)
