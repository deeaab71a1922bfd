"""What this machine can run. Each check tries the real thing, and builds and downloads nothing."""

import os
import platform
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from reams.base.errors import ReamsError
from reams.base.files import cache_dir
from reams.models import hub, preflight
from reams.models.gpu import find_gpu
from reams.sandbox import Client, local_sandbox
from reproduce.config.job import Job
from reproduce.config.profile import Profile
from reproduce.containers.base import BOOTSTRAPPED, find_base
from reproduce.containers.engine import Engine, find_image, is_podman, open_engine
from reproduce.containers.images import plan_image
from reproduce.containers.sandbox import host_sandbox
from reproduce.containers.trial import try_engine
from reproduce.host.planning.plan import method_facts, models_of

PROBE = "import sympy; print(sympy.sqrt(4))"


@dataclass(frozen=True)
class Finding:
    subject: str
    works: bool
    lines: list[str]

    def __str__(self) -> str:
        head = f"{'ok' if self.works else 'no':<4}{self.subject:<18}"
        return head + textwrap.indent("\n".join(self.lines), " " * len(head)).lstrip()


def machine() -> Finding:
    cache = cache_dir()
    existing = next(folder for folder in (cache, *cache.parents) if folder.exists())
    lines = [
        f"{platform.system()} {platform.release()} on {platform.machine()}, "
        f"Python {platform.python_version()}, {os.cpu_count()} cores, "
        f"{_gigabytes(psutil.virtual_memory().total)} of memory.",
        f"The cache is {cache}, with {_gigabytes(shutil.disk_usage(existing).free)} free.",
    ]
    if not (writable := os.access(existing, os.W_OK)):
        lines.append("It is read-only. To download more, set REAMS_CACHE to another folder.")
    return Finding("machine", writable, lines)


def containers(profile: Profile) -> Finding:
    lines: list[str] = []
    try:
        with open_engine() as engine:
            return Finding("containers", _try_engine(engine, profile, lines), lines)
    except ReamsError as error:
        return Finding("containers", False, [*lines, str(error)])


def local_isolation(profile: Profile) -> Finding:
    try:
        with local_sandbox(profile.sandbox) as sandbox:
            works, line = _try_sandbox(sandbox)
    except ReamsError as error:
        works, line = False, str(error)
    return Finding("local isolation", works, [line])


def gpu() -> Finding:
    if not (found := find_gpu()):
        line = "nvidia-smi finds none. Only `paper-core`, `paper` and `open` need one."
        return Finding("GPU", False, [line])
    lines = [
        f"{found.name}, with {_gigabytes(found.free)} free of {_gigabytes(found.total)}, "
        f"driver {found.driver} and compute capability {found.capability}."
    ]
    if reason := found.too_old():
        return Finding("GPU", False, [*lines, f"{reason}, or serve the models."])
    try:
        with open_engine() as engine, TemporaryDirectory(prefix="reams-") as folder:
            if base := find_base(engine, None):
                try_engine(engine, base, Job(task="reproduce", out=Path(folder), gpu=True))
                lines.append("A container can use it.")
            elif not shutil.which("nvidia-container-runtime-hook"):
                lines.append("Install NVIDIA's container toolkit, or use `--isolation local`.")
    except ReamsError as error:
        lines.append(f"No container can use it. {error}")
    return Finding("GPU", True, lines)


def models(profile: Profile) -> Finding:
    subject = f"profile {profile.name}"
    specs = list(dict.fromkeys(models_of(profile, method_facts(profile).values()).values()))
    if faults := preflight.faults(specs):
        return Finding(subject, False, faults)
    size = sum({spec.name: hub.download_size(spec) for spec in specs}.values())
    rest = f"{_gigabytes(size)} to download" if size else "nothing to download"
    return Finding(subject, True, [f"Its models fit, with {rest}."])


def _try_engine(engine: Engine, profile: Profile, lines: list[str]) -> bool:
    """Adds to `lines` as it goes, so that they stand beside an error."""
    facts = engine.info()
    lines.append(
        f"{'Podman' if is_podman(engine) else 'Docker'} {facts['ServerVersion']} on "
        f"{facts['Architecture']}, with {facts['NCPU']} cores "
        f"and {_gigabytes(facts['MemTotal'])} of memory."
    )
    if not (base := find_base(engine, profile.images.base)):
        lines.append(
            "No image is built yet. The first run pulls the base; where no image registry can be "
            "reached, it needs mmdebstrap."
        )
        return True
    try_engine(engine, base, None)
    lines.append(f"Base: {base}{', which is not the pinned one' if base == BOOTSTRAPPED else ''}.")
    if not find_image(engine, image := plan_image(engine, base, "sandbox", profile.images)[-1].tag):
        lines.append("After `reams images sandbox`, this shows the sandbox's protections.")
        return True
    with host_sandbox(engine, image, profile.sandbox) as sandbox:
        works, line = _try_sandbox(sandbox)
    lines.append(line)
    return works


def _try_sandbox(sandbox: Client) -> tuple[bool, str]:
    [execution] = sandbox.run([PROBE])
    if execution.stdout != "2\n":
        return False, f"A small program failed ({execution.status}): {execution.stderr.strip()}"
    in_force = [name for name, holds in sandbox.protections.items() if holds]
    return True, f"In force: {', '.join(in_force)}. docs/sandbox.md explains each."


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
