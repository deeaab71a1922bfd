"""One result, as the first page and its own section give it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reproduce.analysis.inference.estimates import Gain
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Chart, Heading, Paragraph, Table


@dataclass(frozen=True)
class Finding:
    name: str
    title: str
    headline: str
    """The sentence that its figure or table supports."""
    summary: str
    """The numbers behind the headline. The first page gives them, if `on_first_page`."""
    detail: str
    """What its section says after the headline, a paragraph to a line."""
    blocks: Sequence[Block] = ()
    see: Sequence[str] = ()
    """More evidence, in the appendix."""
    explore: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    on_first_page: bool = True

    def point(self) -> Paragraph:
        see = [f"results-{self.name}"]
        return Paragraph(self.summary, self.headline, "point", see, self.explore)

    def section(self) -> Iterator[Block]:
        own = [block.name for block in self.blocks if isinstance(block, Table | Chart)]
        yield Heading(self.title, 2, f"results-{self.name}")
        first, *others = self.detail.split("\n")
        yield Paragraph(first, self.headline, see=[*own, *self.see], explore=self.explore)
        yield from map(Paragraph, filter(None, others))
        yield from self.blocks


def corrected_p(results: Results, gain: Gain) -> float | None:
    """The primary test is in no family, and needs no correction."""
    return next((test.p_holm for test in results.secondary if test.gain.pair == gain.pair), gain.p)
