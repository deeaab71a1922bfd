"""The problem sets that only this experiment scores."""

from pathlib import Path

from reams.base.errors import InputError
from reams.problem import Entry
from reams.problems.published.mawps_asdiv import word_problems
from rl_codet5.config import Data, TrainingSettings
from rl_codet5.data.generator import generate
from rl_codet5.data.training_file import read_training_file

VALIDATION = "rl-validation"
# What a sentence of the report calls each.
RL_SETS = {
    VALIDATION: "the validation split",
    "rl-held-out": "the generated test set",
    "rl-unseen": "the generated set in new wordings",
}


def load_set(name: str, config: TrainingSettings) -> list[Entry]:
    data = config.data
    if name == VALIDATION:
        return validation_set(data)
    if name == "rl-held-out":
        return [example.entry for example in generate("held-out", data.held_out, data.seed)]
    if name == "rl-unseen":
        return [example.entry for example in generate("unseen", data.unseen, data.seed)]
    raise InputError(f"There is no set named {name}. The RL sets are {', '.join(RL_SETS)}.")


def validation_set(data: Data, download: Path | None = None) -> list[Entry]:
    """What checkpoints are chosen on: a part of each source but GSM8K."""
    examples = generate("validation", data.validation, data.seed) if data.generated_weight else []
    if data.file is not None:
        examples += read_training_file(data.file, data).validation[: data.validation]
    entries = [example.entry for example in examples]
    if data.mawps_asdiv_weight:
        entries += [p.entry() for p in word_problems("validation", download)[: data.validation]]
    return entries
