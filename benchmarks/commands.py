"""The CPU time of every `reams` command, on a small and a large input.

    python -m benchmarks.commands [COMMAND...]

A time covers the command's own processes, the sandbox's among them, and not the mock server or the
Docker engine. Commands that read a run need `reproduce` before them.
"""

import argparse
import json
import resource
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mock_server import Mock, started

SIZES = (9, 1000)
LOCAL = "--isolation local"
RUN = f"reproduce --profile mock.toml --problems sums.jsonl {LOCAL}"
ONE_STEP = "--set rl.warm.steps=1 --set rl.ppo.steps=1"
FEW_PROGRAMS = """--set 'experiments=[{set="mathq", limit=9, methods=["codex-replay"]}]'"""

# One line for both sizes, or a line for each.
COMMANDS: dict[str, str | tuple[str, ...]] = {
    "reproduce": f"{RUN} --out run",
    "resume": "resume run",
    "merge": "merge part-1 part-2 --out merged",
    "regrade": f"regrade run --out regraded {LOCAL}",
    "report": "report run",
    "review": "review run",
    "compare": "compare run run",
    "export": "export run {folder}/kept",
    "verify": f"verify kept {LOCAL}",
    "problems": "problems sums.jsonl",
    "judge": "judge sums.jsonl",
    "execute": f"execute sums.jsonl {LOCAL}",
    "solve": (f"solve 'What is 5 plus 7?' --profile mock.toml {LOCAL}",),
    "replay": (f"replay {FEW_PROGRAMS} {LOCAL}", f"replay {LOCAL}"),
    "train": tuple(f"train --profile smoke {steps} {LOCAL}" for steps in (ONE_STEP, "")),
    "doctor": ("doctor --profile smoke", "doctor"),
    "fetch": ("fetch --profile smoke", "fetch --profile quick"),
    "images": ("images sandbox", "images sandbox cpu"),
    "bundle": ("bundle --profile replay", "bundle --profile smoke"),
}


def write_inputs(folder: Path, count: int, port: int) -> None:
    folder.mkdir()
    with (folder / "sums.jsonl").open("w") as file:
        for n in range(count):
            line = {"question": f"What is {n} plus 7?", "answer": str(n + 7)}
            line |= {"code": f"print({n} + 7)", "output": f"The sum is {n + 7}."}
            print(json.dumps(line), file=file)
    model = f'{{name = "mock-model", server = "http://127.0.0.1:{port}/v1"}}'
    (folder / "mock.toml").write_text(
        f"models = {{code = {model}, reason = {model}}}\n"
        'experiments = [{set = "starter", methods = ["zero-shot", "reams"]}]\n'
    )


def cpu_seconds(line: str, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    arguments = shlex.split(line.replace("{folder}", shlex.quote(str(folder))))
    command = [sys.executable, "-m", "reproduce", *arguments]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if ended.returncode:
        sys.exit(f"reams {line} failed:\n{ended.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def timed(name: str, line: str, folder: Path) -> str:
    if name == "merge":
        for shard in (1, 2):
            cpu_seconds(f"{RUN} --shard {shard}/2 --out part-{shard}", folder)
    return f"{cpu_seconds(line, folder):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="COMMAND")
    names = parser.parse_args().names or COMMANDS
    print("| command | small | large |\n| --- | --- | --- |")
    with TemporaryDirectory() as scratch, started(Mock()) as port:
        folders = [Path(scratch, str(count)) for count in SIZES]
        for folder, count in zip(folders, SIZES, strict=True):
            write_inputs(folder, count, port)
        for name in names:
            lines = (own, own) if isinstance(own := COMMANDS[name], str) else own
            times = (timed(name, *pair) for pair in zip(lines, folders, strict=False))
            print(f"| `{name}` | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
