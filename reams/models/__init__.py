"""Language models: the protocol, its back ends, and the cache of their replies."""

import os

# torch's threads spin for milliseconds while they wait for each other, so one busy core beside a
# run slows it many times over. OpenMP reads this when torch is first imported.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
