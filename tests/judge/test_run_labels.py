"""The labels of the `cpu-3b` reference, against its records and the judge's page."""

import gzip
import json
from itertools import groupby

from reams.base.files import KIT

RUN = KIT / "results" / "cpu-3b"
LABELS = [json.loads(line) for line in (RUN / "labels.jsonl").read_bytes().splitlines()]


def place(line):
    return tuple(line[field] for field in ("set", "problem", "method", "seed", "attempt"))


def accepted(labels):
    right, wrong = (
        [line["first_verdict"] == "correct" for line in labels if line["label"] == label]
        for label in ("right", "wrong")
    )
    return f"| {right.count(True)}/{len(right)} | {wrong.count(True)}/{len(wrong)} |"


def test_the_page_gives_the_errors_of_each_method():
    rows = (KIT / "docs" / "judge.md").read_text("utf-8").splitlines()
    in_order = sorted(LABELS, key=lambda line: line["method"])
    for method, own in groupby(in_order, lambda line: line["method"]):
        [row] = [row for row in rows if row.startswith(f"| `{method}`")]
        assert row.endswith(accepted(list(own)))
    distinct = {line["output"]: line for line in LABELS}.values()
    assert f"| all distinct outputs {accepted(distinct)}" in rows


def test_no_verdict_that_agreed_with_its_label_has_changed():
    lines = gzip.decompress((RUN / "records.jsonl.gz").read_bytes()).splitlines()
    verdicts = {place(record): record["verdict"] for record in map(json.loads, lines)}
    for line in LABELS:
        if (verdict := verdicts[place(line)]) != line["first_verdict"]:
            assert (verdict == "correct") == (line["label"] == "right"), line
