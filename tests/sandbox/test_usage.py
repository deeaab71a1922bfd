"""A slot that a busy host starves must not mistake its own delay for a program's sleep."""

from types import SimpleNamespace

import pytest

from sandbox_image.limits import processes, scratch, usage
from sandbox_image.wire import Limits


@pytest.mark.parametrize(
    ("gap", "checks", "held_up", "breach"),
    [(0.02, 60, False, "wall"), (0.02, 60, True, None), (5, 2, False, None), (5, 9, True, "wall")],
    ids=["asleep", "waiting-for-the-slot", "seldom-seen", "past-all-patience"],
)
def test_what_counts_as_sleep(monkeypatch, gap, checks, held_up, breach):
    blocked = processes.Process(7, 1, 7, 1, 0, False, 0.0, 0.0)
    times = iter([gap * n for n in range(1, checks + 1)])
    monkeypatch.setattr(processes, "read", lambda pids: [blocked])
    monkeypatch.setattr(usage, "time", SimpleNamespace(monotonic=lambda: next(times)))
    monkeypatch.setattr(scratch, "size", lambda *_, **__: 0)
    measured = usage.Usage(Limits(1, 1, 64, 8, 64, 4), [], announced=True)
    measured.start(blocked.pid, 0.0)
    assert [measured.check(held_up) for _ in range(checks)][-1] == breach
