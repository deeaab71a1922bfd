"""The preloaded process. It forks the slots, and replaces any that is killed.

worker.py starts it as `python -m sandbox_image.pool LISTENER PLAN`, in a clean environment.
"""

import os
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from sandbox_image import kernel, processes, slot
from sandbox_image.plan import Plan
from sandbox_image.preload import preload


def main(listener: socket.socket, plan: Plan) -> NoReturn:
    supervisor = os.getppid()
    if plan.walls != "bubblewrap":
        kernel.die_with(supervisor, signal.SIGKILL)
    plan.folder.mkdir(parents=True, exist_ok=True)
    preload(plan.folder)
    _forget_host(plan)
    kernel.drop_privileges(keep_reading=plan.walls == "landlock")
    # Without Landlock, only this keeps a program out of its slot's entries in /proc.
    kernel.set_inspectable(plan.walls == "landlock")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if plan.walls == "bubblewrap":
        # The namespaces are one slot's, and all in them dies with this process.
        slot.serve(listener, plan, 0)

    kernel.adopt_orphans()
    slots = {_start_slot(listener, plan, number): number for number in range(plan.slots)}
    while True:
        pid, status = os.wait()
        if pid in slots:
            number = slots.pop(pid)
            processes.end_children(keep=slots)
            if os.waitstatus_to_exitcode(status) > 0:
                os._exit(1)
            slots[_start_slot(listener, plan, number)] = number


def _forget_host(plan: Plan) -> None:
    """Leave programs an import path and an environment that name only what they can read."""
    sys.path[:] = [
        entry for entry in sys.path if any(Path(entry).is_relative_to(r) for r in plan.readable)
    ]
    os.environ.pop("PYTHONPATH", None)
    sys.dont_write_bytecode = True


def _start_slot(listener: socket.socket, plan: Plan, number: int) -> int:
    pool = os.getpid()
    if pid := os.fork():
        return pid
    try:
        # An exception, unlike a kill, lets the slot end its program first.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        kernel.die_with(pool, signal.SIGTERM)
        slot.serve(listener, plan, number)
    except SystemExit:
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), Plan.loads(sys.argv[2]))
