"""What made this run: enough to make it again."""

from collections.abc import Iterator, Mapping

from reproduce.analysis.ledger import Ledger
from reproduce.analysis.results import Results
from reproduce.report.document import Block, Column, Paragraph, Table
from reproduce.store.records import IsolationFacts

# The manifest lists every package. These are the ones that a score can depend on.
_PACKAGES = (
    "python",
    "torch",
    "transformers",
    "trl",
    "peft",
    "sympy",
    "numpy",
    "scipy",
    "z3-solver",
)


def provenance(ledger: Ledger, results: Results) -> Iterator[Block]:
    manifest, run = ledger.run.manifest, ledger.run
    yield Paragraph(
        f"Every measured number here is derived from the run's {len(run.records):,} recorded "
        "attempts and its training logs. “reams report” derives them again, and “reams regrade” "
        "runs and judges the programs again; neither loads a model. manifest.json holds the whole "
        "profile and every package's version."
    )
    versions = [
        f"{name} {manifest.packages[name]}" for name in _PACKAGES if name in manifest.packages
    ]
    facts = {
        "Started": manifest.created,
        "Regraded from the folder": manifest.regraded_from,
        "Merged from": f"{len(manifest.merged_from)} shards" if manifest.merged_from else None,
        "Resumed with": ". Then ".join(dict.fromkeys(map(_listed, manifest.resumed_with))),
        "Kit": ", commit ".join(filter(None, (manifest.version, manifest.commit))),
        "Seeds": ", ".join(map(str, manifest.seeds)),
        "Hardware": _listed(manifest.hardware),
        "Packages": ", ".join(versions),
        **_isolation(manifest.isolation),
        **{f"Model: {r}": f"{m.known_as} at {m.revision}" for r, m in manifest.models.items()},
        **{f"Data: {name}": digest for name, digest in manifest.data.items()},
    }
    yield Table(
        "provenance",
        "The run's provenance. Data is given by its SHA-256.",
        [Column("Item", "left", width=1), Column("Value", "left", width=3.4)],
        [[name, value] for name, value in facts.items() if value],
    )


def _listed(facts: Mapping[str, object]) -> str:
    return "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in facts.items())


def _isolation(facts: IsolationFacts | None) -> dict[str, str]:
    if facts is None:
        return {"Isolation": "not recorded"}
    where = "containerized" if facts.containerized else "not containerized"
    if facts.network:
        where += "; the runner could reach a model server"
    missing = [name for name, on in facts.protections.items() if not on]
    confinements = {"landlock", "bubblewrap"}
    if not confinements <= set(missing):  # Either one does the work of both.
        missing = [name for name in missing if name not in confinements]
    return {
        "Isolation": where,
        "Guards in force": ", ".join(name for name, on in facts.protections.items() if on),
        "Guards missing": ", ".join(missing) or "none",
        **{f"Image: {name}": digest for name, digest in facts.images.items()},
    }
