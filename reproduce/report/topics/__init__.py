"""The report's topics. Each is declared in its own file, and listed here and nowhere else."""

from reproduce.report.topics import (
    blind,
    claims,
    comparisons,
    contamination,
    failures,
    grading,
    method,
    own_figures,
    primary,
    probes,
    provenance,
    published,
    rates,
    reasoning,
    replay,
    threats,
    trained_on,
    training,
)

# In the order of the findings, the sections and the appendix.
TOPICS = (
    claims.TOPIC,
    method.TOPIC,
    primary.TOPIC,
    rates.TOPIC,
    reasoning.TOPIC,
    blind.TOPIC,
    contamination.TOPIC,
    training.TOPIC,
    trained_on.TOPIC,
    replay.TOPIC,
    own_figures.TOPIC,
    failures.TOPIC,
    grading.TOPIC,
    threats.TOPIC,
    published.TOPIC,
    comparisons.TOPIC,
    probes.TOPIC,
    provenance.TOPIC,
)
