"""Whole runs against a scripted server on loopback."""

import json
import os
import shutil
import signal
import subprocess
import threading
import zlib
from types import SimpleNamespace

import pytest

from reams.base.errors import InputError, MachineryError
from reams.methods.algorithm1 import generate_zero_shot
from reams.methods.interface import Tools
from reams.models.cache import CompletionCache
from reams.models.model import Completion
from reams.problem import Problem
from reproduce.analysis.paper import load_paper
from reproduce.config.built_in import BUILT_IN
from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.host.planning.dry_run import describe
from reproduce.host.planning.plan import method_facts
from reproduce.report.build import write_report
from reproduce.runner import overlap, pipeline
from reproduce.store.folder import load_run, read_manifest
from reproduce.store.migrations import migrated
from reproduce.store.records import AS_SERVED, ModelFacts

ANSWERS = {f"{category}{n}x": str(n % 3) for category in "abc" for n in range(3)}
EVERY_METHOD = [name for name in BUILT_IN if not name.startswith(("codet5", "codex-replay"))]
CODELLAMA = "codellama/CodeLlama-13b-Instruct-hf"


def by_checksum(fields):
    return f"```python\nprint({zlib.crc32(json.dumps(fields).encode())} % 3)\n```"


@pytest.fixture
def server(listen):
    """Its `write(fields)` gives a reply's text, or a whole response. `asked` has no probes."""
    server = SimpleNamespace(write=by_checksum, name="served", asked=[])

    def respond(request):
        if request.command == "GET":
            return 404, {}
        prompt = request.json["messages"][-1]["content"]
        text = "OK"
        if not prompt.endswith("Reply with OK."):
            server.asked.append(request.json)
            if not isinstance(text := server.write(request.json), str):
                return text
        read = len(json.dumps(request.json["messages"])) // 3
        return 200, {
            "model": server.name,
            "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": 9},
        }

    server.url = listen(respond)
    server.roles = [
        f'models.{role}={{name = "{name}", server = "{server.url}", retries = 0}}'
        for role, name in (("code", CODELLAMA), ("reason", "reasoner"))
    ]
    return server


def essence(folder):
    run = load_run(folder)
    timed = {"seconds": True, "stderr": True, "calls": {"__all__": {"seconds"}}}
    records = {record.key: record.model_dump(exclude=timed) for record in run.records}
    return records, set(run.outcomes)


def test_overlap_changes_no_record_and_shards_still_merge(kit, server, tmp_path, monkeypatch):
    monkeypatch.setattr(overlap, "LEAST_BATCH_OF_CATEGORIES", 1)
    settings = ("seeds=[0]", "settings.blind_attempts=4", *server.roles)
    profile = kit.profile(ANSWERS, EVERY_METHOD, *settings, category=lambda name: name[0])
    whole = kit.run(profile, "whole")
    session.merge([kit.run(profile, f"part-{i}", (i, 2)) for i in (1, 2)], tmp_path / "merged")
    assert essence(tmp_path / "merged") == essence(whole)

    monkeypatch.setattr("reproduce.runner.run.concurrency_of", lambda *_: 0)
    assert essence(kit.run(profile, "in stages")) == essence(whole)


def test_a_program_is_run_and_judged_while_another_reply_is_written(kit, server, monkeypatch):
    judged, record_of = threading.Event(), pipeline.record_of
    monkeypatch.setattr(pipeline, "record_of", lambda *a: (record_of(*a), judged.set())[0])

    def write(fields):
        is_slow = "slow" in fields["messages"][0]["content"]
        return f"print({int(judged.wait(60)) if is_slow else 1})"

    server.write = write
    out = kit.run(kit.profile({"slow": "1", "fast": "1"}, ["zero-shot"], *server.roles))
    outcomes = [(outcome.problem, outcome.verdict) for outcome in load_run(out).outcomes]
    assert outcomes == [("slow", "correct"), ("fast", "correct")]


def test_all_threads_share_the_limit_on_requests(kit, server):
    together, flying, most = threading.Barrier(3, timeout=60), [], []

    def write(fields):
        flying.append(fields)
        together.wait()
        most.append(len(flying))
        flying.remove(fields)
        return "print(1)"

    server.write = write
    kit.run(kit.profile(ANSWERS, ["zero-shot"], *server.roles, "models.code.concurrency=3"))
    assert max(most) == 3


