"""What is public can only grow."""

import pytest

from reproduce.config.registry import ADDED_LATER, BUILT_IN
from tests.release.surface import ADDED, NEEDS, RELEASED, listed, todays


@pytest.fixture(scope="module")
def today():
    return set(todays())


def test_all_that_is_listed_is_still_there(today):
    promised = {line for line in listed(RELEASED) | listed(ADDED) if NEEDS not in line}
    assert sorted(promised - today) == []


def test_nothing_of_the_release_needs_more_than_it_did(today, frozen):
    released = listed(frozen / "surface.txt")
    subjects = {line.partition(" takes ")[0] for line in released}
    new_needs = [line for line in today - released if NEEDS in line]
    assert [line for line in new_needs if line.partition(NEEDS)[0] in subjects] == []


def test_all_that_is_public_is_listed(today):
    unlisted = sorted(today - listed(RELEASED) - listed(ADDED))
    assert not unlisted, "If these are meant to be public, run python -m tests.release.surface"


def test_a_users_method_may_keep_a_name_that_the_kit_took_later():
    later = {name for name in BUILT_IN if f"method named {name}" not in listed(RELEASED)}
    assert later == ADDED_LATER
