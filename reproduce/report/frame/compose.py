"""The report in order: a first page, the paper, its references, and an appendix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.frame.bibliography import bibliography
from reproduce.report.frame.front import first_page, titles
from reproduce.report.render.document import Block, Document, Heading, Paragraph, anchor, numbered
from reproduce.report.topics import TOPICS

_RESULTS = Heading("Results")


def compose(graded: GradedRun, results: Results) -> Document:
    paper = list(first_page(graded, results))
    appendix: list[Block] = []
    for topic in TOPICS:
        if section := list(topic.section(graded, results)):
            if topic.is_result and _RESULTS not in paper:
                paper.append(_RESULTS)
            if isinstance(first := section[0], Paragraph):
                section[0] = replace(first, see=[topic.name, *first.see])
            paper += [Heading(topic.title, 2 if topic.is_result else 1, topic.name), *section]
        if tables := list(topic.appendix(graded, results)):
            appendix += [Heading(topic.title, name=topic.name, part="appendix"), *tables]
    blocks = list(numbered([*paper, *bibliography([*paper, *appendix]), *appendix]))
    return Document(*titles(graded), tuple(_linked(blocks)))


def _linked(blocks: Sequence[Block]) -> Iterator[Block]:
    """A paragraph links to the other headings of the topics that it names."""
    headings = [block for block in blocks if isinstance(block, Heading)]
    own = {topic.name: [h for h in headings if h.name == topic.name] for topic in TOPICS}
    under = None
    for block in blocks:
        if isinstance(block, Heading):
            under = block
        elif isinstance(block, Paragraph):
            if unknown := set(block.see) - own.keys():
                raise ValueError(f"The report has no topic {min(unknown)!r}.")
            links = [
                (f"{'Appendix' if h.part == 'appendix' else 'Section'} {h.number}", anchor(h))
                for name in block.see
                for h in own[name]
                if h is not under
            ]
            block = replace(block, links=links)
        yield block
