"""Moves the study's cached replies between this folder and a run's: `save RUN` or `restore RUN`."""

import gzip
import json
import sys
from pathlib import Path

from reams.base.files import write_atomically
from reams.problems.sets import load_problems
from reproduce.store.folder import COMPLETIONS
from reproduce.store.quotes import Quotes

HERE = Path(__file__).parent


def main(action: str, run: str) -> None:
    sets = {
        name: load_problems(name) for name in ("mathq", "mathq-varied", "mathq-dev", "math-sample")
    }
    texts = {f"{name}/{e.problem.id}": e.problem.question for name in sets for e in sets[name]}
    # A model can write one of the Codex programs itself.
    codex = {f"codex/{e.problem.id}": (e.published_program or "").strip() for e in sets["mathq"]}
    parts, cache = sorted(HERE.glob("*.jsonl.gz")), Path(run, COMPLETIONS)
    kept = [
        json.loads(line) for p in parts for line in gzip.decompress(p.read_bytes()).splitlines()
    ]
    lines = cache.read_text("utf-8").split("\n")[:-1] if cache.exists() else []
    keys = {entry["key"] for entry in kept}
    new = [entry for entry in map(json.loads, lines) if entry["key"] not in keys]
    if action == "restore":
        entries = Quotes(texts | codex).restore(kept) + new
        write_atomically(cache, "".join(json.dumps(entry) + "\n" for entry in entries))
    # A question that is in none of the sets would be kept in plain text.
    elif new := [e for e in new if any(q in e["completion"]["prompt"] for q in texts.values())]:
        written = "\n".join(entry["completion"]["text"] for entry in new)
        quotes = Quotes(texts | {name: code for name, code in codex.items() if code in written})
        text = "".join(json.dumps(quotes.remove(entry)) + "\n" for entry in new)
        write_atomically(HERE / f"{len(parts):03}.jsonl.gz", gzip.compress(text.encode(), mtime=0))
    print(f"{len(kept)} replies were kept here, and {len(new)} more are in {cache}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
