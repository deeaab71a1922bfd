import io

from rich.console import Console

from reams.base import progress


def test_the_time_left_leaves_out_the_wait_for_the_first_item(monkeypatch):
    log, now = io.StringIO(), 0
    console = Console(file=log, force_terminal=False, get_time=lambda: now)
    monkeypatch.setattr(progress, "console", console)
    with progress.progress("step", 10) as advance:
        # Ten minutes for the first item, then 32 seconds for each.
        for done in range(10):
            now = 600 + 32 * done
            advance(1)
    lines = log.getvalue().splitlines()
    assert lines[5] == "step: 6/10, 0:02:08 left"
    assert lines[-1] == "step: 10/10, 0:14:48 in all"
