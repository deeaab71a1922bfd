"""Stored replies against the weights, on tiny random models."""

from dataclasses import replace

import pytest

from reams.models.local import retrace as retracing
from reams.models.model import Completion, Origin, Prompt, Request

ORIGIN = Origin("a model", "a machine", containerized=False)
PROMPTS = [Prompt("Add 2 and 2."), Prompt("Write f.", prefill="```python\ndef f(x):\n ")]


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    """A random model's scores lie close together."""
    monkeypatch.setattr(retracing, "TOLERANCE", 0.01)


def written(model, temperature, stop=()):
    requests = [Request(prompt, 12, temperature, seed=3, stop=stop) for prompt in PROMPTS]
    return [(requests[i], replace(done, origin=ORIGIN)) for i, done in model.complete(requests)]


def faults(model, stored):
    return [reply.fault for reply in retracing.retrace(model, stored)]


@pytest.mark.parametrize("temperature", [0, 0.7])
@pytest.mark.parametrize("engine", ["auto", "generate"])
@pytest.mark.parametrize("name", ["llama3", "qwen"])
def test_honest_replies_pass_under_either_engine(local, name, engine, temperature):
    assert faults(local(name, engine=engine), written(local(name), temperature)) == ["", ""]


def test_characters_that_are_spelled_in_bytes_are_followed(local):
    model, text = local("codellama"), "a\n≈ 3\n√2"
    request = Request(Prompt("Add 2 and 2."), 40)
    start = model.start(0, request)
    stored = Completion("", text, 0, 0, "stop", 0, origin=ORIGIN)
    reply = retracing.Retraced(**vars(start), stored=stored)
    for token in model.tokenizer.encode(text, add_special_tokens=False)[1:]:
        assert reply._continues(token)
        reply.tokens.append(token)
    assert not reply._continues(model.tokenizer.encode("y", add_special_tokens=False)[-1])


def test_a_reply_that_a_stop_ended_passes(local):
    model = local("qwen")
    text = next(done.text for request, done in written(model, 0) if not request.prompt.prefill)
    stored = written(model, 0, stop=(next(c for c in text[3:] if c.isascii()),))
    assert "stop" in {done.finish for _, done in stored} and not any(faults(model, stored))


@pytest.mark.parametrize("temperature", [0, 0.7])
@pytest.mark.parametrize(
    "forged",
    [
        lambda request, done: (request, replace(done, text=done.text[:-3] + "7" + done.text[-2:])),
        lambda request, done: (request, replace(done, text=done.text[:-4], finish="stop")),
        lambda request, done: (request, replace(done, text=done.text + "print(4)")),
        lambda request, done: (request, replace(done, tokens=done.tokens // 2)),
        lambda request, done: (replace(request, seed=4, temperature=2.0), done),
    ],
    ids=["edited", "cut", "continued", "miscounted", "another sample"],
)
def test_a_forged_reply_fails(local, forged, temperature):
    model = local("llama3")
    assert all(faults(model, [forged(*pair) for pair in written(model, temperature)]))


def test_another_models_reply_fails(local):
    assert all(faults(local("smollm3"), written(local("qwen"), 0)))
