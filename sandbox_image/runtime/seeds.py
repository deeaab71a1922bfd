"""Makes a program's randomness the same on every run."""

import os
import random
from typing import Any

SEED = 0
_ENTROPY_SEED = 1

# Stands in for the operating system's entropy: two unseeded generators differ, but repeatably.
_entropy = random.Random(_ENTROPY_SEED)


def seed_python() -> None:
    """Call before SymPy is imported: its dummy symbols are numbered from a random start."""
    original = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        original(self, _entropy.getrandbits(128) if a is None else a, version)

    setattr(random.Random, "seed", seed)  # noqa: B010
    vars(random)["seed"] = vars(random)["_inst"].seed


def seed_libraries() -> None:
    """Call once, after the warm-up. Every fork inherits these states."""
    import numpy
    import sympy.core.random

    vars(numpy.random.bit_generator)["randbits"] = _entropy.getrandbits
    numpy.random.seed(SEED)
    sympy.core.random.seed(SEED)
    _entropy.seed(_ENTROPY_SEED)


def seed_program() -> None:
    """Python reseeds `random` from the system at every fork, this one and the program's own."""

    def branch() -> None:
        _entropy.seed(_entropy.getrandbits(128))
        random.seed()

    random.seed(SEED)
    os.register_at_fork(after_in_child=branch, after_in_parent=_entropy.random)
