"""A profile's `[rehearsal]` table, which `--rehearse` writes: what the real run would be."""

from pydantic import Field

from reams.base.config_table import ConfigTable

# A rehearsal's limits. They differ, so that a reply's length shows which one ended it.
SHORT_LIMITS = {"program_tokens": 24, "solution_tokens": 32, "reasoning_tokens": 48}


class Rehearsal(ConfigTable):
    look_alikes: tuple[str, ...] = Field(
        (), description="the models whose own settings and tokenizer could not be had"
    )
    token_limits: dict[str, int] = Field(description="the real value of each of SHORT_LIMITS")
    repeats: dict[str, dict[str, float]] = Field(
        description="by set and method: the real problems and seeds for each one rehearsed"
    )
    training_steps: dict[str, int] = Field(description="by method, over all of the real seeds")
