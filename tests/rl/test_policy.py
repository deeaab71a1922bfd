import string
from collections import Counter
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import T5Tokenizer

from reams.models.local.tokenizer import load_tokenizer
from rl_codet5.policy.forward import score, write
from rl_codet5.policy.tokenizer import CODE_CHARACTERS, keeping_code, keeps_code

QUERIES = [(5, 6, 7), (8,), (5, 6, 7), tuple(range(10, 120)), (30, 31)]


@pytest.fixture(params=["seq2seq", "causal"])
def policy(request, tiny, device):
    policy = tiny(request.param, device=device)
    # A likelier end of text, so that the rows of a batch finish at different times.
    bias = torch.zeros(policy.network.config.vocab_size, device=device)
    bias[policy.tokenizer.eos_token_id] = 4.0
    policy.network.lm_head.bias = torch.nn.Parameter(bias)
    return policy


def plain_logprobs(policy, query, response):
    """Every token's distribution, by one ordinary call with no batch, padding or cache."""
    ids = partial(torch.tensor, device=policy.network.device)
    if policy.seq2seq:
        logits = policy.network(ids([query]), labels=ids([response])).logits[0]
    else:
        logits = policy.network(ids([query + response])).logits[0, len(query) - 1 : -1]
    return logits.log_softmax(-1)


def test_writing_and_scoring_agree_with_a_plain_call(policy):
    written = write(policy, QUERIES, 10, seeds=range(5))
    scored = score(policy, [(q, trace.tokens) for q, trace in zip(QUERIES, written, strict=True)])
    assert len({len(trace.tokens) for trace in written}) > 1
    for query, *traces in zip(QUERIES, written, scored, strict=True):
        tokens = traces[0].tokens
        expected = plain_logprobs(policy, query, tokens)[range(len(tokens)), tokens]
        for trace in traces:
            torch.testing.assert_close(trace.logprobs, expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(traces[0].states, traces[1].states, atol=1e-4, rtol=0)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(policy):
    together = [trace.tokens for trace in write(policy, QUERIES, 10, seeds=range(5))]
    alone = [write(policy, [query], 10, [seed])[0].tokens for seed, query in enumerate(QUERIES)]
    assert together == alone
    assert together[0] != together[2]


def test_samples_follow_the_policy(policy):
    counts = Counter(t.tokens[0] for t in write(policy, [QUERIES[0]] * 2000, 1, seeds=range(2000)))
    for token, chance in enumerate(plain_logprobs(policy, QUERIES[0], (1,))[0].exp().tolist()):
        assert counts[token] / 2000 == pytest.approx(chance, abs=0.04)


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
