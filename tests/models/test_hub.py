"""Downloads, against a loopback stand-in for the hub, and the checks that come before them."""

import hashlib
import shutil
import socket
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import huggingface_hub.hf_api
import pytest
from pydantic import ValidationError

from locks.environment import torch_variant
from reams.base.errors import InputError, MachineryError
from reams.models import hub, preflight
from reams.models.hub import download_size, fetch_model, revision_of
from reams.models.spec import ModelSpec
from reproduce.config.images import ImageSettings

COMMIT = "c" * 40
NEEDED = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "model.safetensors.index.json": b"{  }",
    "model-00001-of-00002.safetensors": b"first",
    "model-00002-of-00002.safetensors": b"second",
}
SPARE = {"pytorch_model.bin": b"bin", "original/consolidated.00.pth": b"pth", "code.py": b"py"}
SPEC = ModelSpec(name="owner/model", revision=COMMIT)


@pytest.fixture
def fake_hub(listen, monkeypatch, tmp_path):
    state = SimpleNamespace(files=NEEDED | SPARE, asked=[], gated=False, refusal=None, weights=5)

    def respond(request):
        path = urlsplit(request.path).path
        state.asked.append(path)
        if state.refusal:
            return state.refusal
        ids = {name: hashlib.sha1(body).hexdigest() for name, body in state.files.items()}
        sizes = {name: len(body) for name, body in state.files.items()}
        if "/tree/" in path:
            return 200, [{"type": "file", "path": n, "size": sizes[n], "oid": ids[n]} for n in ids]
        if path.startswith("/api/"):
            return 200, {
                "id": "owner/model",
                "sha": COMMIT,
                "gated": state.gated,
                "siblings": [{"rfilename": name} for name in sizes],
                "safetensors": {"parameters": {}, "total": state.weights},
            }
        if state.gated:
            return 401, {}, {"X-Error-Code": "GatedRepo"}
        name = path.split("/", 5)[5]
        return 200, state.files[name], {"ETag": f'"{ids[name]}"', "X-Repo-Commit": COMMIT}

    def point_at(url):
        constants = huggingface_hub.constants
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    point_at(listen(respond))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    state.point_at = point_at
    hub._listing.cache_clear()
    return state


@pytest.mark.parametrize("revision", [COMMIT, None])
def test_only_what_is_needed_is_downloaded_and_only_once(fake_hub, revision):
    spec = ModelSpec(name=SPEC.name, revision=revision)
    assert download_size(spec) == sum(map(len, NEEDED.values()))
    folder = fetch_model(spec)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == NEEDED
    assert revision_of(spec, folder) == COMMIT

    fake_hub.asked.clear()
    hub._listing.cache_clear()
    assert (fetch_model(spec), download_size(spec), preflight.faults([spec])) == (folder, 0, [])
    assert fake_hub.asked == []


def test_an_interrupted_download_is_finished(fake_hub):
    shard = fetch_model(SPEC) / "model-00002-of-00002.safetensors"
    shard.resolve().unlink()
    shard.unlink()
    assert download_size(SPEC) == len(b"second")
    fetch_model(SPEC)
    assert shard.read_bytes() == b"second"


def test_a_pickle_is_taken_where_there_is_nothing_else(fake_hub):
    fake_hub.files = {"config.json": b"{}", "vocab.json": b"{ }", "pytorch_model.bin": b"bin"}
    assert {path.name for path in fetch_model(SPEC).iterdir()} == fake_hub.files.keys()


@pytest.mark.parametrize(
    ("state", "error", "message"),
    [
        ({"gated": "manual"}, InputError, "gated.*hf auth login.*`open` profile"),
        ({"refusal": (404, {}, {"X-Error-Code": "RepoNotFound"})}, InputError, "Check the name"),
        ({"refusal": (404, {}, {"X-Error-Code": "RevisionNotFound"})}, InputError, "no revision"),
        ({"refusal": (403, {})}, MachineryError, "HTTP 403"),
        ({"files": {"model.gguf": b"g"}}, InputError, "serve the model"),
    ],
)
def test_a_model_that_cannot_be_had_is_one_line(fake_hub, state, error, message):
    vars(fake_hub).update(state)
    with pytest.raises(error, match=message) as raised:
        fetch_model(SPEC)
    assert "\n" not in str(raised.value)
    assert preflight.faults([SPEC]) == [str(raised.value)]


