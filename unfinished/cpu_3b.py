"""Carries the replies of the `cpu-3b` run from one machine to the next. See README.md."""

import gzip
import json
import multiprocessing
import signal
import sys
from pathlib import Path
from typing import Any

from reams.files import write_atomically
from reams.problems.sets import load_problems
from reproduce.store.folder import COMPLETIONS
from reproduce.store.quotes import Quotes

SAVED = Path(__file__).with_name(f"{COMPLETIONS}.gz")
SHARDS = 2


def save(folder: Path) -> None:
    lines = {line["key"]: line for line in _saved()}
    new = [
        line
        for path in folder.glob(f"*/{COMPLETIONS}")
        for text in path.read_bytes().splitlines(keepends=True)
        if text.endswith(b"\n") and (line := json.loads(text))["key"] not in lines
    ]
    written = _text(new)  # Prompts too: a few-shot prompt shows earlier replies.
    echoed = {n: code for n, code in _published().items() if json.dumps(code)[1:-1] in written}
    quotes = Quotes(_questions() | echoed)
    lines |= {line["key"]: quotes.remove(line) for line in new}
    write_atomically(SAVED, gzip.compress(_text(list(lines.values())).encode(), mtime=0))
    print(f"{len(lines)} replies are saved.")


def restore(*shards: Path) -> None:
    text = _text(Quotes(_questions() | _published()).restore(_saved()))
    for shard in shards:
        shard.mkdir(parents=True)
        write_atomically(shard / COMPLETIONS, text)


def run(folder: Path) -> None:
    """The shards are forked once the weights are loaded, so that they share those 7 GB."""
    import torch

    from reams.models.hub import fetch_model
    from reams.models.local import LocalModel
    from reproduce.config.profile import load_profile
    from reproduce.host import session

    torch.set_num_threads(1)
    profile = load_profile("cpu-3b")
    shards = {index: folder / f"{index}-of-{SHARDS}" for index in range(1, SHARDS + 1)}
    restore(*shards.values())
    spec = profile.models["code"]
    engine = LocalModel(spec, fetch_model(spec)).engine()
    LocalModel.engine = lambda self: engine
    # No reply is begun after this signal while another is in progress.
    signal.signal(signal.SIGUSR1, lambda *_: setattr(engine, "batch", 1))
    for index, out in shards.items():
        arguments = (profile, out, "local", (index, SHARDS))
        multiprocessing.get_context("fork").Process(
            target=session.reproduce, args=arguments
        ).start()


def _saved() -> list[dict[str, Any]]:
    content = gzip.decompress(SAVED.read_bytes()) if SAVED.exists() else b""
    return [json.loads(line) for line in content.splitlines()]


def _questions() -> dict[str, str]:
    return {
        f"{name}/{entry.problem.id}": entry.problem.question
        for name in ("mathq", "mathq-varied")
        for entry in load_problems(name)
    }


def _published() -> dict[str, str]:
    return {f"codex/{e.problem.id}": e.published_program.strip() for e in load_problems("mathq")}


def _text(lines: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


if __name__ == "__main__":
    {"run": run, "save": save, "restore": restore}[sys.argv[1]](*map(Path, sys.argv[2:]))
