"""What a release's docs showed is still there, but for the breaks that the changelog explains."""

import pytest

from reams.base.files import KIT
from tests.release.surface import NEEDS, listed, todays

REMOVED = ("first_block_only", "blind_fix")
# They are still keys of a profile. In Python each now stands on its method.
MOVED = tuple(
    f"ettings.prompts.{name}" for name in ("self_debug", "direct", "chain_of_thought", "formalize")
)


@pytest.fixture(scope="module")
def today():
    return set(todays())


def test_all_that_a_release_had_is_still_there(today, frozen):
    gone = [line for line in listed(frozen / "surface.txt") - today if NEEDS not in line]
    gone = [line for line in gone if not (line.startswith("python") and line.endswith(MOVED))]
    assert [line for line in gone if not any(name in line for name in REMOVED)] == []
    assert all(name in (KIT / "CHANGELOG.md").read_text("utf-8") for name in REMOVED)


def test_nothing_of_the_release_needs_more_than_it_did(today, frozen):
    released = listed(frozen / "surface.txt")
    subjects = {line.partition(" takes ")[0] for line in released}
    new_needs = [line for line in today - released if NEEDS in line]
    assert [line for line in new_needs if line.partition(NEEDS)[0] in subjects] == []
