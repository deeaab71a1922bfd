"""Builds the sandbox image and the runner, each step under a tag made from its inputs.

An image is a chain: the base, a step for each lock, then the source. A step whose tag exists is
not built again, so an edit to the source installs nothing.
"""

import hashlib
import io
import shutil
import tarfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal, get_args

from docker.errors import APIError
from filelock import FileLock

from reams.base.errors import InputError, MachineryError
from reams.base.files import KIT, cache_dir
from reams.base.progress import say
from reams.models.gpu import cuda_variant
from reproduce.config.images import ImageSettings, Variant
from reproduce.containers import locks
from reproduce.containers.base import find_base
from reproduce.containers.engine import Engine, NoContainers, find_image
from reproduce.containers.locks import LockedPackage
from reproduce.containers.wheels import fetch_wheels, read_lock

Kind = Literal["sandbox", Variant]
KINDS: tuple[Kind, ...] = get_args(Kind)

PACKAGES = ("reams", "baselines", "rl_codet5", "reproduce")
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
# The least that a build needs: the libraries, as they are installed and as they are copied.
BUILD_GB = {"cpu": 4, "cuda": 12, "cuda12": 18}


@dataclass(frozen=True)
class BuildStep:
    tag: str
    arguments: Mapping[str, str]
    files: Mapping[str, bytes]
    """The build's context, its Dockerfile included, less the wheels."""
    lock: str = ""
    pins: Sequence[LockedPackage] = ()


def ensure_image(engine: Engine, base: str, kind: Kind, settings: ImageSettings) -> str:
    """Build what is missing of an image, and return its tag."""
    steps = plan_image(engine, base, kind, settings)
    if not find_image(engine, steps[-1].tag):
        cache_dir().mkdir(parents=True, exist_ok=True)
        for step in steps:
            # One build at a time: two runs may need the same image, and Podman crashes on two.
            with FileLock(cache_dir() / "images.lock"):
                if not find_image(engine, step.tag):
                    _build(engine, step, _machine(engine, base))
    return steps[-1].tag


def ensure_images(engine: Engine, base: str, settings: ImageSettings, gpu: bool) -> dict[str, str]:
    """The tags of all that a run needs."""
    return {
        "base": base,
        "sandbox": ensure_image(engine, base, "sandbox", settings),
        "runner": ensure_image(engine, base, settings.variant_for(gpu), settings),
    }


def check_runner(engine: Engine, base: str, settings: ImageSettings, gpu: bool) -> None:
    """Raise if the runner's image would not do, or cannot be built, before a wheel is fetched."""
    variant = settings.variant_for(gpu)
    if gpu and variant not in ("cuda12", cuda_variant()):
        raise InputError(f'`images.variant` is "{variant}", which cannot use this GPU. Unset it.')
    if find_image(engine, plan_image(engine, base, variant, settings)[0].tag):
        return
    root = engine.info().get("DockerRootDir", "")
    # An engine in a virtual machine has a disk that cannot be seen from here.
    with suppress(OSError):
        if (free := shutil.disk_usage(root).free / 1e9) < BUILD_GB[variant]:
            raise NoContainers(
                f"The runner's image needs at least {BUILD_GB[variant]} GB to build, and {root} "
                f"has {free:.1f} GB free. Free some (`reams images --prune` removes the kit's old "
                "images), or use `--isolation local`."
            )


def prune_images(engine: Engine, settings: ImageSettings) -> Iterator[str]:
    """Remove the kit's images that `settings` does not lead to, unless a container uses them."""
    base = find_base(engine, settings.base)
    plans = [plan_image(engine, base, kind, settings) for kind in KINDS] if base else []
    current = {step.tag for steps in plans for step in steps}
    # A build that was cut short leaves its wheels behind.
    engine.prune_images({"dangling": True, "label": "reams.stage"})
    # The list has the newest first, so an image goes before those that it is built on.
    for image in engine.images(filters={"reference": "reams-*", "label": "reams.image"}):
        for tag in image["RepoTags"]:
            if tag.startswith("reams-") and tag not in current:
                with suppress(APIError):
                    engine.remove_image(tag)
                    yield tag


