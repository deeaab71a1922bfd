"""What one program costs in the sandbox, beside a `docker run` each and a bare fork.

    python -m benchmarks.sandbox [--rounds 10] [--no-docker]

Every way runs one program at a time. They take turns, so that a slow spell hits all alike.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from reams.base.files import KIT
from reams.sandbox import Client, Limits
from reproduce.containers.base import obtain_base
from reproduce.containers.engine import open_engine
from reproduce.containers.images import ensure_image
from reproduce.host.launch import DEFAULT_IMAGES, open_sandbox
from sandbox_image.worker import ENVIRONMENT

PROGRAM = """\
import sympy as sp
x = sp.symbols("x")
print(sp.diff(x**3 * sp.sin(x), x).subs(x, 2))
"""
OUTPUT = "8*cos(2) + 12*sin(2)\n"
TINY = "print(3*4)"

# The worker's own preload, then for each line of input a fork with no confinement and no limit.
BARE_FORK = f"""
import os, pathlib, sys
from sandbox_image.runtime import preload
preload.load_basics()
preload.load_libraries(pathlib.Path("/tmp"))
while os.read(0, 1):
    if not os.fork():
        exec({PROGRAM!r}, {{}})
        sys.stdout.flush()
        os._exit(0)
    os.wait()
    os.write(1, b"done\\n")
"""

LEAST_SPEEDUP, MOST_OVERHEAD = 20, 1.5
DOCKER_RUN = ["docker", "run", "--rm", "--network=none"]

Way = Callable[[], str]


@contextmanager
def bare_fork(python: list[str], environment: dict[str, str] | None = None) -> Iterator[Way]:
    pipe = subprocess.PIPE
    command = [*python, "-c", BARE_FORK]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as forker:

        def run() -> str:
            assert forker.stdin and forker.stdout
            print(file=forker.stdin, flush=True)
            output: str = forker.stdout.readline()
            forker.stdout.readline()
            return output

        yield run


def fresh(python: list[str]) -> Way:
    return lambda: subprocess.check_output([*python, "-c", PROGRAM], text=True)


def confined(sandbox: Client) -> Way:
    return lambda: sandbox.run([PROGRAM])[0].stdout


def median_ms(ways: dict[str, tuple[Way, int]], rounds: int) -> dict[str, float]:
    """Each way runs its given number of times in a round. The first round only warms up."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for turn in range(rounds + 1):
        for name, (way, repeats) in ways.items():
            for _ in range(repeats):
                start = time.perf_counter()
                if (output := way()) != OUTPUT:
                    sys.exit(f"{name} printed {output!r}.")
                if turn:
                    times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(taken) for name, taken in times.items()}


def per_second(sandbox: Client, program: str, count: int) -> float:
    start = time.perf_counter()
    if any(execution.status != "ok" for execution in sandbox.run([program] * count)):
        sys.exit(f"{program!r} failed.")
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--no-docker", action="store_true")
    options = parser.parse_args()

    with ExitStack() as stack:
        enter = stack.enter_context
        sandboxes = {"local": enter(open_sandbox("local", Limits()))}
        environment = ENVIRONMENT | {"PYTHONPATH": str(KIT)}
        ways = {
            "new Python process": (fresh([sys.executable]), 1),
            "bare fork, local": (enter(bare_fork([sys.executable], environment)), 20),
            "sandbox, local": (confined(sandboxes["local"]), 20),
        }
        if not options.no_docker:
            sandboxes["docker"] = enter(open_sandbox("docker", Limits()))
            engine = enter(open_engine())
            base = obtain_base(engine, DEFAULT_IMAGES.base)
            python = [ensure_image(engine, base, "sandbox", DEFAULT_IMAGES), "python"]
            variables = [f"--env={n}={value}" for n, value in ENVIRONMENT.items() if n != "PATH"]
            ways |= {
                "docker run": (fresh([*DOCKER_RUN, *python]), 1),
                "bare fork, docker": (
                    enter(bare_fork([*DOCKER_RUN, "--interactive", *variables, *python])),
                    20,
                ),
                "sandbox, docker": (confined(sandboxes["docker"]), 20),
            }

        ms = median_ms(ways, options.rounds)
        print("| one small SymPy program | median ms |\n| --- | --- |")
        for name, taken in ms.items():
            print(f"| {name} | {taken:.1f} |")
        for name, sandbox in sandboxes.items():
            own = ms[f"sandbox, {name}"]
            print(f"\n{name}:")
            print(f"  {own / ms[f'bare fork, {name}']:.2f} times a bare fork", end=" ")
            print(f"(target: at most {MOST_OVERHEAD})")
            if "docker run" in ms:
                print(f"  {ms['docker run'] / own:.1f} times faster than docker run", end=" ")
                print(f"(target: at least {LEAST_SPEEDUP})")
            for label, program, count in (("that program", PROGRAM, 20), (TINY, TINY, 100)):
                rate = per_second(sandbox, program, count * options.rounds)
                print(f"  {rate:.0f} a second of {label}, in a batch on {sandbox.slots} slots")


if __name__ == "__main__":
    main()
