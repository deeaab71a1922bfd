"""SmolLM2-135M under llama.cpp's server on loopback, and under Ollama where that is on PATH."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

import psutil
import pytest

from benchmarks import llama_cpp
from reams.base.errors import InputError, MachineryError
from reams.methods.programs import CLOSING_FENCE, program_prompt
from reams.methods.prompts import Prompts
from reams.models.hub import fetch_model
from reams.models.load import open_model
from reams.models.model import Prompt, Request
from reams.models.server.preflight import check_server, served_name
from reams.models.spec import ModelSpec
from reams.replies.code_blocks import code_in
from reproduce.config.profile import load_profile

pytestmark = pytest.mark.llama_cpp

CONTEXT = 256
SMOLLM = load_profile("smoke").models["code"]
CODELLAMA = "codellama/CodeLlama-13b-Instruct-hf"
# What docs/models.md recommends.
MODELFILE = "PARAMETER top_k 0\nPARAMETER min_p 0\nPARAMETER repeat_penalty 1\n"


@contextmanager
def ollama(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    home = model.parent
    (home / "Modelfile").write_text(f"FROM {model}\n{MODELFILE}PARAMETER num_thread 1\n")
    settings = {
        "HOST": address,
        "MODELS": home / "ollama",
        "CONTEXT_LENGTH": CONTEXT,
        "NO_CLOUD": 1,
    }
    environment = os.environ | {f"OLLAMA_{name}": str(v) for name, v in settings.items()}
    options = {"env": environment | {"HOME": str(home)}, "cwd": home, "stderr": subprocess.DEVNULL}
    with psutil.Popen(["ollama", "serve"], stdout=subprocess.DEVNULL, **options) as server:
        try:
            while subprocess.run(["ollama", "create", "smollm2"], **options).returncode:
                assert time.time() < server.create_time() + llama_cpp.START_SECONDS
                time.sleep(1)
            yield f"http://{address}/v1"
        finally:
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gguf")
    yield llama_cpp.write_gguf(fetch_model(SMOLLM), folder / "SmolLM2-135M-Instruct-f16.gguf")
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["llama.cpp", *["ollama"] * bool(shutil.which("ollama"))])
def spec(request, weights):
    if request.param == "ollama":
        server = ollama(weights)
    else:
        server = llama_cpp.serving(weights, "-c", str(CONTEXT), "-np", "1", "-t", "1")
    with server as url:
        name = "smollm2" if request.param == "ollama" else CODELLAMA
        yield ModelSpec(name=name, server=url, retries=0)


@pytest.fixture
def ask(spec):
    with ExitStack() as stack:

        def answer(request, **settings):
            model = open_model(spec.model_copy(update=settings), None)
            return stack.enter_context(closing(model)).answer(request)

        yield answer


def test_the_server_is_known_by_its_own_name(spec, weights, capsys):
    check_server(spec)
    if spec.name == CODELLAMA:
        assert served_name(spec) == weights.name
        assert f"answers as {weights.name}, not {CODELLAMA}" in capsys.readouterr().err
    else:
        assert served_name(spec) == "smollm2"


def test_a_prefill_is_either_continued_or_refused(spec, ask):
    prefilled = spec.model_copy(update={"prefill": True})
    if spec.name != CODELLAMA:
        with pytest.raises(InputError, match="does not continue a reply"):
            check_server(prefilled)
        return
    check_server(prefilled)
    prompt = program_prompt("What is 12 * 13?", True, prompts=Prompts(program_start="import cmath"))
    request = Request(prompt, 8, stop=(CLOSING_FENCE,))
    assert code_in(ask(request, prefill=True).text).startswith("import cmath\n")


def test_a_reply_that_outgrows_the_context_stops_the_run(spec, ask):
    story = Prompt(
        "Count to ten. " * (53 if spec.name == CODELLAMA else 58) + "Write a long story."
    )
    with pytest.raises(MachineryError, match="too short a context"):
        ask(Request(story, 24))


def test_the_record_counts_only_the_examples_that_were_read(ask):
    examples = (("a " * 50, "b"),) * 5
    request = Request(Prompt("Say c.", examples), 2)
    reply = ask(request)
    assert 0 < reply.examples < 5
    one_fewer = replace(request.prompt, examples=examples[: reply.examples - 1])
    assert reply.prompt_tokens - ask(Request(one_fewer, 2)).prompt_tokens > 60


def test_a_sample_comes_from_the_whole_vocabulary(spec):
    """At this heat all tokens are alike, and the 40 likeliest could not give more than 40."""
    requests = [Request(Prompt("Name a thing."), 1, 100, seed) for seed in range(48)]
    # A token that is no text by itself must not pass for the start of thoughts.
    plain = spec.model_copy(update={"thinking_tokens": 0, "concurrency": 1})
    with closing(open_model(plain, None)) as model:
        assert len({reply.text for _, reply in model.complete(requests)}) > 40
