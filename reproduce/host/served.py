"""Asks a run's servers what they are, before it begins or goes on."""

from collections.abc import Mapping

from reams.errors import ReamsError
from reams.method import Settings
from reams.models.server_preflight import check_context, served_name
from reams.models.spec import ModelSpec
from reproduce.store.records import Manifest

# A question of several sentences, with the prompt's own words and the template's.
QUESTION_TOKENS = 256


def context_faults(specs: Mapping[str, ModelSpec], settings: Settings) -> list[str]:
    """A message for each server that cannot hold a question with its reasoning and its program."""
    reasoning = settings.reasoning_tokens * ("reason" in specs)
    needs: dict[ModelSpec, int] = {}
    for role, spec in specs.items():
        if spec.server and role != "embed":
            tokens = QUESTION_TOKENS + reasoning + settings.program_tokens * (role != "reason")
            needs[spec] = max(tokens, needs.get(spec, 0))
    faults = []
    for spec, tokens in needs.items():
        try:
            check_context(spec, tokens)
        except ReamsError as error:
            faults.append(str(error))
    return faults


def served_names(specs: Mapping[str, ModelSpec], earlier: Manifest | None) -> dict[str, str]:
    """By role. A run that began without noting a name cannot be given one half way."""
    return {
        role: served_name(spec)
        for role, spec in specs.items()
        if spec.server and not (earlier and earlier.models[role].served is None)
    }
