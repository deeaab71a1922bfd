"""Forks and ends the processes of one keeper's sessions. Like a slot's forker, it sees no code."""

import os
import socket
import struct
from typing import NoReturn

from sandbox_image import link
from sandbox_image.confine.plan import ConfinementPlan
from sandbox_image.forker import Confinement
from sandbox_image.limits import processes
from sandbox_image.sessions import cells

# Alone, it asks for that session's end. It is also the reply to every request. A request for a new
# session has the child's limits and the session's name, with two pipes, a channel and a ruleset.
PID = struct.Struct("q")
_CHANNEL = 3


def fork_sessions(plan: ConfinementPlan, keeper: socket.socket) -> NoReturn:
    confinement = Confinement(plan)
    while True:
        request, descriptors, _, _ = socket.recv_fds(keeper, 256, 4)
        if not descriptors:
            # Only now is it reaped, so its number never names another process to the keeper.
            [pid] = PID.unpack(request)
            processes.end_program(pid)
        elif pid := os.fork():
            os.setpgid(pid, pid)
        else:
            try:
                _become_session(plan, confinement, request, descriptors)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        keeper.send(PID.pack(pid))


def _become_session(
    plan: ConfinementPlan, confinement: Confinement, request: bytes, descriptors: list[int]
) -> NoReturn:
    limits, name = request[: link.CHILD_LIMITS.size], request[link.CHILD_LIMITS.size :].decode()
    *pipes, channel, ruleset = descriptors
    confinement.move_to(plan.scratch(name), ruleset)
    confinement.enter(limits, pipes)
    with socket.socket(fileno=channel) as keeper:
        socket.send_fds(keeper, [link.CONFINED], confinement.filter.install())
        os.dup2(channel, _CHANNEL, inheritable=False)
    os.closerange(_CHANNEL + 1, confinement.descriptors)
    cells.serve(_CHANNEL, plan.program(name))
