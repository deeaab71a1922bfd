"""Neither a slow core nor a slot that a busy host starves may be held against a program."""

import os
from types import SimpleNamespace

import pytest

from sandbox_image.limits import processes, scratch, speed, usage
from sandbox_image.wire import ProgramLimits


@pytest.mark.parametrize(
    ("gap", "checks", "held_up", "breach"),
    [(0.02, 60, False, "wall"), (0.02, 60, True, None), (5, 2, False, None), (5, 9, True, "wall")],
    ids=["asleep", "waiting-for-the-slot", "seldom-seen", "past-all-patience"],
)
def test_what_counts_as_sleep(monkeypatch, gap, checks, held_up, breach):
    blocked = processes.Process(7, 1, 7, 1, 0, False, 0, 0.0, 0.0)
    times = iter([gap * n for n in range(1, checks + 1)])
    monkeypatch.setattr(processes, "read", lambda pids: [blocked])
    monkeypatch.setattr(usage, "time", SimpleNamespace(monotonic=lambda: next(times)))
    monkeypatch.setattr(scratch, "size", lambda *_, **__: 0)
    measured = usage.Usage(ProgramLimits(1, 10, 1, 64, 8, 64, 4), [], announced=True)
    measured.start(blocked.pid, 0.0)
    assert [measured.check(held_up) for _ in range(checks)][-1] == breach


def follow(monkeypatch, work, slowdown_at, limits):
    """The breach and the CPU time of a program of `work` seconds on the reference machine."""
    cpu = done = 0.0
    monkeypatch.setattr(
        processes, "read", lambda _: [processes.Process(7, 1, 7, 1, 0, True, 0, cpu, 0.0)]
    )
    monkeypatch.setattr(usage, "time", SimpleNamespace(monotonic=lambda: cpu))
    monkeypatch.setattr(speed, "time_on", lambda core: speed.REFERENCE_SECONDS * slowdown_at(cpu))
    measured = usage.Usage(limits, [], announced=True)
    measured.start(7, 0.0)
    while done < work:
        if breach := measured.check(held_up=False):
            return breach, cpu
        done += 0.02 / slowdown_at(cpu)
        cpu += 0.02
    return measured.check_at_end(cpu), cpu


MACHINES = {
    "reference": lambda cpu: 1,
    "four-times-slower": lambda cpu: 4,
    "nine-times-slower": lambda cpu: 9,
    "crowded-after-a-second": lambda cpu: 1 if cpu < 1 else 4,
    "crowded-at-first": lambda cpu: 4 if cpu < 1 else 1,
}


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize("limit", [2, 10])
@pytest.mark.parametrize(("share", "breach"), [(0.9, None), (1.5, "cpu")])
def test_verdict_is_the_same_on_any_machine(monkeypatch, machine, limit, share, breach):
    limits = ProgramLimits(limit, 10, 3 * limit, 64, 8, 64, 4)
    assert follow(monkeypatch, share * limit, machine, limits)[0] == breach


@pytest.mark.parametrize(
    ("slowdown", "max_slowdown", "cost"),
    [(0.5, 10, 2), (1, 10, 2), (4, 10, 8), (50, 10, 20), (4, 1, 2)],
)
def test_what_a_loop_costs(monkeypatch, slowdown, max_slowdown, cost):
    limits = ProgramLimits(2, max_slowdown, 6, 64, 8, 64, 4)
    ending = follow(monkeypatch, float("inf"), lambda cpu: slowdown, limits)
    assert ending == ("cpu", pytest.approx(cost, abs=0.05))


@pytest.mark.parametrize("core", [min(os.sched_getaffinity(0)), 100_000], ids=["own", "absent"])
def test_a_sample_leaves_the_slot_on_all_its_cores(core):
    allowed = os.sched_getaffinity(0)
    speed.time_on(core)
    assert os.sched_getaffinity(0) == allowed
