"""A stored profile means what it meant, and stored things keep their identities."""

import json
from fnmatch import fnmatch

import pytest

from reams.base.changes import differences
from reams.models.load import open_model
from reams.problems.published.sources import fetch_source
from reproduce.config.built_in import BUILT_IN
from reproduce.config.profile import drop_retired, load_profile, with_paths
from reproduce.host.planning.plan import make_plan
from reproduce.store.folder import read_manifest
from reproduce.store.migrations import (
    FORMAT_1_SETTINGS,
    FORMAT_2_SETTINGS,
    migrated,
)
from reproduce.store.resume import fixed_settings
from rl_codet5.data.corpus import load_corpus
from tests.release import asking, surface


def keys_in(lines):
    keys = (line.split()[1] for line in lines if line.startswith("key profile."))
    return {key.removeprefix("profile.") for key in keys}


def test_every_key_that_format_1_lacks_has_the_value_that_it_had_then():
    today, released = keys_in(surface.todays()), keys_in(surface.listed(surface.RELEASED))
    leaves = {key for key in today if not any(other.startswith(f"{key}.") for other in today)}
    # A prompt that changes what a stored run asks fails the test of its requests, below.
    leaves = {key for key in leaves if not key.startswith("settings.prompts.")}
    rows = FORMAT_1_SETTINGS | FORMAT_2_SETTINGS
    without_a_row = [
        key for key in leaves - released if not any(f"{key}.".startswith(f"{row}.") for row in rows)
    ]
    assert sorted(without_a_row) == []
    assert rows.keys() <= today


def test_a_row_reaches_every_table_of_a_list(monkeypatch, facts):
    stored = facts["every-key.toml"] | {"experiments": [{"set": "a"}, {"set": "b", "limit": 1}]}
    monkeypatch.setitem(FORMAT_1_SETTINGS, "experiments.*.limit", 7)
    assert [each["limit"] for each in migrated(stored, 1)["experiments"]] == [7, 1]


@pytest.mark.parametrize("format", [1, 2])
def test_a_stored_run_in_8_bits_on_a_cpu_stays_with_bitsandbytes(format):
    devices = {"code": "cpu", "reason": "cuda"}
    models = {r: {"precision": "int8", "device": on, "engine": "auto"} for r, on in devices.items()}
    now = migrated({"models": models}, format)["models"]
    assert (now["code"]["engine"], now["reason"]["engine"]) == ("generate", "auto")


def test_a_profile_with_every_key_is_read_as_it_was(frozen, facts):
    project = frozen.resolve() / "project"
    now = load_profile(str(project / "every-key.toml")).model_dump(mode="json")
    now = with_paths(now, lambda path, _: path.replace(str(project), "/tmp/project"))
    then = facts["every-key.toml"]
    # These two come from the bundled profile that it extends, which may change.
    del then["models"]["embed"], then["models"]["codet5"]
    drop_retired(then)
    assert [change for change in differences(then, now) if " was unset " not in change] == []


@pytest.mark.parametrize(("profile", "run"), [("methods", "stopped"), ("training", "ppo-stopped")])
def test_every_default_that_has_changed_has_its_row(frozen, profile, run):
    stored = read_manifest(frozen / "project/runs" / run).profile
    today = load_profile(str(frozen / f"project/{profile}.toml"))
    changed = differences(fixed_settings(stored), fixed_settings(today))
    rows = [*FORMAT_1_SETTINGS, *FORMAT_2_SETTINGS, "settings.prompts.program"]
    assert [c for c in changed if not any(fnmatch(c.split()[0], row) for row in rows)] == []


@pytest.mark.parametrize("form", ["chat", "text"])
def test_a_migrated_run_asks_word_for_word_what_the_release_asked(frozen, form):
    stored = read_manifest(frozen / "project/runs/stopped").profile
    # The numbers that the release's requests were made with.
    numbers = {"program_tokens": 512, "reasoning_tokens": 768, "solution_tokens": 768}
    settings = stored.settings.model_copy(update=numbers | {"rounds": 2})

    requests = json.loads((frozen / "requests.json").read_bytes())
    for name in {case.partition(",")[0] for case in requests} - {"reams-blind"}:
        asked = asking.requests_of(BUILT_IN[name], form == "chat", settings)
        released = requests[f"{name}, {form}"]
        assert set(map(json.dumps, asked)) == set(map(json.dumps, released)), name


@pytest.mark.public_data
def test_every_set_has_the_digest_that_it_had(facts, as_stored):
    experiments = [{"set": name, "methods": ["zero-shot"]} for name in facts["sets"]]
    table = {"name": "all", "models": {"code": {"name": "any"}}, "experiments": experiments}
    assert make_plan(as_stored(table)).manifest.data == facts["sets"]


@pytest.mark.public_data
def test_training_data_has_the_digest_that_it_had(frozen, facts, as_stored, monkeypatch):
    monkeypatch.chdir(frozen / "project")
    sources = {name: fetch_source(name) for name in ("gsm8k", "mawps-asdiv")}
    for corpus in facts["corpora"].values():
        given = load_profile("replay", corpus["overrides"])
        data = as_stored(given.model_dump(mode="json", exclude_unset=True)).rl.data
        assert load_corpus(data, sources, {}).digest() == corpus["digest"], corpus["overrides"]


def test_a_servers_cached_replies_are_still_its_own(facts, as_stored):
    for table, identity in facts["servers"]:
        stored = as_stored(facts["every-key.toml"] | {"models": {"code": table}})
        assert open_model(stored.models["code"], None).identity == identity
