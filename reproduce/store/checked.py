"""checked.json: what the default run did, for the box on the first page of its report."""

from pathlib import Path

from reproduce.store.folder import parsed
from reproduce.store.records import Stored

CHECKED = "checked.json"


class Checked(Stored):
    where: str
    """The day, the processor and the isolation."""
    generated: str
    recomputed: str
    audited: str
    trusted: str
    faults: tuple[str, ...] = ()
    """Each disagreement with the stored study."""


def read_checked(folder: Path) -> Checked | None:
    path = folder / CHECKED
    return parsed(path.read_bytes(), Checked, path) if path.is_file() else None
