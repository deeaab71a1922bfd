"""What `--dry-run` prints: the plan, its downloads, and what this machine lacks for it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from reams.base.errors import ReamsError
from reams.models import hub, preflight
from reams.models.spec import ModelSpec
from reams.problems import sets
from reams.problems.published import sources
from reproduce.config.profile import Profile
from reproduce.config.registry import check_own_names
from reproduce.host.planning.plan import (
    check_exists,
    method_facts,
    models_of,
    own_files,
    read_set,
    set_name,
    training_readings,
    training_sources,
)
from reproduce.store.records import MethodFacts


def describe(profile: Profile, out: Path) -> str:
    check_own_names(profile)
    methods = method_facts(profile)
    models = models_of(profile, methods.values())
    data = sets.sources_of(each.set for each in profile.experiments)
    data += training_sources(profile, methods)
    for path in own_files(profile, methods):
        check_exists(path)
    for reading in training_readings(profile, methods).values():
        reading.tell()

    def with_seeds(name: str) -> str:
        seeds = len(methods[name].seeds)
        return f"{name} ({seeds} seeds)" if seeds > 1 else name

    sections = {
        "Experiments": [
            f"{set_name(e.set)}, {f'a sample of {e.limit}' if e.limit else 'all'}"
            f"{', if it can be had' if e.optional else ''}: {', '.join(map(with_seeds, e.methods))}"
            for e in profile.experiments
        ],
        "Models": [f"{role}: {spec.name}, {_whence(spec)}" for role, spec in models.items()],
        "Data": [
            f"{name}: {_download(sources.download_size(name))}" for name in dict.fromkeys(data)
        ],
        "Tokens from servers, if every problem takes its retries": _tokens(profile, methods),
        "To fix first": preflight.faults(models.values()),
    }
    lines = [f"Profile {profile.name}, into {out}"]
    for title, items in sections.items():
        lines += ["", f"{title}:", *(f"  {item}" for item in items)] if items else []
    return "\n".join(lines)


def _tokens(profile: Profile, methods: Mapping[str, MethodFacts]) -> list[str]:
    """Problems, times a reply for each seed and round, times the limit."""
    replies: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for experiment in profile.experiments:
        known = sets.SETS.get(experiment.set)
        for name in experiment.methods:
            facts, settings = methods[name], profile.settings_of(name)
            for role in (r for r in facts.roles if r != "embed" and profile.models[r].server):
                size = known.size if known else len(read_set(experiment, profile).entries)
                asked = min(size, experiment.limit or size) * len(facts.seeds)
                asked *= settings.rounds if facts.answer_gated else 1
                limit = settings.reasoning_tokens if role == "reason" else settings.program_tokens
                replies[role] += asked
                tokens[role] += asked * limit
    return [
        f"{role}: about {count:,} replies, of {tokens[role]:,} tokens at their limit"
        for role, count in replies.items()
    ]


def _whence(spec: ModelSpec) -> str:
    if spec.server:
        return f"served at {spec.server}"
    try:
        size = _download(hub.download_size(spec))
    except ReamsError:
        size = "cannot be downloaded now"
    return f"{spec.precision} on {spec.device}, {size}"


def _download(size: int) -> str:
    return f"{size / 1e6:,.1f} MB to download" if size else "nothing to download"
