import json
import string
from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast, T5Tokenizer

from reams.methods.prompts import Prompts
from reams.models.local.tokenizer import load_tokenizer
from rl_codet5.policy.form import ChatForm, PlainForm, Query
from rl_codet5.policy.scoring import score
from rl_codet5.policy.tokenizer import CODE_CHARACTERS, keeping_code, keeps_code
from rl_codet5.policy.writing import write

QUERIES = [Query(ids) for ids in ((5, 6, 7), (8,), (5, 6, 7), tuple(range(10, 120)), (10, 11, 31))]


@pytest.fixture(params=["t5", "fast loop", "llama", "other seq2seq", "other causal"])
def policy(request, tiny, device):
    """With an adapter that has moved since the policy was loaded."""
    is_seq2seq = request.param in ("t5", "other seq2seq")
    policy = tiny("seq2seq" if is_seq2seq else "causal", trainable=True, device=device)
    for weight in policy.weights:
        weight.data += 0.02 * torch.randn_like(weight)
    if request.param.startswith("other"):
        policy.network.config.model_type = "other"
    assert bool(policy.loop) == (device == "cpu" and not is_seq2seq)
    loop = policy.loop if request.param == "fast loop" else None
    form = EndsOften(policy.tokenizer, "", "")
    return replace(policy, loop=loop, form=form, program_tokens=70, pass_tokens=150)


class EndsOften(PlainForm):
    """So that the rows of a batch finish at different times."""

    def has_ended(self, query, response):
        return response[-1] % 25 == 0


def plain_logprobs(policy, query, response, temperature=1):
    """Every token's distribution, by one ordinary call with no batch, padding or cache."""
    ids = partial(torch.tensor, device=policy.network.device)
    if policy.network.config.is_encoder_decoder:
        logits = policy.network(ids([query.ids]), labels=ids([response])).logits[0]
    else:
        logits = policy.network(ids([query.ids + response])).logits[0, len(query.ids) - 1 : -1]
    return (logits / temperature).log_softmax(-1)


@pytest.mark.parametrize("temperature", [0.3, 1.5])
def test_writing_and_scoring_agree_with_a_plain_call(policy, temperature):
    written = write(policy, QUERIES * 3, range(15), temperature)
    passes = list(score(policy, [trace.turns for trace in written], temperature, entropy=True))
    scored = {index: trace for each in passes for index, trace in each.items()}
    assert len({len(trace.logprobs) for trace in written}) > 1 and 1 < len(passes) < 15
    close = partial(torch.testing.assert_close, atol=5e-4, rtol=0)
    for index, trace in enumerate(written):
        [(query, tokens)] = trace.turns
        expected = plain_logprobs(policy, query, tokens, temperature)
        for each in (trace, scored[index]):
            close(each.logprobs, expected[range(len(tokens)), tokens])
            close(each.entropy, torch.distributions.Categorical(logits=expected).entropy())
        close(trace.states, scored[index].states)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(policy):
    together = [trace.turns for trace in write(policy, QUERIES, seeds=range(5))]
    assert together == [write(policy, [q], [seed])[0].turns for seed, q in enumerate(QUERIES)]
    assert together[0] != together[2]


def test_samples_follow_the_policy(policy):
    traces = write(replace(policy, program_tokens=1), [QUERIES[0]] * 2000, seeds=range(2000))
    counts = Counter(trace.turns[0][1][0] for trace in traces)
    for token, chance in enumerate(plain_logprobs(policy, QUERIES[0], (1,))[0].exp().tolist()):
        assert counts[token] / 2000 == pytest.approx(chance, abs=0.04)


def test_a_chat_policys_prefill_does_not_end_inside_a_token(tiny, device):
    prompts = Prompts(program_start="print")
    policy = tiny("chat", device=device)
    state = json.loads(policy.tokenizer.backend_tokenizer.to_str())
    # A blank line becomes one token, in place of the last that was merged.
    vocabulary, merges = state["model"]["vocab"], state["model"]["merges"]
    vocabulary["ĊĊ"] = vocabulary.pop("".join(merges.pop()))
    merges.append(["Ċ", "Ċ"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(state)),
        eos_token="</s>",
        chat_template=policy.tokenizer.chat_template,
    )
    form = ChatForm(tokenizer, "", "", prompts, False)
    policy, query = replace(policy, form=form), form.query("Q")
    choices = vocabulary["Ċ"], vocabulary["ĊĊ"]
    assert tokenizer.decode(query.ids).endswith("print") and query.healing == (choices,)

    traces = write(policy, [query] * 40, range(40), 20.0)
    chances = {trace.turns[0][1][0]: trace.logprobs[0].exp().item() for trace in traces}
    assert chances.keys() == set(choices) and sum(chances.values()) == pytest.approx(1)
    for each in score(policy, [trace.turns for trace in traces], 20.0):
        for index, trace in each.items():
            torch.testing.assert_close(trace.logprobs, traces[index].logprobs, atol=1e-4, rtol=0)
    for program in ("print\nx = 1", "print\n\n\nx = 1"):
        response = form.response("Q", program)
        assert form.program(query, response) == program and form.has_ended(query, response)
        assert response[0] == choices["\n\n" in program]


@pytest.fixture(scope="module")
def t5_tokenizers(tmp_path_factory):
    """A tokenizer that lacks what T5's lacks, and the same one fixed, saved and loaded."""
    characters = [c for c in CODE_CHARACTERS if c not in "\n\t`{}<^\\~"]
    rare = [f"▁rare{letter}" for letter in string.ascii_lowercase[:12]]
    pieces = ["<pad>", "</s>", "<unk>", "▁print", "▁", *characters, *rare]
    original = T5Tokenizer(vocab=[(p, -1 - n / 100) for n, p in enumerate(pieces)], extra_ids=0)
    folder = tmp_path_factory.mktemp("fixed")
    keeping_code(original).save_pretrained(folder)
    return original, load_tokenizer(folder)


def test_the_mend_keeps_the_vocabulary_s_size_and_common_ids(t5_tokenizers):
    original, fixed = t5_tokenizers
    assert not keeps_code(original)
    assert len(fixed) == len(original)
    assert fixed.encode("print(1 + 2)") == original.encode("print(1 + 2)")
    assert keeping_code(fixed) is fixed


@settings(derandomize=True, deadline=None)
@given(st.text(CODE_CHARACTERS + " "))
def test_a_mended_tokenizer_round_trips_code(t5_tokenizers, text):
    fixed, code = t5_tokenizers[1], f"x{text} rarel"
    assert fixed.decode(fixed.encode(code, add_special_tokens=False)) == code