def test_a_local_model_keeps_its_full_batch_beside_a_server(kit, server, scripted):
    kit.model, batches = scripted(lambda request: "print(7)"), []
    complete = kit.model.complete
    kit.model.complete = lambda requests: batches.append(len(requests)) or complete(requests)
    kit.run(kit.profile(ANSWERS, ["reams"], server.roles[1]))
    assert batches == [len(ANSWERS)] * 2


def test_a_run_that_its_server_stopped_goes_on_and_asks_nothing_twice(kit, server):
    profile = kit.profile(ANSWERS, ["zero-shot", "reams"], *server.roles)
    unbroken = essence(kit.run(profile, "unbroken"))
    needed, answered = len(server.asked), []

    def write(fields):
        if len(answered) >= 12 and failing:
            return 500, {"error": "CUDA error"}
        answered.append(fields)
        return by_checksum(fields)

    server.write, failing = write, True
    with pytest.raises(MachineryError, match="CUDA error"):
        kit.run(profile)
    failing = False
    assert essence(kit.run(profile)) == unbroken
    assert len(answered) == needed


def test_problems_that_share_a_prompt_share_one_reply(kit, server, tmp_path):
    both, numbers = threading.Barrier(2, timeout=60), iter(range(9))
    server.write = lambda fields: f"print({next(numbers)})" + "" * both.wait()
    profile = kit.profile({"one": "1", "two": "1"}, ["zero-shot"], *server.roles)
    problems = tmp_path / "own.jsonl"
    problems.write_text(problems.read_text().replace("The two", "The one"))
    first, second = load_run(kit.run(profile)).records
    assert first.program == second.program


@pytest.mark.public_data
@pytest.mark.parametrize(
    ("name", "decides", "shown"),
    [
        ("SmolLM2-135M-Instruct.gguf", False, "SmolLM2-135M-Instruct.gguf (code; stand-in)"),
        ("", False, "unconfirmed CodeLlama-13b-Instruct-hf (code; stand-in)"),
        ("codellama-13b-instruct.Q8_0.gguf", True, "answered as codellama-13b-instruct.Q8_0.gguf"),
        ("codellama:13b", False, "codellama:13b of unknown precision"),
    ],
)
def test_only_the_servers_name_for_the_model_decides_a_claim(kit, server, name, decides, shown):
    server.name = name
    experiment = 'experiments=[{set = "mathq", limit = 13, methods = ["zero-shot"]}]'
    out = kit.run(load_profile("smoke", [experiment, *server.roles]))
    assert read_manifest(out).models["code"].served == name
    assert shown in write_report(out).read_text()
    claims = json.loads((out / "results.json").read_text())["claims"]
    assert (next(c for c in claims if c["id"] == "C2")["verdict"] != "not_tested") == decides


@pytest.mark.parametrize(
    ("role", "name", "stated", "is_the_papers"),
    [
        ("code", "codellama:13b-instruct-fp16", None, True),
        ("code", "/models/CodeLlama-13b-Instruct-hf-bf16-00001-of-00002.gguf", None, True),
        ("reason", "llama3.1:8b-instruct-q8_0", None, True),
        ("reason", "meta-llama/Meta-Llama-3.1-8B-Instruct-Turbo", None, True),
        ("reason", "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8", None, True),
        ("reason", "RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8-dynamic", None, True),
        ("reason", "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16", None, False),
        ("code", "codellama:13b", None, False),
        ("reason", "llama3.1:8b", None, False),
        ("reason", "meta-llama/llama-3.1-8b-instruct", None, False),
        ("reason", "/models/fp16/llama-3.1-8b-instruct.gguf", None, False),
        ("code", CODELLAMA, None, False),
        ("code", CODELLAMA, "bfloat16", True),
        ("code", CODELLAMA, "int4", False),
        ("code", "codellama-13b-instruct.Q2_K.gguf", "bfloat16", False),
        ("code", "codellama:latest", "bfloat16", False),
        ("code", "codellama:7b-fp16", None, False),
    ],
)
def test_a_served_model_is_the_papers_only_in_8_bits_or_more(role, name, stated, is_the_papers):
    facts = ModelFacts(
        name="asked", revision="", precision=AS_SERVED, served=name, stated_precision=stated
    )
    paper = load_paper()
    assert paper.is_stand_in(role, paper.name_for(role, facts)) != is_the_papers


@pytest.mark.parametrize(("revision", "is_the_papers"), [("abc", True), ("abc+def", False)])
def test_the_papers_model_with_an_adapter_is_a_stand_in(revision, is_the_papers):
    facts, paper = ModelFacts(name=CODELLAMA, revision=revision, precision="int8"), load_paper()
    assert paper.is_stand_in("code", paper.name_for("code", facts)) != is_the_papers


