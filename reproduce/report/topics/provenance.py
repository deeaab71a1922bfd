"""What made this run: enough to make it again."""

from collections.abc import Iterator, Mapping, Sequence

from reams.methods.interface import Call
from reams.models.names import short_name
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Column, Paragraph, Table
from reproduce.report.writing.topic import Topic
from reproduce.store.folder import Run
from reproduce.store.records import IsolationFacts


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    manifest, run = graded.run.manifest, graded.run
    yield Paragraph(
        f"Every measured number here is derived from the run's {len(run.records):,} recorded "
        "attempts and its training logs. “reams report” derives them again, and “reams regrade” "
        "runs and judges the programs again; neither loads a model. manifest.json holds the whole "
        "profile and every package's version."
    )
    facts = {
        "Started": manifest.created,
        "Regraded from the folder": manifest.regraded_from,
        "Merged from": _shards(manifest.merged_from),
        "Resumed with": ". Then ".join(dict.fromkeys(map(_listed, manifest.resumed_with))),
        "Kit": ", commit ".join(filter(None, (manifest.version, manifest.commit))),
        "Seeds": ", ".join(map(str, manifest.seeds)),
        "Hardware at the start": _listed(manifest.hardware),
        **_isolation(manifest.isolation),
        **{
            f"Model: {role}": f"{model.known_as} at {model.revision}, precision {model.precision}"
            for role, model in manifest.models.items()
        },
        **_replies(run),
        **{f"Data: {name}": digest for name, digest in manifest.data.items()},
    }
    yield Table(
        "provenance",
        "The run's provenance. Data is given by its SHA-256.",
        [Column("Item", "left", width=1), Column("Value", "left", width=3.4)],
        [[name, value] for name, value in facts.items() if value],
    )


def _shards(shards: Sequence[Mapping[str, object]]) -> str:
    names = dict.fromkeys(name for shard in shards for name in shard)
    facts = {
        name: ", ".join(dict.fromkeys(str(shard[name]) for shard in shards if name in shard))
        for name in names
    }
    return f"{digits.counted(len(shards), 'shard')}, with {_listed(facts)}" if shards else ""


def _replies(run: Run) -> dict[str, str]:
    """A cached reply may be from another run, so only the reply itself can say where it is from."""
    by_model: dict[str, dict[str, list[str]]] = {}
    for call in {call for record in run.records for call in record.calls}:
        # A trained policy's name is its model's and its arm's.
        model = short_name(call.model.partition(" + ")[0])
        commit = (call.origin and call.origin.commit) or ""
        where = _written(call) + (", at commit " if commit else "")
        by_model.setdefault(model, {}).setdefault(where, []).append(commit[:7])
    return {
        f"Replies: {model}": " ".join(
            f"{len(commits):,} {where}{' or '.join(sorted(set(commits)))}."
            for where, commits in sorted(places.items())
        )
        for model, places in sorted(by_model.items())
    }


def _written(call: Call) -> str:
    if (origin := call.origin) is None:
        return "with no record of where they were written, which may be another machine"
    where = f"written on {origin.machine}"
    if origin.machine != "a server":
        where += ", in a container" if origin.containerized else ", outside containers"
    return where


def _listed(facts: Mapping[str, object]) -> str:
    return "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in facts.items())


def _isolation(facts: IsolationFacts | None) -> dict[str, str]:
    if facts is None:
        return {"Isolation of the programs": "not recorded"}
    where = "containerized" if facts.containerized else "not containerized"
    if facts.network:
        where += "; the runner could reach a model server"
    missing = [name for name, on in facts.protections.items() if not on]
    confinements = {"landlock", "bubblewrap"}
    if not confinements <= set(missing):  # Either one does the work of both.
        missing = [name for name in missing if name not in confinements]
    return {
        "Isolation of the programs": where,
        "Guards in force": ", ".join(name for name, on in facts.protections.items() if on),
        "Guards missing": ", ".join(missing) or "none",
        **{f"Image: {name}": digest for name, digest in facts.images.items()},
    }


TOPIC = Topic("provenance", "Provenance", appendix=_appendix)
