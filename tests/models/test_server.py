import gc
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import psutil
import pytest
from transformers import AutoTokenizer

from reams.base.errors import InputError, MachineryError
from reams.base.files import KIT
from reams.methods.programs import CLOSING_FENCE, program_prompt
from reams.models import preflight
from reams.models.cache import CompletionCache
from reams.models.load import open_embedder, open_model
from reams.models.model import Prompt, Request
from reams.models.prompting import as_messages, fit, reply_end
from reams.models.server.backend import PROBE_TOKENS, ServerModel
from reams.models.server.preflight import served_name
from reams.models.spec import ModelSpec
from reams.replies.code_blocks import code_in, first_block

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


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the kit would have waited before each retry."""
    waited = []
    clock = SimpleNamespace(sleep=waited.append, monotonic=time.monotonic)
    monkeypatch.setattr("reams.models.server.endpoint.time", clock)
    return waited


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
    assert code_in(reply.text) == "print(4)"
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
        ((200, {"error": "overloaded"}), MachineryError, "overloaded"),
        ((200, {"error": {"code": 402, "message": "No credits"}}), MachineryError, "402.*credits"),
        ((429, {}, {"Retry-After": "86400"}), MachineryError, "Wait 24 hours"),
        ((200, says("4")[1] | {"choices": [{"finish_reason": "stop"}]}), MachineryError, "empty"),
        ((200, says("4")[1] | {"usage": None}), MachineryError, "counts no tokens.*`context`"),
        (says("", tokens=0), MachineryError, "empty reply"),
        (says("print(", "abort"), MachineryError, "abort"),
        (says(None, "content_filter"), MachineryError, "filters every prompt"),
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
    assert one(served(scripted(says("print(", "length", 64))[0])).finish == "length"
    assert one(served(scripted(says("", tokens=1))[0])).text == ""
    thinker = served(scripted(says(None, "length", 100))[0], thinking_tokens=36)
    assert one(thinker).finish == "length"
    assert capsys.readouterr().err.count("higher thinking_tokens") == 1


@pytest.mark.parametrize(("room", "expected"), [(69, (2, 64)), (67, (1, 64)), (40, (0, 32))])
def test_a_context_error_drops_examples_and_never_the_question(listen, room, expected):
    def respond(request):
        messages, tokens = request.json["messages"], request.json["max_tokens"]
        assert messages[-1]["content"].endswith(("Q", "Reply with OK."))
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
        return says("print(", "length", request.json["max_tokens"])

    with pytest.raises(MachineryError, match="too short a context"):
        one(served(listen(respond)), Request(Prompt("Q"), 64))


def test_the_newer_name_of_the_token_limit_is_used_when_asked_for(scripted):
    refusal = {"error": {"param": "max_tokens", "code": "unsupported_parameter"}}
    url, seen = scripted((400, refusal), says("4"))
    assert one(served(url)).text == "4"
    assert seen[1].json["max_completion_tokens"] == 64


def test_only_the_named_key_is_sent(scripted, monkeypatch, tmp_path):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: private\nX-Team: private")
    url, seen = scripted(says("4"))
    one(served(url))
    one(served(url, "mine\n"))
    assert [r.headers["Authorization"] for r in seen] == ["Bearer none", "Bearer mine"]
    assert not [request for request in seen if "private" in str(request.headers)]


def test_a_server_on_loopback_is_reached_past_the_proxy(scripted, monkeypatch):
    monkeypatch.setenv("http_proxy", scripted(says("the proxy"))[0])
    monkeypatch.setenv("no_proxy", "")
    assert one(served(scripted(says("4"))[0])).text == "4"


def test_a_rate_limit_is_waited_out_for_several_of_its_windows(scripted, waits, capsys):
    url, _ = scripted(*[(429, {})] * 10, says("4"))
    assert one(served(url)).text == "4"
    assert sum(waits) > 300 and waits[0] < 2
    assert "The run waits for it" in capsys.readouterr().err


@pytest.mark.parametrize("form", [str, lambda wait: formatdate(time.time() + wait, usegmt=True)])
def test_a_long_retry_after_is_honoured(scripted, waits, form):
    url, _ = scripted((429, {}, {"Retry-After": form(900)}), says("4"))
    assert one(served(url)).text == "4"
    assert waits == [pytest.approx(900, abs=60)]


@pytest.mark.parametrize("code", [429, 502, "server_error", None])
def test_an_error_inside_a_200_is_waited_out(scripted, waits, code):
    url, _ = scripted(*[(200, {"error": {"code": code, "message": "Busy"}})] * 5, says("4"))
    assert one(served(url)).text == "4"
    assert len(waits) == 5 and sum(waits) > 30


def test_preflight_waits_for_a_busy_server_and_not_for_a_dead_one(scripted, waits):
    url, _ = scripted(*[(429, {}), (503, {})] * 3, says("OK"))
    assert preflight.faults([ModelSpec(name="m", server=url)]) == []
    waits.clear()
    assert preflight.faults([ModelSpec(name="m", server=scripted((None, None))[0])])
    assert sum(waits) < 5


def refusing(words):
    status, body = says(None)
    body["choices"][0]["message"]["refusal"] = words
    return status, body


@pytest.mark.parametrize(
    "answer",
    [
        says("print(", "content_filter"),
        says(None, "content_filter: RECITATION"),
        says("", "refusal"),
        refusing("I cannot help with that."),
        (400, {"error": {"code": "content_filter", "param": "prompt", "message": "Filtered."}}),
        (400, {"error": {"message": "Your prompt was flagged as violating our usage policy."}}),
        (403, {"error": {"code": 403, "message": "This model requires moderation."}}),
        (200, {"error": {"code": 403, "metadata": {"flagged_input": "Add"}}}),
    ],
)
def test_a_filtered_prompt_is_recorded_as_that(scripted, answer):
    reply = one(served(scripted(answer, says("OK"))[0]))
    assert (reply.finish, reply.text) == ("filtered", "")


@pytest.mark.parametrize("half", [b"\\ud83d", b"\xed\xa0"], ids=["escaped", "bytes"])
def test_half_a_character_does_not_spoil_a_reply(scripted, half):
    body = json.dumps(says("print(4) # \U0001f600 HALF")[1]).encode().replace(b"HALF", half)
    assert one(served(scripted((200, body))[0])).text.startswith("print(4) # \U0001f600 \ufffd")


@pytest.mark.parametrize(
    ("status", "words", "examples"),
    [
        (400, "max_completion_tokens is too large: 64. This model supports at most 40", 1),
        (400, "max_tokens is too large: 64. This model supports at most 40 completion tokens", 1),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 40.", 0),
    ],
    ids=["sglang", "openai", "tgi"],
)
def test_each_servers_words_for_too_long_are_understood(listen, status, words, examples):
    url = listen(lambda r: (status, {"error": words}) if r.json["max_tokens"] > 40 else says("4"))
    reply = one(served(url), Request(Prompt("Q", (("a", "1"),)), 64))
    assert (reply.text, reply.examples) == ("4", examples)


def test_a_server_that_counts_no_tokens_is_held_to_its_stated_context(scripted):
    url, _ = scripted((200, says("4")[1] | {"usage": None}))
    model = served(url, context=300)
    assert one(model, Request(Prompt("Q", (("a" * 150, "1"),) * 3), 8)).examples == 1
    with pytest.raises(MachineryError, match="too short a context"):
        one(model, Request(Prompt("Q" * 300), 8))


def test_a_hosted_model_is_told_not_to_think(listen):
    def respond(request):
        status, body = says("4")
        if request.json.get("reasoning_effort") != "none":
            body["usage"]["completion_tokens_details"] = {"reasoning_tokens": 2}
        return status, body

    url = listen(respond)
    assert not one(served(url)).thoughts
    assert one(served(url, thinking="default")).thoughts == "[hidden by the server]"
    assert one(served(url, extra_body={"reasoning": {"effort": "low"}})).thoughts


def test_a_model_that_must_think_is_asked_without_the_switch(scripted):
    url, seen = scripted((400, {"error": "Reasoning is mandatory for this endpoint."}), says("4"))
    assert one(served(url)).text == "4"
    assert ["reasoning_effort" in request.json for request in seen] == [True, False]


@pytest.mark.parametrize("stray", ["print(4)</think>", "Well</think>print(4)"])
def test_a_stray_closing_tag_raises_no_later_limit(scripted, stray):
    url, seen = scripted(*[says(stray), says("print(4)")] * 3)
    model = served(url)
    assert {one(model).text for _ in range(6)} == {"print(4)"}
    assert {request.json["max_tokens"] for request in seen} == {64}


def test_a_model_whose_template_opens_its_thoughts_gets_room_for_them(scripted):
    url, seen = scripted(says("Well</think>print(4)"))
    model = served(url, thinking_tokens=1000)
    assert {one(model).text for _ in range(3)} == {"print(4)"}
    assert seen[-1].json["max_tokens"] == 1064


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
    url, _ = scripted(says("2"), (404, {"error": "no such model"}))
    specs = [ModelSpec(name="m", server=url, key_variable="TEST_SERVER_KEY")]
    assert "TEST_SERVER_KEY is not set" in preflight.faults(specs)[0]
    monkeypatch.setenv("TEST_SERVER_KEY", "k")
    assert preflight.faults(specs) == []
    assert "no such model" in preflight.faults(specs)[0]


def test_a_real_server_agrees_with_the_kit_and_its_death_loses_nothing(tiny, tmp_path):
    here = open_model(ModelSpec(name="tiny"), tiny("codellama"))
    folder = shutil.copytree(here.folder, tmp_path / "model")
    shutil.copy(KIT / "docs/codellama.jinja", folder / "chat_template.jinja")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(folder)]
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
    spec = ModelSpec(name=str(folder), server=url, retries=0, concurrency=2)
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
    model.close()
    again = CompletionCache(tmp_path / "c").wrap(model).complete([requests[i] for i in finished])
    assert [reply for _, reply in again] == list(finished.values())


def test_the_template_for_servers_gives_codellama_the_tokens_of_a_local_run(tiny, local):
    prompt, theirs = Prompt("Q", (("A", "B"),)), AutoTokenizer.from_pretrained(tiny("codellama"))

    def ids(template):
        text = theirs.apply_chat_template(
            as_messages(prompt), chat_template=template, tokenize=False
        )
        return theirs.encode(text, add_special_tokens=False)

    ours = fit(local("codellama").tokenizer, prompt, chat=True, room=1000).ids
    assert ids((KIT / "docs/codellama.jinja").read_text()) == ours != ids(None)


def test_the_identity_of_a_released_run_is_kept_and_extra_fields_change_it():
    def identity(**settings):
        return served("http://127.0.0.1:1", thinking="default", **settings).identity

    assert identity() == identity(thinking_tokens=0) == "server m None chat"
    assert identity(prefill=True) == "server m None chat, prefilled"
    assert identity(extra_body={"top_k": 5}) != identity()


def test_a_sample_is_drawn_from_the_whole_vocabulary_unless_the_user_says_otherwise(scripted):
    url, seen = scripted(says("4"))
    sample = replace(PROGRAM, temperature=0.7, seed=5)
    one(served(url), sample)
    one(served(url, extra_body={"top_k": 20, "chat_template_kwargs": {"date": "today"}}), sample)
    one(served(url))
    plain, own, greedy = (request.json for request in seen)
    assert [plain[field] for field in ("top_k", "min_p", "top_p", "seed")] == [-1, 0, 1, 5]
    assert own["top_k"] == 20
    assert own["chat_template_kwargs"] == {"enable_thinking": False, "date": "today"}
    assert not {"top_k", "min_p", "top_p", "seed"} & greedy.keys()
    assert plain["repetition_penalty"] == greedy["repetition_penalty"] == 1


def test_extra_fields_cannot_replace_the_kits_or_be_given_to_a_local_model():
    with pytest.raises(ValueError, match="sets `messages` itself"):
        served("http://127.0.0.1:1", extra_body={"messages": []})
    with pytest.raises(ValueError, match="needs `server`"):
        ModelSpec(name="m", extra_body={"top_k": 1})


REFUSALS = {
    "openai": lambda field: {"error": {"param": field, "code": "unsupported_parameter"}},
    "prose": lambda field: {"error": {"message": f"This model does not support '{field}'."}},
    "fastapi": lambda field: {"detail": [{"loc": ["body", field], "msg": "Unsupported input"}]},
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_each_refused_field_is_dropped_once_and_reported(listen, refusal):
    refused = ["chat_template_kwargs", "max_tokens", "min_p", "reasoning_effort"]
    refused += ["repetition_penalty", "stop", "temperature", "top_k"]
    seen, heard = [], []

    def respond(request):
        seen.append(request.json)
        fields = [field for field in refused if field in request.json]
        return (400, refusal(fields[0])) if fields else says("4\n\nNext")

    model = ServerModel(ModelSpec(name="m", server=listen(respond)), on_refusal=heard.append)
    request = Request(Prompt("Q"), 64, 0.7, 1, stop=("\n\n",))
    assert one(model, request).text == one(model, request).text == "4"
    assert heard == refused
    assert len(seen) == len(refused) + 2
    assert seen[-1].keys() == {"model", "messages", "max_completion_tokens", "seed", "top_p"}


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("The temperature of the GPU is too high.", "model's name"),
        ("max_tokens must be at least 100.", "token limits"),
        ("Unsupported parameter: 'effort'.", "`effort` in `extra_body`"),
    ],
)
def test_another_error_drops_no_field(scripted, words, advice):
    url, seen = scripted((400, {"error": {"message": words}}))
    heard = []
    spec = ModelSpec(name="m", server=url, extra_body={"effort": "low"})
    with pytest.raises(InputError, match=advice):
        one(ServerModel(spec, on_refusal=heard.append))
    assert not heard
    assert all("max_tokens" in request.json and "effort" in request.json for request in seen)


def out_of_tokens(limit):
    return 400, {
        "error": {"message": "Could not finish the message because max_tokens was reached"}
    }


def all_thoughts(limit):
    return says(f"<think>{'so ' * limit}", "length", limit)


def hidden_in_the_total(limit):
    status, body = says("pri", "length", 1)
    body["usage"]["total_tokens"] = 9 + limit
    return status, body


@pytest.mark.parametrize("too_short", [out_of_tokens, all_thoughts, hidden_in_the_total])
def test_a_model_that_thinks_gets_room_for_it(listen, too_short):
    limits = []

    def respond(request):
        limits.append(limit := request.json["max_tokens"])
        return too_short(limit) if limit < 500 else says("print(4)")

    url = listen(respond)
    model = served(url, thinking_tokens=1000)
    assert [one(model).text, one(model).text] == ["print(4)"] * 2
    assert [limit for limit in limits if limit != PROBE_TOKENS] == [64, 1064, 1064]
    assert one(served(url, thinking_tokens=0)).finish == "length"


def test_a_reply_that_the_context_cut_short_is_neither_scored_nor_cached(scripted, tmp_path):
    cache = CompletionCache(tmp_path / "completions")
    with pytest.raises(MachineryError, match="too short a context"):
        one(cache.wrap(served(scripted(says("print(", "length", 13))[0])))
    assert not cache.path.exists()


def like_ollama(context):
    """It drops early messages until the rest fits, then cuts what is left, and never says so."""

    def respond(request):
        lengths = [len(message["content"].split()) + 4 for message in request.json["messages"]]
        while len(lengths) > 1 and sum(lengths) > context:
            lengths.pop(0)
        status, body = says(str(len(lengths)))
        body["usage"]["prompt_tokens"] = min(sum(lengths), context)
        return status, body | {"model": request.json["model"], "system_fingerprint": "fp_ollama"}

    return lambda request: respond(request) if request.json else (404, {})


@pytest.mark.parametrize(("context", "kept"), [(4096, 5), (500, 2), (100, 0)])
def test_the_record_never_counts_an_example_that_the_server_dropped(listen, context, kept):
    prompt = Prompt("Q", (("a " * 60, "b " * 60),) * 5)
    reply = one(served(listen(like_ollama(context))), Request(prompt, 64))
    assert (reply.examples, int(reply.text)) == (kept, 2 * kept + 1)


def test_a_question_that_the_server_cut_stops_the_run(listen):
    with pytest.raises(MachineryError, match="too short a context"):
        one(served(listen(like_ollama(100))), Request(Prompt("word " * 200), 64))


@pytest.mark.parametrize(
    ("goes_on", "continues"),
    [
        (lambda start: " 24" if start.endswith(",") else ", 24", True),
        (lambda start: start + (" 24" if start.endswith(",") else ", 24"), True),
        (lambda start: "24, 25", False),
        (lambda start: " Sure!", False),
        (lambda start: "24" if start.endswith(",") else ", 24", False),
    ],
    ids=["continues", "repeats it first", "new turn", "new turn with a space", "trims the reply"],
)
def test_preflight_verifies_the_prefill(listen, goes_on, continues):
    url = listen(
        lambda r: says(goes_on(r.json["messages"][-1]["content"])) if r.json else (404, {})
    )
    faults = preflight.faults([ModelSpec(name="m", server=url, prefill=True)])
    assert ["Set prefill = false" in fault for fault in faults] == [True] * (not continues)


@pytest.mark.parametrize(
    ("answers_as", "listed", "name", "warning"),
    [
        (lambda asked: asked if asked == "org/big-7b" else None, [], "org/big-7b", ""),
        (lambda asked: "/m/Big-7B-f16.gguf", [], "/m/Big-7B-f16.gguf", ""),
        (lambda asked: "big-7b-2025-01-31", [], "big-7b-2025-01-31", ""),
        (lambda asked: "tiny\x1b", [], "tiny", "answers as tiny, not org/big-7b"),
        (lambda asked: asked, ["tiny"], "tiny", "answers as tiny"),
        (lambda asked: asked, ["a", "b"], "", "unconfirmed"),
        (lambda asked: "", [], "", "unconfirmed"),
    ],
)
def test_preflight_asks_which_model_is_served(listen, capsys, answers_as, listed, name, warning):
    def respond(request):
        if request.command == "GET":
            return 200, {"data": [{"id": model} for model in listed]}
        model = answers_as(request.json["model"])
        return (404, {}) if model is None else (200, says("OK")[1] | {"model": model})

    spec = ModelSpec(name="org/big-7b", server=listen(respond))
    assert served_name(spec) == name
    assert preflight.faults([spec]) == []
    said = capsys.readouterr().err
    assert warning in said if warning else not said


@pytest.mark.parametrize(
    ("parameters", "is_refused"),
    [
        ("", True),
        ("top_k  20\nmin_p  0\nrepeat_penalty  1", True),
        ("top_k  0\nmin_p  0\nrepeat_penalty  1", False),
    ],
)
def test_ollama_is_refused_until_its_own_samplers_are_off(listen, parameters, is_refused):
    shown, chat = (200, {"parameters": parameters}), like_ollama(2048)
    url = listen(lambda request: shown if request.path == "/api/show" else chat(request))
    faults = preflight.faults([ModelSpec(name="m", server=f"{url}/v1")])
    assert ["ollama create m" in fault for fault in faults] == [True] * is_refused


def test_a_model_that_changes_half_way_stops_the_run(scripted):
    model = served(scripted(*((200, says("4")[1] | {"model": name}) for name in "ab"))[0])
    one(model)
    with pytest.raises(MachineryError, match="answered as 'a', and now answers as 'b'"):
        one(model)


@pytest.mark.parametrize("echoes", [False, True])
@pytest.mark.parametrize("use", [one, lambda model: model.embed(["a"])], ids=["write", "embed"])
def test_every_reply_must_come_from_the_model_that_the_preflight_found(listen, echoes, use):
    def respond(request):
        if request.command == "GET":
            return 200, {"data": [{"id": running}]}
        name = request.json["model"] if echoes else running
        return 200, says("4")[1] | {"model": name, "data": [{"embedding": [1]}]}

    running, spec = "first", ModelSpec(name="m", server=listen(respond))
    used, unused = (ServerModel(spec, served=served_name(spec)) for _ in range(2))
    use(used)
    running = "m"
    for model in (used, unused):
        with pytest.raises(MachineryError, match="answered as 'first', and now answers as 'm'"):
            use(model)


@pytest.mark.parametrize("use", ["close", "drop", "preflight", "embed"])
def test_no_connection_is_left_open(listen, use):
    def respond(request):
        request.protocol_version = "HTTP/1.1"
        body = says("4")[1] | {"data": [{"embedding": [1]}], "model": "other"}
        return 200, body, {"Connection": "keep-alive"}

    url = listen(respond)
    spec = ModelSpec(name="m", server=url)

    def connections():
        port = int(url.rpartition(":")[2])
        return [c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port]

    if use == "preflight":
        preflight.check([spec])
    elif use == "embed":
        open_embedder(spec, None)(["a"])
    else:
        model = open_model(spec, None)
        model.answer(PROGRAM)
        assert connections()
        if use == "close":
            model.close()
        else:
            del model
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always", ResourceWarning)
                gc.collect()
            assert not [warning for warning in warned if url[17:] in str(warning.message)]
    assert not connections()


DEFINED = "def f(x):\n    return x + 1"


@pytest.mark.parametrize(
    ("reply", "program"),
    [
        ("<think>\n```python\nprint(3)\n```\nNo.</think>\n```python\nprint(4)\n```", "print(4)"),
        ("Here is the program: ```python\nprint(4)\n```\nIt prints\n```\n4\n```", "print(4)"),
        ("Here: ```\nprint(4)```\nDone.", "print(4)"),
        (
            f"```python\n{DEFINED}\n```\nCall it:\n```python\nprint(f(3))\n```\n```\n4\n```",
            f"{DEFINED}\n\nprint(f(3))",
        ),
        (
            "```python\ndef f():\n    print(4)\n# print(f())\n```\n```\nf()\n```\n```py\nf()\n```",
            "def f():\n    print(4)\n# print(f())\n\nf()",
        ),
        ("```python\nprint(4)\n```\nOr for five:\n```python\nprint(5)\n```", "print(4)"),
        (f"```python\n{DEFINED}\n```\n```python\n>>> print(f(3))\n4\n```", DEFINED),
        (" [PYTHON]\nprint(4)\n[/PYTHON]\n[TESTS]\nassert 0\n[/TESTS]", "print(4)"),
        ("[PYTHON]\n```python\nprint(4)\n```\n[/PYTHON]", "print(4)"),
        ("[PYTHON]\nprint(4)\n[/PYTHON]\nOutput:\n```\n4\n```", "print(4)"),
    ],
)
def test_the_program_is_found_in_a_reply_that_had_no_prefill(scripted, reply, program):
    assert code_in(one(served(scripted(says(reply))[0])).text) == program


def test_a_reply_that_had_the_prefill_is_read_as_it_always_was():
    pieces = [
        "print(1)",
        "def f():",
        "\n",
        "\n  ```",
        "```",
        "python",
        "[PYTHON]",
        "[/PYTHON]",
        " ",
    ]
    rng = random.Random(0)
    for _ in range(2000):
        reply = "```python\n" + "".join(rng.choices(pieces, k=8))
        reply = reply[: reply_end(reply, PROGRAM, "```python\n")]
        assert code_in(reply) == first_block(reply)
