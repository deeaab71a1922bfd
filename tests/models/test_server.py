import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from reams.errors import InputError, MachineryError
from reams.models import preflight
from reams.models.cache import CompletionCache
from reams.models.load import open_embedder, open_model
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec
from reams.programs import CLOSING_FENCE, code_in, program_prompt

PROGRAM = Request(Prompt("Add 2 and 2.", prefill="```python\n"), 64, stop=(CLOSING_FENCE,))
NOW = {"retry-after-ms": "1"}


def says(text, finish="stop", tokens=3):
    choice = {"message": {"content": text}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}}


def served(url, key=None, **settings):
    return open_model(ModelSpec(name="m", server=f"{url}/v1", **settings), None, key)


def one(model, request=PROGRAM):
    [(_, reply)] = model.complete([request])
    return reply


@pytest.fixture
def scripted(listen):
    """A server that gives these answers in turn, and then repeats the last."""

    def start(*answers):
        seen = []

        def respond(request):
            seen.append(request)
            return answers[min(len(seen), len(answers)) - 1]

        return listen(respond), seen

    return start


def test_a_server_that_cannot_continue_a_reply_still_gives_a_whole_one(scripted):
    url, seen = scripted(says("Here it is:\n```python\nprint(4)\n```\nIt prints 4."))
    reply = one(served(url), replace(PROGRAM, prompt=program_prompt("Add 2 and 2.", chat=True)))
    assert reply.text == "Here it is:\n```python\nprint(4)"
    assert (reply.prompt_tokens, reply.tokens, reply.finish) == (9, 3, "stop")
    assert "stop" not in seen[0].json
    assert seen[0].json["messages"][-1]["role"] == "user"
    assert code_in(one(served(scripted(says("So:\n```\nprint(4)\n```"))[0])).text) == "print(4)"


@pytest.mark.parametrize("text", ["\nprint(4)", "\nprint(4)\n```", "```python\nprint(4)"])
def test_a_server_that_can_continue_a_reply_does(scripted, text):
    url, seen = scripted(says(text))
    assert one(served(url, prefill=True)).text == "```python\nprint(4)"
    sent = seen[0].json
    assert sent["messages"][-1] == {"role": "assistant", "content": "```python"}
    assert (sent["continue_final_message"], sent["stop"]) == (True, [CLOSING_FENCE])


def test_rate_limits_server_errors_and_empty_replies_are_tried_again(scripted):
    url, seen = scripted((429, {}, NOW), (503, {}, NOW), says(None, tokens=0), says("4"))
    assert one(served(url)).text == "4"
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        ((429, {}, NOW), MachineryError, "limiting the rate"),
        ((500, {"error": "CUDA error"}, NOW), MachineryError, "CUDA error"),
        ((None, None), MachineryError, "cannot be reached"),
        ((200, b'{"choices": [', {"Content-Length": "99"}), MachineryError, "cannot be reached"),
        ((200, b"<html>"), MachineryError, "not a completion"),
        ((200, {"error": "overloaded"}), MachineryError, "not a completion"),
        (says("", tokens=0), MachineryError, "empty reply"),
        (says("print(", "abort"), MachineryError, "abort"),
        (says(None, "content_filter"), MachineryError, "content_filter"),
        ((401, {"error": "bad key sk-secret"}), InputError, r"bad key \[key\]"),
        ((404, {"error": "no model m"}), InputError, "model's name"),
    ],
)
def test_a_failure_is_never_a_reply(scripted, answer, error, message):
    with pytest.raises(error, match=message):
        one(served(scripted(answer)[0], "sk-secret", retries=0))


def test_a_silent_server_times_out(listen):
    released = threading.Event()
    url = listen(lambda _: (released.wait() and None, None))
    with pytest.raises(MachineryError, match="in time"):
        one(served(url, retries=0, timeout=0.05))
    released.set()


def test_what_the_model_left_unfinished_is_its_reply(scripted, capsys):
    assert one(served(scripted(says("print(", "length"))[0])).finish == "length"
    assert one(served(scripted(says("", tokens=1))[0])).text == ""
    assert one(served(scripted(says(None, "length"))[0])).finish == "length"
    assert capsys.readouterr().err.count("higher program_tokens") == 1


@pytest.mark.parametrize(("room", "expected"), [(69, (2, 64)), (67, (1, 64)), (40, (0, 32))])
def test_a_context_error_drops_examples_and_never_the_question(listen, room, expected):
    def respond(request):
        messages, tokens = request.json["messages"], request.json["max_tokens"]
        assert messages[-1]["content"] == "Q"
        if len(messages) + tokens > room:
            return 400, {"error": {"message": "This model's maximum context length is 9 tokens."}}
        return says("4", tokens=tokens)

    reply = one(served(listen(respond)), Request(Prompt("Q", (("a", "1"), ("b", "2"))), 64))
    assert (reply.examples, reply.tokens) == expected


