"""What `--dry-run` prints: the plan, its downloads, and what this machine lacks for it."""

from pathlib import Path

from reams.base.errors import ReamsError
from reams.models import hub, preflight
from reams.models.spec import ModelSpec
from reams.problems import sets
from reams.problems.published import sources
from reproduce.config.profile import Profile
from reproduce.host.plan import (
    check_exists,
    method_facts,
    models_of,
    own_files,
    set_name,
    training_readings,
    training_sources,
)
from reproduce.host.served import context_faults
from reproduce.host.token_estimate import describe_tokens


def describe(profile: Profile, out: Path) -> str:
    methods = method_facts(profile)
    models = models_of(profile, methods.values())
    data = [name for e in profile.experiments for name in sets.SOURCES.get(e.set, ())]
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
        "Tokens, roughly": describe_tokens(profile, methods),
        "To fix first": preflight.faults(models.values())
        or context_faults(models, profile.settings),
    }
    lines = [f"Profile {profile.name}, into {out}"]
    for title, items in sections.items():
        lines += ["", f"{title}:", *(f"  {item}" for item in items)] if items else []
    return "\n".join(lines)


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
