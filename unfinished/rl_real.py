"""Carries the shards of the `rl-real` run from one machine to the next. See README.md."""

import sys
from pathlib import Path

from reproduce.reference import archive
from reproduce.store.folder import MANIFEST, load_run

SAVED = Path(__file__).parent


def save(shard: Path) -> None:
    archive.pack(load_run(shard), SAVED / shard.name)


def restore(runs: Path) -> None:
    for manifest in SAVED.glob(f"rl-real-*/{MANIFEST}"):
        archive.restore(manifest.parent, runs / manifest.parent.name)


if __name__ == "__main__":
    {"save": save, "restore": restore}[sys.argv[1]](Path(sys.argv[2]))