@pytest.mark.public_data
def test_a_stated_precision_gives_a_verdict_and_filtered_prompts_refute_nothing(kit, server):
    server.name = CODELLAMA
    server.write = lambda fields: (400, {"error": {"code": "content_filter"}})
    experiment = 'experiments=[{set = "mathq", limit = 26, methods = ["zero-shot"]}]'
    stated = "models.code.served_precision=bfloat16"
    out = kit.run(load_profile("smoke", [experiment, *server.roles, stated]))
    page = write_report(out).read_text()
    assert "model was served in bfloat16, which the kit cannot check" in page
    assert "A content filter withheld 26 of the code model" in page
    results = json.loads((out / "results.json").read_text())
    assert next(c for c in results["claims"] if c["id"] == "C2")["verdict"] == "inconclusive"
    assert (out / "tables/failures.csv").read_text().split() == [
        "Method,Problems,Filtered",
        "zero-shot,26,26",
    ]


def test_a_precision_can_be_stated_after_the_run_but_not_changed(kit, server):
    out = kit.run(kit.profile(ANSWERS, ["zero-shot"], *server.roles))
    session.resume(out, ["models.code.served_precision=int4"])
    with pytest.raises(InputError, match='served_precision was "int4"'):
        session.resume(out, ["models.code.served_precision=int8"])
    assert read_manifest(out).models["code"].stated_precision == "int4"


def test_every_method_outlives_a_filter_and_the_report_counts_thoughts(kit, server):
    def write(fields):
        if "a1x" in fields["messages"][-1]["content"]:
            return 400, {"error": {"code": "content_filter"}}
        return f"<think>Hm.</think>{by_checksum(fields)} \ud83d"

    server.write = write
    out = kit.run(kit.profile(ANSWERS, EVERY_METHOD, "seeds=[0]", *server.roles))
    reasons = {record.reason for record in load_run(out).records if record.problem == "a1x"}
    assert reasons == {"The server's content filter withheld the reply."}
    assert "it thought before it answered" in write_report(out).read_text()


def test_a_model_that_is_swapped_after_the_preflight_is_not_credited(kit, server, monkeypatch):
    launch = session.launch
    monkeypatch.setattr(
        session, "launch", lambda *a: (setattr(server, "name", "other"), launch(*a))
    )
    with pytest.raises(MachineryError, match="answered as 'served', and now answers as 'other'"):
        kit.run(kit.profile(ANSWERS, ["zero-shot"], *server.roles))


def with_the_cache_of(source, folder):
    folder.mkdir()
    shutil.copy(source / "completions.jsonl", folder)


@pytest.mark.parametrize(("name", "asked"), [("served", 0), ("other", len(ANSWERS))])
def test_a_copied_cache_answers_only_for_the_model_that_filled_it(
    kit, server, tmp_path, name, asked
):
    profile = kit.profile(ANSWERS, ["zero-shot"], *server.roles)
    with_the_cache_of(kit.run(profile), tmp_path / "new")
    server.name, server.asked = name, []
    kit.run(profile, "new")
    assert len(server.asked) == asked


def test_the_first_releases_cache_is_used_wherever_nothing_was_thought(kit, server, tmp_path):
    profile = kit.profile(ANSWERS, ["zero-shot"], *server.roles)

    def complete(requests):
        for index, request in enumerate(requests):
            thoughts = "<think>Hm.</think>" * ("a1x" in request.prompt.request)
            yield index, Completion("", f"{thoughts}print(7)", 9, 9, "stop", 1)

    # The identity that d370ae6 gave this model, as in tests/release/frozen/facts.json.
    released = SimpleNamespace(identity=f"server {CODELLAMA} None chat", complete=complete)
    released.name, released.chat = CODELLAMA, True
    cached = CompletionCache(tmp_path / "new/completions.jsonl").wrap(released)
    sandbox = SimpleNamespace(run=lambda programs: [None] * len(programs))
    tools = Tools(lambda role: cached, sandbox, None, settings=profile.settings)
    generate_zero_shot([Problem(name, f"The {name} question?", "c") for name in ANSWERS], tools)

    records = load_run(kit.run(profile, "new")).records

    assert [record.problem for record in records if record.program != "print(7)"] == ["a1x"]
    assert len(server.asked) == 1


