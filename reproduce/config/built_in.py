"""The built-in methods. Each is declared in its own file, and listed here and nowhere else."""

from baselines import (
    codex_few_shot,
    codex_replay,
    explanation_answers,
    formalize,
    majority_vote,
    no_program,
    reasoner_codes,
    resample,
    resample_tokens,
    self_debug,
    shuffled_reasoning,
)
from reams.methods import algorithm1, blind
from rl_codet5 import methods as policies

# In the order of the report's tables.
_LISTED = (
    algorithm1.ZERO_SHOT,
    algorithm1.REAMS,
    codex_few_shot.METHOD,
    resample.METHOD,
    resample_tokens.METHOD,
    self_debug.METHOD,
    explanation_answers.METHOD,
    shuffled_reasoning.METHOD,
    reasoner_codes.METHOD,
    blind.REAMS_BLIND,
    majority_vote.METHOD,
    no_program.DIRECT,
    no_program.CHAIN_OF_THOUGHT,
    formalize.METHOD,
    *policies.METHODS,
    codex_replay.AS_SCRIPT,
    codex_replay.AS_NOTEBOOK,
)
BUILT_IN = {method.name: method for method in _LISTED}
