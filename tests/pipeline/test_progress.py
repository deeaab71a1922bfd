from types import SimpleNamespace

from reams.base import progress


def test_the_time_left_leaves_out_the_wait_for_the_first_item(monkeypatch):
    lines = []
    # Ten minutes for the first item, then 30 seconds for each.
    clock = iter([0, *range(600, 900, 30)])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr(progress, "console", SimpleNamespace(is_terminal=False, print=lines.append))
    with progress.progress("step", 10) as advance:
        for _ in range(10):
            advance(1)
    assert lines[0] == "step: 1/10"
    assert lines[5] == "step: 6/10, about 0:02:00 left"
    assert lines[-1] == "step: 10/10 in 0:14:30"
