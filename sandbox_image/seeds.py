"""Makes a program's randomness the same on every run."""

import os
import random
from typing import Any

SEED = 0

# Stands in for the operating system's entropy: two unseeded generators differ, but repeatably.
_entropy = random.Random(SEED)


def replace_entropy() -> None:
    """Call before SymPy is imported: its dummy symbols are numbered from a random start."""
    from numpy.random import bit_generator

    original = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        original(self, _entropy.getrandbits(128) if a is None else a, version)

    setattr(random.Random, "seed", seed)  # noqa: B010
    vars(random)["seed"] = vars(random)["_inst"].seed
    vars(bit_generator)["randbits"] = _entropy.getrandbits


def seed_libraries() -> None:
    """Call once, after the warm-up. Every fork inherits these states."""
    import numpy
    import sympy.core.random

    _entropy.seed(SEED + 1)
    numpy.random.seed(SEED)
    sympy.core.random.seed(SEED)


def seed_program() -> None:
    """Python reseeds `random` from the system at every fork, this one and the program's own."""

    def branch() -> None:
        _entropy.seed(_entropy.getrandbits(128))
        random.seed()

    random.seed(SEED)
    os.register_at_fork(after_in_child=branch, after_in_parent=_entropy.random)
