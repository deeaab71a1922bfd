"""A folder from which a profile runs with no network: its images, data and models."""

import hashlib
import shutil
from pathlib import Path
from string import Template

from reams.base.errors import InputError
from reams.base.files import cache_dir
from reams.base.progress import say
from reams.models.spec import ModelSpec
from reams.problems.published.sources import fetch_source
from reams.problems.sets import sources_of
from reproduce.config.profile import Profile
from reproduce.containers.base import obtain_base
from reproduce.containers.engine import Engine, open_engine
from reproduce.containers.images import ensure_images
from reproduce.host.planning.plan import Plan, fetch_inputs, make_plan
from reproduce.store.atomic import atomic_folder

FORMAT = 1
CHECKSUMS = "SHA256SUMS"
SCRIPT = Path(__file__).with_name("bundle.sh")


def write_bundle(profile: Profile, out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already. Give --out a new or empty folder.")
    plan = make_plan(profile)
    if served := [role for role, spec in plan.models.items() if spec.server]:
        raise InputError(f"The {served[0]} model is a server, which no bundle can hold.")
    for name, reason in plan.manifest.omitted.items():
        say(f"The bundle will lack {name}. {reason}")
    with open_engine() as engine, atomic_folder(out.resolve()) as folder:
        (folder / "cache").mkdir(parents=True)
        (folder / "models").mkdir()
        save_inputs(plan, folder)
        _save_images(engine, plan, folder)
        write_checksums(folder)


def save_inputs(plan: Plan, folder: Path) -> None:
    """`cache` can stand as REAMS_CACHE, and `models` as HF_HUB_CACHE."""
    inputs = fetch_inputs(plan)
    say("Copying the data and models.")
    sources = set(sources_of(each.set for each in plan.manifest.experiments))
    for source in map(fetch_source, sources | ({"gsm8k"} & inputs.keys())):
        shutil.copytree(source, folder / "cache" / source.relative_to(cache_dir()))
    for spec in plan.models.values():
        _save_model(spec, inputs[spec.name], folder / "models")


def write_checksums(folder: Path) -> None:
    """In the format that `sha256sum --check` reads."""
    lines = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        lines.append(f"{digest}  {path.relative_to(folder).as_posix()}\n")
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())


def _save_model(spec: ModelSpec, snapshot: Path, hub: Path) -> None:
    if Path(spec.name).expanduser().is_dir():
        say(f"{spec.name} is a folder of your own, and is not in the bundle.")
        return
    repository = hub / snapshot.parents[1].name
    if not (copy := repository / "snapshots" / snapshot.name).exists():
        # Plain files in place of links, which not every archive keeps.
        shutil.copytree(snapshot, copy)
    if (revision := spec.revision or "main") != snapshot.name:
        reference = repository / "refs" / revision
        reference.parent.mkdir(parents=True, exist_ok=True)
        reference.write_text(snapshot.name)


def _save_images(engine: Engine, plan: Plan, folder: Path) -> None:
    settings = plan.located.images
    gpu = any(spec.device == "cuda" for spec in plan.models.values())
    tags = ensure_images(engine, obtain_base(engine, settings.base), settings, gpu)
    for name, tag in tags.items():
        say(f"Saving {tag}.")
        with (folder / f"{name}.tar").open("wb") as archive:
            archive.writelines(engine.get_image(tag))
    facts = {
        "FORMAT": FORMAT,
        "PROFILE": " ".join(plan.located.name.split()),
        "RUNNER": tags["runner"],
        "GPUS": "--gpus=all" if gpu else "",
    }
    script = Template(SCRIPT.read_text()).safe_substitute(facts)
    (folder / "run.sh").write_bytes(script.encode())
    (folder / "run.sh").chmod(0o755)
