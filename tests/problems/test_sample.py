from collections import Counter

import pytest

from reams.base.errors import InputError
from reams.problem import CATEGORIES, Entry, Problem
from reams.problems.sample import sample
from reams.problems.sets import load_problems


def ids(entries):
    return {entry.problem.id for entry in entries}


@pytest.mark.parametrize("name", ["starter", "commonsense"])
def test_smaller_samples_nest_in_larger(name):
    entries = load_problems(name)
    previous = set()
    for limit in range(3, len(entries) + 2):
        chosen = ids(sample(entries, limit, seed=5))
        assert previous <= chosen
        assert limit - 3 <= len(chosen) <= limit
        previous = chosen
    assert previous == ids(entries)


def test_each_category_comes_once_before_any_comes_twice():
    chosen = sample(load_problems("starter"), 13, seed=0)
    assert sorted(entry.problem.category for entry in chosen) == sorted(CATEGORIES)


def test_categories_are_drawn_in_proportion():
    entries = [Entry(Problem(str(n), "q", "a" if n < 75 else "b"), "1") for n in range(100)]
    counts = Counter(entry.problem.category for entry in sample(entries, 20, seed=1))
    assert counts == {"a": 15, "b": 5}


@pytest.mark.parametrize("limit", [1, 7, 20])
def test_groups_stay_whole(limit):
    entries = load_problems("commonsense")
    chosen = sample(entries, limit, seed=2)
    groups = {entry.tags["group"] for entry in chosen}
    assert chosen
    assert chosen == [entry for entry in entries if entry.tags["group"] in groups]


def test_the_seed_decides_and_the_order_of_the_file_does_not():
    entries = load_problems("starter")
    assert ids(sample(entries, 20, 0)) == ids(sample(entries[::-1], 20, 0))
    assert ids(sample(entries, 20, 0)) != ids(sample(entries, 20, 1))


def test_an_empty_sample_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        sample(load_problems("starter"), 0, 0)