def test_a_hub_that_never_answers_is_given_up(fake_hub, monkeypatch):
    monkeypatch.setattr(hub, "HUB_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fake_hub.point_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(MachineryError, match=r"could not be downloaded.*reams fetch"):
            fetch_model(SPEC)


def test_a_folder_is_known_by_its_contents(tiny, tmp_path):
    folder = shutil.copytree(tiny("qwen"), tmp_path / "my model")
    spec = ModelSpec(name=str(folder))
    assert fetch_model(spec) == folder
    assert revision_of(spec, folder) == revision_of(spec, tiny("qwen"))
    shard = next(folder.glob("*.safetensors"))
    shard.write_bytes(b"retrained")
    assert revision_of(spec, folder) != revision_of(spec, tiny("qwen"))
    shard.unlink()
    with pytest.raises(InputError, match="shards"):
        fetch_model(spec)
    with pytest.raises(InputError, match="neither a folder nor a hub name"):
        fetch_model(ModelSpec(name=str(tmp_path / "absent")))


def show_gpus(monkeypatch, *lines):
    def run(command, **_):
        if not lines:
            raise FileNotFoundError(command[0])
        if command[1].count(",") > lines[0].count(","):
            raise subprocess.CalledProcessError(2, command)
        return SimpleNamespace(stdout="\n".join(lines))

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("gpu", "precision", "fault"),
    [
        ("A100, 40960, 40500, 580.65.06, 8.0", "bfloat16", None),
        ("A100, [N/A], [N/A], 580.65.06, 8.0", "bfloat16", None),
        ("A100, 40960, 9000, 580.65.06, 8.0", "bfloat16", "End the other programs"),
        ("RTX 4090, 24564, 24000, 580.65.06, 8.9", "bfloat16", "30 GB of GPU memory"),
        ("RTX 4090, 24564, 24000, 580.65.06, 8.9", "int8", None),
        ("RTX 8000, 49152, 49000, 580.65.06, 7.5", "bfloat16", 'precision = "float16"'),
        ("V100, 32768, 32500, 580.65.06, 7.0", "float16", None),
        ("P100, 16384, 16000, 580.65.06, 6.0", "int8", "compute capability 6.0"),
        ("A100, 40960, 40500, 570.86.15, 8.0", "bfloat16", None),
        ("A100, 40960, 40500, 535.104.05, 8.0", "bfloat16", None),
        ("A100, 40960, 40500, 515.65.01, 8.0", "bfloat16", "525 or later"),
        ("A100, 40960, 40500, 470.57.02", "bfloat16", "driver is 470.57.02"),
        (None, "bfloat16", "needs an NVIDIA GPU"),
    ],
)
def test_the_gpu_is_checked_before_a_13b_model_is_downloaded(
    fake_hub, monkeypatch, gpu, precision, fault
):
    fake_hub.weights = 13_016_000_000
    show_gpus(monkeypatch, *[f"0, GPU-a, {gpu}"] * bool(gpu))
    found = preflight.faults([ModelSpec(name=SPEC.name, device="cuda", precision=precision)])
    assert [fault in message for message in found] == [True] * bool(fault)
    assert download_size(SPEC) == sum(map(len, NEEDED.values()))


def test_the_visible_gpu_is_the_one_checked(monkeypatch):
    show_gpus(
        monkeypatch,
        "0, GPU-a, T4, 15360, 15000, 580.65.06, 7.5",
        "1, GPU-b, H100, 81559, 81000, 580.65.06, 9.0",
    )
    for visible, name in (("1,0", "H100"), ("GPU-b", "H100"), ("0", "T4"), ("", None)):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert getattr(preflight.find_gpu(), "name", None) == name


@pytest.mark.parametrize(
    ("driver", "machine", "installed", "image"),
    [
        ("580.65.06", "x86_64", "cuda", "cuda"),
        ("570.86.15", "x86_64", "cuda12", "cuda12"),
        ("550.54.15", "x86_64", "cuda12", "cuda12"),
        ("535.104.05", "x86_64", "cuda12", "cuda12"),
        ("470.57.02", "x86_64", "cpu", "cuda12"),
        ("570.86.15", "aarch64", "cpu", "cuda"),
        (None, "x86_64", "cpu", "cuda12"),
    ],
)
def test_the_driver_decides_the_build_of_torch(monkeypatch, driver, machine, installed, image):
    show_gpus(monkeypatch, *[f"0, GPU-a, A100, 40960, 40500, {driver}, 8.0"] * bool(driver))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert (torch_variant(), ImageSettings().variant_for(gpu=True)) == (installed, image)


def test_a_v100_gets_cuda_12_on_any_driver(monkeypatch):
    show_gpus(monkeypatch, "0, GPU-a, V100, 32768, 32500, 580.65.06, 7.0")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    assert ImageSettings().variant_for(gpu=True) == "cuda12"


def test_a_rehearsal_downloads_no_weights(fake_hub):
    assert [path.name for path in hub.fetch_settings(SPEC)] == ["config.json", "tokenizer.json"]
    assert download_size(SPEC) == len(b"{  }firstsecond")


def test_every_fault_is_listed_at_once(fake_hub, monkeypatch):
    fake_hub.weights = 10**14
    show_gpus(monkeypatch)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1))
    with pytest.raises(MachineryError, match=r"(?s)NVIDIA GPU.*GB of memory.*HF_HOME"):
        preflight.check([SPEC, SPEC.model_copy(update={"device": "cuda"})])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key_variable": "KEY"}, "needs `server`"),
        ({"server": "http://host/v1", "precision": "bfloat16"}, "not a server"),
        ({"server": "host:8000"}, "base URL"),
        ({"server": "http://me:secret@host/v1"}, "credentials"),
        ({"server": "http://host/v1", "key_variable": "sk-abc"}, "pattern"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        ModelSpec(name="m", **settings)
