"""Labels the outputs of `cpu-3b` without sight of their methods or verdicts. See README.md."""

import hashlib
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

LABELS = Path(__file__).with_name("labels.jsonl")
Line = dict[str, Any]


def show(folder: Path) -> None:
    problems = {(p["set"], p["id"]): p for p in _lines(*folder.glob("*/problems.jsonl"))}
    shown = None
    for digest, record in _unread(folder).items():
        if (problem := problems[record["set"], record["problem"]]) is not shown:
            print(f"\n## {problem['id']} {problem['question']}\n{json.dumps(problem['answer'])}")
            shown = problem
        images = [value for f in record["figures"] for name, value in f.items() if name != "data"]
        print(f"[{digest}] {record['output'].strip()!r}", *images)


def label(folder: Path, wrong: str, estimates: str = "", arguable: str = "") -> None:
    """Each argument lists digests. Every other output that `show` printed is labelled right."""
    unread = _unread(folder)
    labels = dict.fromkeys(wrong.split(), "wrong") | dict.fromkeys(estimates.split(), "estimate")
    if unknown := {*labels, *arguable.split()} - unread.keys():
        sys.exit(f"These are not among the unread outputs: {sorted(unknown)}")
    with LABELS.open("a") as file:
        for digest, record in unread.items():
            line = {"set": record["set"], "problem": record["problem"], "digest": digest}
            line |= {"label": labels.get(digest, "right"), "first_verdict": record["verdict"]}
            print(json.dumps(line | ({"arguable": True} if digest in arguable else {})), file=file)


def count(folder: Path) -> None:
    labels = {line["digest"]: line for line in _lines(LABELS)}
    counts: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for digest, record in _finished(folder):
        is_own = record["attempt"] > 0 or record["method"] in ("zero-shot", "chain-of-thought")
        if is_own and (line := labels.get(digest)):
            counts[record["set"], record["method"]][line["label"], line["first_verdict"]] += 1
    for method, own in counts.items():
        print(*method, dict(sorted(own.items())))


def _unread(folder: Path) -> dict[str, Line]:
    read = {line["digest"] for line in _lines(LABELS)}
    return {digest: record for digest, record in _finished(folder) if digest not in read}


def _finished(folder: Path) -> list[tuple[str, Line]]:
    records = _lines(*folder.glob("*/records.jsonl"))
    found = [(_digest(record), record) for record in records if record["status"] in ("ok", None)]
    return sorted(found, key=lambda pair: (pair[1]["set"], pair[1]["problem"], pair[0]))


def _digest(record: Line) -> str:
    named = [record["set"], record["problem"], record["program"] or record["output"]]
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:8]


def _lines(*paths: Path) -> list[Line]:
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


if __name__ == "__main__":
    commands: dict[str, Any] = {"show": show, "label": label, "count": count}
    commands[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
