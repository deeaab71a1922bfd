import subprocess
import sys
from dataclasses import dataclass, field, replace

import pytest

from reams.base.errors import InputError, MachineryError
from reams.models.cache import CompletionCache
from reams.models.model import Completion, Prompt, Request

A, B, C = (Request(Prompt(text), 8) for text in ("a", "b\u2028\n\ud83d", "c"))


@dataclass
class Echo:
    identity: str = "echo"
    dies_at: Request | None = None
    asked: list = field(default_factory=list)

    def complete(self, requests):
        for index, request in enumerate(requests):
            if request == self.dies_at:
                raise MachineryError("died")
            self.asked.append(request)
            text = request.prompt.request
            yield index, Completion(text, text * 2, 1, 2, "stop", 0.1 * len(self.asked))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "completions.jsonl"


def ask(path, model, *requests):
    return dict(CompletionCache(path).wrap(model).complete(requests))


def test_nothing_is_generated_twice_and_the_cost_is_kept(path):
    model = Echo()
    first = ask(path, model, A, B, replace(A, seed=5, temperature=0))
    assert first[0] == first[2]
    assert ask(path, model, B, C, A) | {1: None} == {0: first[1], 1: None, 2: first[0]}
    assert model.asked == [A, B, C]


def test_whatever_could_change_a_reply_misses(path):
    model, sampled = Echo(), replace(A, temperature=0.7)
    requests = [A, sampled, replace(sampled, seed=1), replace(A, max_tokens=9)]
    requests += [replace(A, stop=("x",)), Request(Prompt("a", prefill="x"), 8)]
    requests += [Request(Prompt("a", system="x"), 8), Request(Prompt("a", (("x", "y"),)), 8)]
    ask(path, model, *requests)
    model.identity = "other weights"
    ask(path, model, A)
    assert model.asked == [*requests, A]


def test_a_failure_loses_no_finished_reply(path):
    with pytest.raises(MachineryError):
        ask(path, Echo(dies_at=C), A, B, C)
    ask(path, model := Echo(), A, B, C)
    assert model.asked == [C]


def test_a_torn_tail_is_dropped_and_reading_changes_no_byte(path):
    ask(path, Echo(), A, B)
    whole = path.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole), 37):
        path.write_bytes(whole[:size])
        ask(path, model := Echo(), A)
        assert path.read_bytes() == whole[:size]
        ask(path, model, A, B)
        ask(path, model, A, B)
        assert model.asked == [B]


@pytest.mark.parametrize(
    ("line", "message"),
    [(b"{]", "line 1, is damaged"), (b"[]", "damaged"), (b'{"format": 2}', "Upgrade")],
)
def test_a_damaged_or_newer_file_is_named(path, line, message):
    path.write_bytes(line + b"\n")
    with pytest.raises(InputError, match=message):
        CompletionCache(path)


def test_a_disk_that_refuses_is_a_fault_of_the_machinery(path):
    cache = CompletionCache(path)
    path.mkdir()
    with pytest.raises(MachineryError, match="Cannot write"):
        list(cache.wrap(Echo()).complete([A]))


def test_a_run_with_every_reply_cached_never_imports_torch(path, local):
    model = local("qwen")
    text = ask(path, model, A)[0].text
    script = f"""
import sys
from pathlib import Path
from reams.models import preflight
from reams.models.cache import CompletionCache
from reams.models.load import open_model
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec

model = open_model(ModelSpec(name="moved"), Path({str(model.folder)!r}))
[(_, reply)] = CompletionCache(Path({str(path)!r})).wrap(model).complete([{A!r}])
assert reply.text == {text!a} and model.chat
assert not {{"torch", "transformers"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