def plan_image(engine: Engine, base: str, kind: Kind, settings: ImageSettings) -> list[BuildStep]:
    if kind == "sandbox":
        repository, own, extra = "reams-sandbox", [locks.SANDBOX], settings.sandbox_requirements
    else:
        repository = f"reams-runner-{kind}"
        own, extra = [locks.TORCH[kind], locks.RUNNER], settings.runner_requirements
    machine = _machine(engine, base)
    layers = {lock: read_lock(KIT / lock, machine) for lock in own}
    if extra:
        installed = {name: pin for pins in layers.values() for name, pin in pins.items()}
        if added := _additions(extra, read_lock(extra, machine), installed):
            layers[str(extra)] = added

    # An image's id depends on the engine's store. The digests of its layers do not.
    parent, seed = base, "".join(engine.inspect_image(base)["RootFS"]["Layers"])
    steps = []
    for lock, pins in layers.items():
        files = {
            "Dockerfile": (KIT / "locks" / "Dockerfile").read_bytes(),
            "requirements.txt": "".join(map(str, pins.values())).encode(),
        }
        seed = tag = _tag("reams-libraries", seed, files)
        steps.append(
            BuildStep(tag, {"BASE": base, "PARENT": parent}, files, lock, [*pins.values()])
        )
        parent = tag
    files = {name: path.read_bytes() for name, path in source_files(kind)}
    tag = _tag(repository, seed, files)
    return [*steps, BuildStep(tag, {"PARENT": parent}, files)]


def source_files(kind: Kind) -> Iterator[tuple[str, Path]]:
    """What an image holds of the kit: the same files from a checkout and from a wheel."""
    folders = {"sandbox_image": KIT / "sandbox_image"}
    if kind == "sandbox":
        yield "Dockerfile", KIT / "sandbox_image" / "Dockerfile"
    else:
        yield "Dockerfile", KIT / "Dockerfile"
        folders |= {"data": KIT / "data"} | {name: _package_folder(name) for name in PACKAGES}
    for name, folder in folders.items():
        for path in folder.rglob("*"):
            parts = path.relative_to(folder).parts
            stray = any(part in ("__pycache__", "_kit") or part[0] == "." for part in parts)
            if path.is_file() and not stray:
                yield "/".join([name, *parts]), path


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin, name
    return Path(spec.origin).parent


def _additions(
    path: Path, pins: Mapping[str, LockedPackage], installed: Mapping[str, LockedPackage]
) -> dict[str, LockedPackage]:
    for name in sorted(pins.keys() & installed.keys()):
        theirs, ours = pins[name].requirement, installed[name].requirement
        if theirs.partition("+")[0] != ours.partition("+")[0]:
            raise InputError(
                f"{path} pins {theirs}, and the image has {ours}. A profile can add libraries "
                "but not replace them: lock the file again with the kit's lock as a constraint."
            )
    return {name: pin for name, pin in pins.items() if name not in installed}


def _machine(engine: Engine, base: str) -> str:
    architecture = engine.inspect_image(base)["Architecture"]
    return str(MACHINES.get(architecture, architecture))


def _tag(repository: str, parent: str, files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(parent.encode())
    for name, content in sorted(files.items()):
        digest.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
    return f"{repository}:{digest.hexdigest()[:12]}"


def _build(engine: Engine, step: BuildStep, machine: str) -> None:
    # What a killed build left goes first. Images are built one at a time.
    shutil.rmtree(wheels := cache_dir() / "wheels" / machine, ignore_errors=True)
    wheels.mkdir(parents=True)
    if step.pins:
        fetch_wheels(step.lock, step.pins, machine, wheels)
    say(f"Building {step.tag}" + (f" from {step.lock}. This is done once." if step.lock else "."))
    # The CUDA wheels are too large for a /tmp that is in memory.
    with TemporaryFile(dir=cache_dir()) as context:
        with tarfile.open(fileobj=context, mode="w") as archive:
            for name, content in sorted(step.files.items()):
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            for wheel in wheels.glob("*.whl"):
                archive.add(wheel, wheel.name)
                wheel.unlink()
        context.seek(0)
        events = engine.build(
            fileobj=context,
            custom_context=True,
            tag=step.tag,
            buildargs={**step.arguments, "TAG": step.tag},
            network_mode="none",
            use_config_proxy=False,
            nocache=True,
            rm=True,
            forcerm=True,
            decode=True,
        )
        last = deque(events, maxlen=8)
    if step.lock:
        engine.prune_images({"dangling": True, "label": f"reams.stage={step.tag}"})
    if "error" in last[-1]:
        log = "".join(event.get("stream", "") for event in last)
        raise MachineryError(f"{step.tag} could not be built: {last[-1]['error']}\n{log.strip()}")
