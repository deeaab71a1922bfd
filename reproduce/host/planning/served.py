"""Asks a run's servers what they are, before it begins or goes on."""

from collections.abc import Mapping

from reams.base.progress import say
from reams.models.server.preflight import served_name
from reams.models.spec import ModelSpec
from reproduce.analysis.paper import UNKNOWN_PRECISION, load_paper
from reproduce.store.records import Manifest, ModelFacts


def served_names(specs: Mapping[str, ModelSpec], earlier: Manifest | None) -> dict[str, str]:
    """By role. A run that began without noting a name cannot be given one half way."""
    return {
        role: served_name(spec)
        for role, spec in specs.items()
        if spec.server and not (earlier and earlier.models[role].served is None)
    }


def say_what_decides_no_claim(models: Mapping[str, ModelFacts]) -> None:
    for role, facts in models.items():
        if load_paper().name_for(role, facts).endswith(UNKNOWN_PRECISION):
            say(
                f"The server does not say at what precision it runs {facts.served}, so this run "
                f"decides no claim about it. If you know, set models.{role}.served_precision."
            )


def with_stated_precisions(manifest: Manifest, specs: Mapping[str, ModelSpec]) -> Manifest:
    """A precision that was left unsaid may be stated later, even of a finished run."""
    stated = manifest.model_copy(deep=True)
    for role, facts in manifest.models.items():
        precision = specs[role].served_precision if role in specs else None
        if precision and not facts.stated_precision:
            stated.models[role] = facts.model_copy(update={"stated_precision": precision})
            spec = stated.profile.models[role]
            stated.profile.models[role] = spec.model_copy(update={"served_precision": precision})
    return stated
