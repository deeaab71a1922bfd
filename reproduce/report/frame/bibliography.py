"""The works that a report cites."""

from collections.abc import Iterator, Sequence

from reproduce.report.render.document import Block, Heading, Paragraph, Table

# By the words that cite each.
_WORKS = {
    "Clopper and Pearson": "Clopper, C. J. and Pearson, E. S. (1934). The use of confidence or "
    "fiducial limits illustrated in the case of the binomial. Biometrika 26(4).",
    "Cobbe et al.": "Cobbe, K. et al. (2021). Training verifiers to solve math word problems. "
    "arXiv 2110.14168.",
    "Davis": "Davis, E. (2023). Mathematics, word problems, common sense, and artificial "
    "intelligence. arXiv 2301.09723.",
    "Drori et al.": "Drori, I. et al. (2022). A neural network solves, explains, and generates "
    "university math problems by program synthesis and few-shot learning at human level. "
    "PNAS 119(32).",
    "Fay and Lumbard": "Fay, M. P. and Lumbard, K. (2021). Confidence intervals for difference in "
    "proportions for matched pairs compatible with exact McNemar's or sign tests. Statistics in "
    "Medicine 40(5).",
    "Hendrycks et al.": "Hendrycks, D. et al. (2021). Measuring mathematical problem solving with "
    "the MATH dataset. arXiv 2103.03874.",
    "Holm": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6(2).",
    "McNemar": "McNemar, Q. (1947). Note on the sampling error of the difference between "
    "correlated proportions or percentages. Psychometrika 12(2).",
    "Patel et al.": "Patel, A., Bhattamishra, S. and Goyal, N. (2021). Are NLP models really able "
    "to solve simple math word problems? NAACL.",
    "Schulman et al.": "Schulman, J. et al. (2017). Proximal policy optimization algorithms. "
    "arXiv 1707.06347.",
    "Singh et al.": "Singh, Bajaj and Nayak (2025). REAMS: Reasoning Enhanced Algorithm for Maths "
    "Solving. arXiv 2509.16241.",
}


def bibliography(blocks: Sequence[Block]) -> Iterator[Block]:
    texts = [block.text for block in blocks if isinstance(block, Paragraph)]
    cited = " ".join(texts + [block.caption for block in blocks if isinstance(block, Table)])
    yield Heading("References", part="unnumbered")
    yield from (
        Paragraph(work, style="reference") for words, work in _WORKS.items() if words in cited
    )
