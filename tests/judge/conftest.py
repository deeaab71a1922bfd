import json
from pathlib import Path

import pytest

from reams.judge import Case


@pytest.fixture(scope="session")
def verdict(judge):
    """The verdict on one output."""
    return lambda answer, output, **more: judge.judge([Case(answer, output, **more)])[0].verdict


@pytest.fixture(scope="session")
def labelled():
    """Outputs with the verdict that each should get. All are model-labelled."""
    files = [
        Path(__file__).with_name(name)
        for name in ("cases.jsonl", "styles.jsonl", "independent.jsonl")
    ]
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]
