"""What passes between a slot and the forker and child that work for it."""

import mmap
import struct

# From the slot, with the pipes for standard output and error: bytes of memory and of one file,
# and seconds of CPU time, for the child's own limits.
CHILD_LIMITS = struct.Struct("qqq")
# From the slot, once it will signal the child no more, so that its number may be given up.
REAP = b"R"

# To the slot: a kind, a number and a time.
EVENT = struct.Struct("cqd")
FORKED = b"F"  # with the child's process id, and the time of the fork
CONFINED = b"C"  # from the child, with the descriptor on which its forks and signals are announced
NOT_PYTHON = b"S"  # from the child, which closes the link before any of the program runs
ENDED = b"X"
REAPED = b"E"  # with the exit code, and the CPU time of all its processes


class Report:
    """Memory shared with the slot, for what the program's process has to say at its end.

    A program can reach it, so it carries only claims that a program could make good anyway:
    that it drew these figures, or that it failed for want of memory.
    """

    ROOM = 32 * 2**20
    FINE, OUT_OF_MEMORY, FIGURES_TOO_LARGE = range(3)

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 8 + self.ROOM)

    def store(self, ending: int, figures: bytes = b"") -> None:
        self._memory[: 8 + len(figures)] = struct.pack("II", ending, len(figures)) + figures

    def take(self) -> tuple[int, bytes]:
        """The ending and the figures. Nothing is left for the next program to find."""
        ending, size = struct.unpack_from("II", self._memory)
        figures = self._memory[8 : 8 + size]
        self._memory.madvise(mmap.MADV_REMOVE)
        return ending, figures

    def close(self) -> None:
        self._memory.close()
