"""What an audit found, and what that can rule out."""

from itertools import takewhile
from math import comb

from reproduce.store.records import Stored

AUDIT = "audit.json"
# One less the confidence of what a sample rules out.
RISK = 0.05


class Audit(Stored):
    seed: int
    attempts: int
    """Those whose prompts and programs were checked."""
    replies: int
    """The distinct replies of local models, from which the sample was drawn."""
    drawn: int
    largest_gap: float
    """How far a token that was accepted scored below the best, in logits."""
    served: int
    """The replies of servers, which have no weights here."""
    unchecked: tuple[str, ...]
    """The methods that could not be run again."""
    faults: tuple[str, ...]

    @property
    def most_forged(self) -> int:
        """With more forged replies than this, the sample would almost surely have held one."""
        samples = comb(self.replies, self.drawn)
        chances = (comb(honest, self.drawn) / samples for honest in reversed(range(self.replies)))
        return sum(1 for _ in takewhile(lambda chance: chance > RISK, chances))

    def findings(self) -> list[str]:
        said = [
            f"The prompts and programs of {self.attempts:,} attempts were checked against their "
            f"methods, and {self.drawn:,} of {self.replies:,} replies against the weights (seed "
            f"{self.seed}). {len(self.faults) or 'None'} disagreed."
        ]
        if not self.faults and self.drawn < self.replies:
            said.append(
                f"With {1 - RISK:.0%} confidence, at most {self.most_forged:,} of the replies are "
                "not the model's."
            )
        return said

    def sentences(self) -> list[str]:
        said = self.findings()
        if self.served:
            said.append(f"{self.served:,} replies came from a server, and are taken on trust.")
        if self.unchecked:
            said.append(f"The attempts of {', '.join(self.unchecked)} are taken on trust.")
        return said
