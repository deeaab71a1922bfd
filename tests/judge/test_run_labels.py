"""The labels of the study's outputs, against its records and the figures that reports quote."""

import gzip
import json

from reams.base.files import KIT
from reproduce.report.topics.grading import measurements

RUN = KIT / "results" / "study"
LABELS = [json.loads(line) for line in (RUN / "labels.jsonl").read_bytes().splitlines()]


def place(line):
    return tuple(line[field] for field in ("set", "problem", "method", "seed", "attempt"))


def test_reports_quote_the_errors_as_first_measured():
    [quoted] = (each for each in measurements() if "study" in each.outputs)
    right, wrong = (
        [line["first_verdict"] == "correct" for line in LABELS if line["label"] == label]
        for label in ("right", "wrong")
    )
    assert (sum(right), len(right)) == (quoted.right_accepted, quoted.right)
    assert (sum(wrong), len(wrong)) == (quoted.wrong_accepted, quoted.wrong)


def test_no_verdict_that_agreed_with_its_label_has_changed():
    lines = gzip.decompress((RUN / "records.jsonl.gz").read_bytes()).splitlines()
    verdicts = {place(record): record["verdict"] for record in map(json.loads, lines)}
    # A try that the method no longer needs has no record.
    kept = [line for line in LABELS if place(line) in verdicts]
    assert len(kept) > 140
    for line in kept:
        if (verdict := verdicts[place(line)]) != line["first_verdict"]:
            assert (verdict == "correct") == (line["label"] == "right"), line
