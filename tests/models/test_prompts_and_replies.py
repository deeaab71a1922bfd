from collections import Counter
from dataclasses import replace

import pytest
import torch

from reams.base.errors import InputError
from reams.models.local.embedding import embed
from reams.models.local.reply import LOOP_TOKENS, is_looping
from reams.models.model import Prompt, Request

FENCE = "```python\n"
PROMPT = Prompt("Q", examples=(("A", "B"),), prefill=FENCE)
CODE = "def f(x):\n\tif x :\n        return {'a' : x ** 2} , \"it 's\" . upper()  # π\n"


def encoded(model, prompt, max_tokens=8):
    return model.start(0, Request(prompt, max_tokens)).prompt


def fed(model, text, prompt=PROMPT, stop=("\n```",), ids=None):
    """The completion of a model that would write `text`."""
    reply = model.start(0, Request(prompt, 300, stop=stop))
    whole = model.tokenizer.encode(f"\n{text}", add_special_tokens=False)
    skipped = len(model.tokenizer.encode("\n", add_special_tokens=False))
    taken_back = [choices[0] for choices in reply.healing]
    for token in taken_back + (ids or [*whole[skipped:], model.tokenizer.eos_token_id]):
        if not reply.finish:
            reply.add(token)
    return reply.completion()


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("codellama", "<s>[INST] A [/INST] B </s><s>[INST] Q [/INST] ```python\n"),
        ("llama3", "Q<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n```python\n"),
        ("qwen", "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n```python\n"),
        ("gpt2", "A\nB\n\nQ\n```python\n"),
    ],
)
def test_each_model_gets_its_own_format(local, name, ending):
    assert encoded(local(name), PROMPT).text.endswith(ending)


@pytest.mark.parametrize("name", ["codellama", "llama3"])
@pytest.mark.parametrize("chat", [None, False])
def test_there_is_one_bos_token(local, name, chat):
    model = local(name, chat=chat)
    ids = encoded(model, Prompt("Q")).ids
    assert ids[0] == model.tokenizer.bos_token_id
    assert ids.count(ids[0]) == 1


def test_the_prompt_does_not_change_with_the_date(local):
    assert "Today Date: 26 Jul 2024" in encoded(local("llama3"), PROMPT).text


@pytest.mark.parametrize("form", ["%d %B %Y", "%Y-%m-%d", "day %-d"])
def test_a_template_that_asks_for_today_gets_the_fixed_date(local, form):
    model = local("qwen")
    model.tokenizer.chat_template = f"{{{{ strftime_now('{form}') }}}}"
    expected = {"%d %B %Y": "26 July 2024", "%Y-%m-%d": "2024-07-26", "day %-d": "day 26"}
    assert encoded(model, Prompt("Q")).text == expected[form]


def test_thinking_is_off_unless_it_is_set(local):
    off, on, default = (local("smollm3", thinking=way) for way in (False, True, "default"))
    assert local("smollm3").identity == off.identity
    assert len({off.identity, on.identity, default.identity}) == 3
    assert encoded(off, PROMPT).text.endswith("assistant\n<think></think>```python\n")
    assert encoded(on, PROMPT).text.endswith("Q<|im_end|>\n<|im_start|>assistant\n")
    assert "<think>" not in encoded(default, PROMPT).text
    assert local("qwen").identity == local("qwen", thinking="default").identity


def test_a_local_models_thoughts_have_room_of_their_own(local):
    def limit(name, **settings):
        return local(name, thinking_tokens=50, **settings).start(0, Request(Prompt("Q"), 7)).limit

    assert [limit("smollm3", thinking=way) for way in (False, True, "default")] == [7, 57, 57]
    assert limit("qwen", thinking="default") == 7
    identities = {local("smollm3", thinking=True, thinking_tokens=n).identity for n in (0, 50)}
    assert len(identities) == 2


@pytest.mark.parametrize("special", [False, True])
def test_thoughts_are_never_the_program_or_the_reasoning(local, special):
    model = local("smollm3", thinking=True)
    model.tokenizer.add_tokens(["<think>", "</think>"], special_tokens=special)
    draft = "Try\n```python\nprint(1)\n```\nNo."

    done = fed(model, f"<think>{draft}</think>\nSo:\n```python\nprint(2)\n```\nThat is it.")
    assert (done.thoughts, done.text, done.finish) == (draft, "So:\n```python\nprint(2)", "stop")
    assert fed(model, "<think>Hm.</think>Add them.", Prompt("Q"), ()).text == "Add them."
    unfinished = fed(model, f"<think>{draft}")
    assert (unfinished.thoughts, unfinished.text) == (draft, "")


def test_thoughts_that_the_template_opened_are_thoughts_too(local):
    model = local("qwen")
    model.tokenizer.chat_template = "{{ messages[0].content }}<think>\n"
    assert fed(model, "Hm.</think>Add them.", Prompt("Q"), ()).text == "Add them."
    assert fed(model, "Hm, or", Prompt("Q"), ()).text == ""


