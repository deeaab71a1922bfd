import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from reams.base.errors import InputError, MachineryError
from reams.base.files import KIT
from reams.sandbox import Limits
from reproduce.config.images import ImageSettings
from reproduce.containers import images, locks
from reproduce.containers.wheels import fetch_wheels, read_lock
from reproduce.host.launch import open_sandbox


class EngineWithBase:
    def __init__(self, layer="sha256:1"):
        self.layer = layer

    def inspect_image(self, name):
        return {"Architecture": "amd64", "RootFS": {"Layers": [self.layer]}}


def tags(kind, layer="sha256:1", **settings):
    steps = images.plan_image(EngineWithBase(layer), "base", kind, ImageSettings(**settings))
    return [step.tag for step in steps]


def changed(before, after):
    return [old != new for old, new in zip(before, after, strict=True)]


@pytest.fixture
def kit(tmp_path, monkeypatch):
    """A copy of the images' inputs, to edit."""
    copy = tmp_path / "kit"
    for name in ("locks", "sandbox_image"):
        shutil.copytree(KIT / name, copy / name)
    shutil.copy(KIT / "Dockerfile", copy)
    monkeypatch.setattr(images, "KIT", copy)
    monkeypatch.setattr(images, "PACKAGES", ())
    return copy


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The lock of a small library whose wheel pip finds with no index."""
    wheel = tmp_path / "my_library-1.0-py3-none-any.whl"
    files = {
        "my_library.py": "VALUE = 42\n",
        "my_library-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: my-library\n"
        "Version: 1.0\n",
        "my_library-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
        "my_library-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    lock = tmp_path / "lock.txt"
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    lock.write_text(f"my-library==1.0 --hash=sha256:{digest}\n")

    def offer():
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
        monkeypatch.setenv("REAMS_CACHE", str(tmp_path / "cache"))
        return lock

    return offer


def test_an_edit_changes_only_the_steps_that_depend_on_it(kit):
    start = tags("cpu")
    with (kit / "sandbox_image" / "worker.py").open("a") as source:
        source.write("# edited\n")
    edited = tags("cpu")
    assert changed(start, edited) == [False, False, True]

    with (kit / locks.RUNNER).open("a") as lock:
        lock.write(f"another==1.0 --hash=sha256:{'0' * 64}\n")
    assert changed(edited, tags("cpu")) == [False, True, True]
    assert changed(tags("cpu"), tags("cpu", layer="sha256:2")) == [True, True, True]


def test_times_and_stray_files_change_no_tag(kit):
    before = tags("sandbox")
    os.utime(kit / "sandbox_image" / "worker.py", (0, 0))
    (kit / "sandbox_image" / ".env").write_text("KEY=secret")
    (kit / "sandbox_image" / "__pycache__").mkdir(exist_ok=True)
    (kit / "sandbox_image" / "__pycache__" / "stray.pyc").touch()
    assert tags("sandbox") == before


def test_the_sandbox_image_holds_only_the_worker():
    tops = {name.partition("/")[0] for name, _ in images.source_files("sandbox")}
    assert tops == {"Dockerfile", "sandbox_image"}


def test_a_wheel_builds_the_same_images_as_the_checkout(tmp_path):
    built = next(WheelBuilder(str(KIT)).build(directory=str(tmp_path), versions=["standard"]))
    with zipfile.ZipFile(built) as wheel:
        wheel.extractall(tmp_path / "site")
        tops = {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name}
    assert tops == set(images.PACKAGES)
    script = """
import json, types
from reproduce.containers import images
from reproduce.config.images import ImageSettings
base = {"Architecture": "amd64", "RootFS": {"Layers": ["sha256:1"]}}
engine = types.SimpleNamespace(inspect_image=lambda name: base)
plans = [images.plan_image(engine, "base", kind, ImageSettings()) for kind in images.KINDS]
print(json.dumps([str(images.KIT), *([step.tag for step in plan] for plan in plans)]))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "site")
    installed, *found = json.loads(output)
    assert installed.endswith("_kit")
    assert found == [tags(kind) for kind in images.KINDS]


def test_a_profile_may_repeat_a_pin_of_the_kit_but_not_replace_it(tmp_path):
    numpy = read_lock(KIT / locks.SANDBOX, "x86_64")["numpy"]
    (lock := tmp_path / "lock.txt").write_text(str(numpy))
    assert tags("sandbox", sandbox_requirements=lock) == tags("sandbox")

    lock.write_text(f"numpy==1.0 --hash=sha256:{'0' * 64}")
    with pytest.raises(InputError, match=r"pins numpy==1\.0, and the image has numpy==2"):
        tags("sandbox", sandbox_requirements=lock)


def test_a_wheel_is_fetched_only_if_it_has_its_hash(library, tmp_path):
    lock, folder = library(), tmp_path / "fetched"
    folder.mkdir()
    forged = locks.LockedPackage("my-library==1.0", ("0" * 64,))
    with pytest.raises(MachineryError, match="DO NOT MATCH THE HASHES"):
        fetch_wheels("lock.txt", [forged], "x86_64", folder)
    assert not list(folder.glob("*.whl"))
    fetch_wheels("lock.txt", list(read_lock(lock, "x86_64").values()), "x86_64", folder)
    assert len(list(folder.glob("*.whl"))) == 1


@pytest.mark.docker
def test_programs_import_what_a_profile_adds(engine, base, library):
    images.ensure_image(engine, base, "sandbox", ImageSettings())
    settings = ImageSettings(sandbox_requirements=library())
    try:
        with open_sandbox("docker", Limits(), settings) as sandbox:
            [execution] = sandbox.run(["import my_library, sympy; print(my_library.VALUE)"])
    finally:
        for step in images.plan_image(engine, base, "sandbox", settings)[:0:-1]:
            engine.remove_image(step.tag, force=True)
    assert execution.stdout == "42\n"
