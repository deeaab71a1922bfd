"""Writes the locks from pyproject.toml. Arguments go to uv, such as `--upgrade`.

One resolution covers every platform. It is then split, so that the libraries that the runner,
the sandbox and a developer's environment share have one version.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from reproduce.containers import locks
from reproduce.containers.locks import LockedPackage, parse_lock

CUDA_BUILD = re.compile(r"(torch|triton|nvidia-.*|cuda-.*)==")
# The last that PyPI has for CUDA 12.
CUDA_12_TORCH = "torch==2.10.0"
UV = [
    *(sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs"),
    *("--universal", "--python-version=3.11", "--generate-hashes"),
]


def resolve(*arguments: str, preferred: str = "", torch: str = "") -> list[LockedPackage]:
    with TemporaryDirectory() as folder:
        output, overrides = Path(folder, "output.txt"), Path(folder, "overrides.txt")
        output.write_text(preferred)
        # TRL asks for NumPy 1 on Windows, where it is not installed.
        overrides.write_text(f"numpy>=2\n{torch}")
        options = ["--overrides", str(overrides), "--output-file", str(output)]
        subprocess.run([*UV, *options, *arguments], check=True)
        return parse_lock(output.read_text())


def write(lock: str, purpose: str, pins: list[LockedPackage]) -> None:
    header = f"# {purpose}\n# Written by `nox -s lock`.\n"
    Path(lock).write_text(header + "".join(map(str, pins)))


def name(pin: LockedPackage) -> str:
    return pin.requirement.partition("==")[0]


def main() -> None:
    present = [Path(lock) for lock in (locks.TORCH["cuda"], locks.RUNNER, locks.DEVELOPMENT)]
    kit = ("pyproject.toml", "--all-extras")
    groups = ("--group=dev", "--group=sandbox")
    before = "".join(lock.read_text() for lock in present)
    everything = resolve(*kit, *groups, *sys.argv[1:], preferred=before)
    chosen = "".join(map(str, everything))
    needed = {name(pin) for pin in resolve(*kit, preferred=chosen)}
    cuda = [pin for pin in everything if CUDA_BUILD.match(pin.requirement)]

    write(locks.TORCH["cuda"], "PyPI's torch, which on Linux brings the CUDA libraries.", cuda)
    runner = [pin for pin in everything if name(pin) in needed and pin not in cuda]
    write(locks.RUNNER, "The kit's libraries, less torch.", runner)
    tools = [pin for pin in everything if name(pin) not in needed]
    write(locks.DEVELOPMENT, "What tests, checks and builds the kit.", tools)
    write(locks.SANDBOX, "What programs may import.", resolve("--group=sandbox", preferred=chosen))

    earlier = chosen + Path(locks.TORCH["cuda12"]).read_text()
    older = resolve(*kit, preferred=earlier, torch=CUDA_12_TORCH)
    cuda_12 = [pin for pin in older if CUDA_BUILD.match(pin.requirement)]
    write(locks.TORCH["cuda12"], "PyPI's torch for CUDA 12, which older drivers can run.", cuda_12)

    # Only a new version of torch needs PyTorch's own index.
    cpu = next(pin.requirement for pin in cuda if name(pin) == "torch") + "+cpu"
    if cpu not in Path(locks.TORCH["cpu"]).read_text():
        with TemporaryDirectory() as folder:
            (wanted := Path(folder, "torch.in")).write_text(cpu)
            pins = resolve(str(wanted), "--no-deps", f"--default-index={locks.TORCH_CPU_INDEX}")
        write(locks.TORCH["cpu"], "torch for Linux, without CUDA.", pins)


if __name__ == "__main__":
    main()