def test_a_run_resumes_with_its_server_at_another_address(kit, server):
    profile = kit.profile(ANSWERS, ["zero-shot"], *server.roles)
    (kit.run(profile) / "outcomes.jsonl").unlink()
    moved = (f"models.code.server={server.url}/moved", "models.code.concurrency=2")
    run = load_run(kit.run(kit.profile(ANSWERS, ["zero-shot"], *server.roles, *moved)))
    assert len(run.outcomes) == 9 and run.manifest.profile.models["code"].concurrency == 2


def test_a_run_does_not_go_on_with_another_served_model(kit, server):
    out = kit.run(kit.profile(ANSWERS, ["zero-shot"], *server.roles))
    (out / "outcomes.jsonl").unlink()
    server.name = "another"
    with pytest.raises(InputError, match='served was "served" and is now "another"'):
        session.resume(out)


def test_a_released_run_on_a_server_goes_on_as_it_began(kit, server):
    profile = kit.profile(ANSWERS, ["zero-shot"], *server.roles)
    out = kit.run(profile)
    manifest = json.loads((out / "manifest.json").read_text()) | {"format": 1}
    del manifest["models"]["code"]["served"]
    for model in manifest["profile"]["models"].values():
        del model["thinking_tokens"], model["extra_body"]
    (out / "manifest.json").write_text(json.dumps(manifest))
    (out / "outcomes.jsonl").unlink()

    session.resume(out)

    assert len(load_run(out).outcomes) == len(ANSWERS)
    assert read_manifest(out).models["code"].known_as.startswith("unconfirmed")
    assert migrated(manifest["profile"], 1)["models"]["code"]["thinking_tokens"] == 0


def test_refused_fields_are_recorded_merged_and_reported(kit, server, tmp_path):
    def write(fields):
        if "temperature" in fields and "a1x" in fields["messages"][0]["content"]:
            return 400, {"error": {"param": "temperature", "code": "unsupported_value"}}
        return "print(1)"

    server.write = write
    profile = kit.profile(ANSWERS, ["zero-shot"], *server.roles)
    shards = [kit.run(profile, f"part-{i}", (i, 2)) for i in (1, 2)]
    session.merge(shards, tmp_path / "merged")
    assert [read_manifest(s).models["code"].refused for s in shards] == [(), ("temperature",)]
    assert "without them: temperature." in write_report(tmp_path / "merged").read_text()


def test_a_short_context_stops_a_run_and_is_never_scored(kit, listen, tmp_path):
    def respond(request):
        if "Python" in json.dumps(request.json):
            return 400, {"error": "maximum context length is 128 tokens"}
        choices = [{"text": "OK", "finish_reason": "stop"}]
        return 200, {"choices": choices, "model": "x", "usage": {"prompt_tokens": 9}}

    profile = kit.profile(ANSWERS, ["zero-shot"], f'models.code.server="{listen(respond)}"')
    with pytest.raises(MachineryError, match=r"too short a context.*--max-model-len"):
        kit.run(profile)
    assert not load_run(tmp_path / "run").records


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_leaves_its_key_in_no_file(command, server, tmp_path):
    asked, released = threading.Event(), threading.Event()
    server.write = lambda fields: (asked.set(), released.wait(), (None, None))[-1]
    (tmp_path / "tmp").mkdir()
    options = [*server.roles, "models.code.key_variable=TEST_KEY"]
    command += ["reproduce", "--profile=smoke", "--methods=zero-shot", "--isolation=local"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp"), "TEST_KEY": "sk-kept-secret"}
    with subprocess.Popen([*command, *(f"--set={o}" for o in options)], env=environment) as run:
        while not asked.wait(0.1):
            assert run.poll() is None
        run.send_signal(signal.SIGKILL)
    released.set()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and not [path for path in files if b"sk-kept-secret" in path.read_bytes()]


def test_api_is_paper_core_with_the_users_models():
    api, core = load_profile("api"), load_profile("paper-core")
    assert api == core.model_copy(update={"name": "api", "models": {}})
    with pytest.raises(InputError, match="code=NAME@URL"):
        method_facts(api)


def test_the_dry_run_counts_the_requests_that_a_run_makes(kit, server, tmp_path):
    server.write = lambda fields: f"print(-{zlib.crc32(json.dumps(fields).encode())})"
    profile = kit.profile(ANSWERS, ["zero-shot", "reams", "resample"], *server.roles, "seeds=[0,1]")
    kit.run(profile)
    asked = [fields for fields in server.asked if fields["model"] == "reasoner"]
    text = describe(profile, tmp_path)
    assert f"code: about {len(server.asked) - len(asked)} replies" in text
    limits = sum(fields["max_tokens"] for fields in asked)
    assert f"reason: about {len(asked)} replies, of {limits:,} tokens" in text