def test_a_system_text_survives_a_template_that_refuses_it(local):
    assert encoded(local("codellama"), Prompt("Q", system="S")).text == "<s>[INST] S\n\nQ [/INST]"


def test_chat_cannot_be_forced_on_a_model_with_no_template(local):
    with pytest.raises(InputError, match="no chat template"):
        encoded(local("gpt2", chat=True), PROMPT)


@pytest.mark.parametrize("name", ["codellama", "llama3", "qwen", "gpt2", "codet5p"])
def test_a_question_cannot_hold_a_control_token(local, name):
    model = local(name)
    end, question = model.tokenizer.eos_token_id, f"Is {model.tokenizer.eos_token} a group?"
    prompt = encoded(model, Prompt(question))
    assert question in prompt.text
    assert prompt.ids.count(end) == encoded(model, Prompt("Is it?")).ids.count(end)


def test_examples_are_dropped_from_the_front_and_the_question_is_never_cut(local):
    prompt = Prompt("question", examples=(("far " * 20, "1"), ("near", "2")))
    size = len(encoded(local("qwen"), prompt).ids)
    assert encoded(local("qwen", context=size + 8), prompt).examples == 2
    shorter = encoded(local("qwen", context=size + 7), prompt)
    assert (shorter.examples, "far" in shorter.text, "near" in shorter.text) == (1, False, True)

    bare = len(encoded(local("qwen"), replace(prompt, examples=())).ids)
    [(_, tight)] = local("qwen", context=bare + 3).complete([Request(prompt, 8)])
    assert (tight.examples, tight.tokens, tight.finish) == (0, 3, "length")
    [(_, over)] = local("qwen", context=bare).complete([Request(prompt, 8)])
    assert (over.text, over.tokens, over.finish) == ("", 0, "context")
    assert "question" in over.prompt


def test_an_encoders_context_is_for_the_prompt_alone(local):
    requests = [Request(Prompt("q" * 126), 4), Request(Prompt("q" * 127), 4)]
    replies = dict(local("codet5p").complete(requests))
    assert (replies[0].prompt_tokens, replies[0].tokens) == (128, 4)
    assert replies[1].finish == "context"


@pytest.mark.parametrize("name", ["codellama", "llama3", "qwen", "codet5p"])
def test_code_and_its_first_indent_survive(local, name):
    reply = fed(local(name), f" x\n{CODE}")
    assert (reply.text, reply.finish) == (f"{FENCE} x\n{CODE}", "stop")


@pytest.mark.parametrize("name", ["codellama", "llama3"])
@pytest.mark.parametrize("program", ["print(1)", "x = '```'\nprint('π' * 3)", ""])
def test_a_reply_ends_at_the_closing_fence(local, name, program):
    reply = fed(local(name), f"{program}\n```\n{'It prints it. ' * 9}".lstrip("\n"))
    assert (reply.text, reply.finish) == (FENCE + program, "stop")
    assert reply.tokens <= len(program.encode()) + 4


def test_codet5ps_sentinels_keep_their_ids(local):
    tokenizer = local("codet5p").tokenizer
    assert tokenizer.encode("<extra_id_99><extra_id_0>", add_special_tokens=False) == [5, 104]


def test_llama3_ends_at_either_of_its_end_tokens(local):
    model = local("llama3")
    for end in model.tokenizer.convert_tokens_to_ids(["<|eot_id|>", "<|end_of_text|>"]):
        assert fed(model, "", ids=[40, end, 41]).tokens == 2


def test_endless_newlines_are_stopped(local):
    reply = fed(local("codellama"), "print(1)" + "\n" * 280)
    assert (reply.finish, reply.tokens) == ("repetition", 8 + LOOP_TOKENS)


def test_a_loop_is_told_from_honest_repetition():
    paragraph = list(range(40))
    assert is_looping([99, *paragraph * 4])
    assert not is_looping([99, *(paragraph * 4)[:-1]])
    assert not is_looping([7, *[0, 1, 2] * 25])
    assert not is_looping([token for line in range(60) for token in (1, 2, 100 + line, 3)])


def test_samples_follow_the_tempered_distribution(local):
    reply = local("qwen").start(0, Request(Prompt("Q"), 1, temperature=0.5))
    logits = torch.tensor([0.0, 0.5, 1.0])
    drawn = Counter(
        replace(reply, request=replace(reply.request, seed=seed)).choose(logits)
        for seed in range(3000)
    )
    shares = [drawn[token] / 3000 for token in range(3)]
    assert shares == pytest.approx((logits / 0.5).softmax(0).tolist(), abs=0.025)


def test_embeddings_have_unit_length_and_ignore_their_batch(tiny):
    texts = ["add two numbers", "plot it " * 400, "plot it " * 3, "add two numbers"]
    vectors = embed(tiny("minilm"), texts)
    assert torch.tensor(vectors).norm(dim=1).tolist() == pytest.approx([1] * 4)
    assert vectors[0] == vectors[3] == embed(tiny("minilm"), texts[:1])[0] != vectors[1]
    assert vectors[1] == vectors[2], "a long text is cut at the model's own limit"
