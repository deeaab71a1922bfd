"""Runs each seed of `rl-real` in parts, and carries them between machines. See README.md."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from reproduce.reference import archive
from reproduce.store import folder
from reproduce.store.resume import fixed_software

SAVED = Path(__file__).parent
PROFILE = SAVED.parent / "reproduce/config/profiles/rl-real.toml"


def profile(arms: str) -> None:
    """Prints the profile with only these arms, such as `base+warm+ppo`."""
    kept = {"codet5" if arm == "base" else f"codet5-{arm}" for arm in arms.split("+")}
    table = tomlkit.parse(PROFILE.read_text("utf-8")).unwrap()
    for experiment in table["experiments"]:
        experiment["methods"] = [name for name in experiment["methods"] if name in kept]
    table["experiments"] = [each for each in table["experiments"] if each["methods"]]
    if not {table["primary"]["a"], table["primary"]["b"]} <= kept:
        del table["primary"]
    print(tomlkit.dumps(table))


def save(part: str) -> None:
    archive.pack(folder.load_run(Path(part)), SAVED / Path(part).name)
    for name in ("report.pdf", "results.json"):
        (SAVED / Path(part).name / name).unlink(missing_ok=True)


def join(shard: str) -> None:
    """Fills a shard that was begun and stopped with the work of its saved parts."""
    out = Path(shard)
    manifest = folder.read_manifest(out)
    assert manifest.shard
    shutil.rmtree(out / folder.TRAINING, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        parts = []
        for saved in sorted(SAVED.glob(f"rl-real-{manifest.shard.index}-*")):
            archive.restore(saved, Path(scratch, saved.name))
            parts.append(folder.load_run(Path(scratch, saved.name)))
        for part in parts:
            assert fixed_software(part.manifest) == fixed_software(manifest)
            assert part.manifest.profile["rl"] == manifest.profile["rl"]
            for log in part.folder.glob(f"{folder.TRAINING}/*/*/log.jsonl"):
                if not (target := out / log.parent.relative_to(part.folder)).exists():
                    shutil.copytree(log.parent, target)
                elif _losses(log) != _losses(target / log.name):
                    print(f"{part.folder.name} trained another {log.parts[-3]}.")
    folder.write_lines(out / folder.RECORDS, (each for part in parts for each in part.records))
    folder.write_lines(out / folder.OUTCOMES, (each for part in parts for each in part.outcomes))
    first, *later = (part.manifest for part in parts)
    others = tuple(each.hardware for each in later if each.hardware != first.hardware)
    facts = {name: getattr(first, name) for name in ("created", "commit", "hardware", "isolation")}
    folder.write_manifest(out, manifest.model_copy(update=facts | {"resumed_with": others}))


def _losses(log: Path) -> list[float | None]:
    return [json.loads(line).get("loss") for line in log.read_bytes().splitlines()]


if __name__ == "__main__":
    {"profile": profile, "save": save, "join": join}[sys.argv[1]](sys.argv[2])