@pytest.mark.parametrize("room", [0, 40])
def test_a_context_too_short_for_the_question_or_its_reply_stops_the_run(listen, room):
    def respond(request):
        if request.json["max_tokens"] > room:
            return 400, {"error": {"message": "This model's maximum context length is 9 tokens."}}
        return says("print(", "length")

    with pytest.raises(MachineryError, match="too short a context"):
        one(served(listen(respond)), Request(Prompt("Q"), 64))


def test_the_newer_name_of_the_token_limit_is_used_when_asked_for(scripted):
    refusal = {"error": {"param": "max_tokens", "code": "unsupported_parameter"}}
    url, seen = scripted((400, refusal), says("4"))
    assert one(served(url)).text == "4"
    assert seen[1].json["max_completion_tokens"] == 64


def test_only_the_named_key_is_sent(scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    url, seen = scripted(says("4"))
    one(served(url))
    one(served(url, "mine\n"))
    assert [r.headers["Authorization"] for r in seen] == ["Bearer none", "Bearer mine"]


def test_requests_are_sent_side_by_side_up_to_the_limit(listen):
    together, flying, most = threading.Barrier(3, timeout=30), [], []

    def respond(request):
        flying.append(request)
        together.wait()
        most.append(len(flying))
        flying.remove(request)
        return says(str(request.json["seed"]))

    requests = [Request(Prompt("Q"), 4, 0.7, seed) for seed in range(12)]
    replies = dict(served(listen(respond), concurrency=3).complete(requests))
    assert [replies[seed].text for seed in range(12)] == [str(seed) for seed in range(12)]
    assert max(most) == 3


def test_replies_in_flight_outlive_a_failure(listen):
    arrived, failed = threading.Event(), threading.Event()

    def respond(request):
        if request.json["messages"][0]["content"] == "bad":
            arrived.wait(30)
            failed.set()
            return 500, {}
        arrived.set()
        failed.wait(30)
        time.sleep(0.1)
        return says("4")

    requests = [Request(Prompt(text), 4) for text in ("bad", "slow")]
    replies = served(listen(respond), retries=0).complete(requests)
    assert next(replies)[0] == 1
    with pytest.raises(MachineryError):
        next(replies)


def test_a_server_can_embed(scripted):
    data = [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]
    spec = ModelSpec(name="m", server=scripted((200, {"data": data}))[0])
    assert open_embedder(spec, None)(["a", "b"]) == [[0.6, 0.8], [0, 1]]
    with pytest.raises(MachineryError, match="no embedding"):
        open_embedder(spec, None)(["a"])


def test_preflight_tries_the_key_and_the_model(scripted, monkeypatch):
    url, _ = scripted(says("2", "length"), (404, {"error": "no such model"}))
    specs = [ModelSpec(name="m", server=url, key_variable="TEST_SERVER_KEY")]
    assert "TEST_SERVER_KEY is not set" in preflight.faults(specs)[0]
    monkeypatch.setenv("TEST_SERVER_KEY", "k")
    assert preflight.faults(specs) == []
    assert "no such model" in preflight.faults(specs)[0]


def test_a_real_server_agrees_with_the_kit_and_its_death_loses_nothing(local, tmp_path):
    here = local("codellama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(here.folder)]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "log"
    with log.open("w") as output:
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
        server = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=environment)

    def kill():
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()

    url = f"http://127.0.0.1:{port}/v1"
    spec = ModelSpec(name=str(here.folder), server=url, retries=0, concurrency=2)
    requests = [Request(Prompt(f"Add 2 and {number}."), 6) for number in range(200)]
    try:
        deadline = time.monotonic() + 300
        while preflight.faults([spec]):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(1)
        model = open_model(spec, None)
        theirs, ours = one(model, requests[0]), one(here, requests[0])
        assert (theirs.text.strip(), theirs.finish) == (ours.text.strip(), "length")
        assert theirs.prompt_tokens == ours.prompt_tokens
        assert one(model, Request(Prompt("Q", (("q" * 600, "1"), ("a", "2"))), 6)).examples == 1
        as_text = open_model(spec.model_copy(update={"chat": False}), None)
        assert one(as_text, Request(Prompt("x", prefill="y ="), 6)).text.startswith("y =")

        finished = {}
        with pytest.raises(MachineryError):
            for index, reply in CompletionCache(tmp_path / "c").wrap(model).complete(requests):
                finished[index] = reply
                if len(finished) == 3:
                    kill()
    finally:
        kill()
    again = CompletionCache(tmp_path / "c").wrap(model).complete([requests[i] for i in finished])
    assert [reply for _, reply in again] == list(finished.values())
