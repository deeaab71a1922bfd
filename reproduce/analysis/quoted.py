"""The results of another reference, which the study's paper quotes."""

from dataclasses import dataclass
from functools import cache

from reproduce.analysis.inference.primary import Primary
from reproduce.analysis.measures.scores import Score
from reproduce.analysis.results import RESULTS
from reproduce.analysis.rl.policies import PolicyScore
from reproduce.store.folder import REFERENCES, parsed


@dataclass(frozen=True)
class EncoderDecoder:
    """The part of the results of `rl-real` that is needed."""

    scores: tuple[Score, ...]
    policies: tuple[PolicyScore, ...]
    primary: Primary

    def score(self, set_name: str, method: str) -> PolicyScore:
        return next(s for s in self.policies if (s.set, s.method) == (set_name, method))

    @property
    def model(self) -> str:
        return self.scores[0].models[0]


@cache
def encoder_decoder() -> EncoderDecoder:
    path = REFERENCES / "rl-real" / RESULTS
    return parsed(path.read_bytes(), EncoderDecoder, path)
