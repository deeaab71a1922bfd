"""The commands that check and prepare a machine and its inputs."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reproduce.commands.options import (
    FieldOption,
    ModelOption,
    ProfileOption,
    SetOption,
    SkipUnreadableOption,
    chosen_fields,
    chosen_profile,
)


def doctor(
    profile: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="Check only this profile, and fail if it cannot run."),
    ] = None,
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Say what this machine can run, and how to fix what it cannot. Nothing is downloaded."""
    from reproduce.host import doctor as checks

    names = [profile] if profile else ["smoke", "quick", "sample", "paper-core", "paper", "open"]
    profiles = [chosen_profile(name, model, overrides) for name in names]

    def show(finding: checks.Finding) -> bool:
        print(finding, flush=True)
        return finding.works

    show(checks.machine())
    isolations = [show(checks.containers(profiles[0])), show(checks.local_isolation(profiles[0]))]
    show(checks.gpu())
    ready = [show(checks.models(each)) for each in profiles]
    if not any(isolations):
        print("No generated program can run here. `reams report` and `reams judge` still work.")
    if not any(isolations) or not any(ready):
        sys.exit(1)


def fetch(
    profile: ProfileOption = "quick", model: ModelOption = None, overrides: SetOption = None
) -> None:
    """Download all the data and models that a run needs, for a node with no network."""
    from reams.base.files import cache_dir
    from reams.base.progress import say
    from reams.models import preflight
    from reproduce.host.planning.plan import fetch_inputs, make_plan

    plan = make_plan(chosen_profile(profile, model, overrides))
    preflight.check(plan.models.values(), to_run=False)
    for name, path in fetch_inputs(plan).items():
        print(f"{name}\t{path}")
    for name, reason in plan.manifest.omitted.items():
        say(f"A run will go on without {name}. {reason}")
    say(f"Fetched. The data is in {cache_dir()}.")


class Image(StrEnum):
    sandbox = "sandbox"
    cpu = "cpu"
    cuda = "cuda"
    cuda12 = "cuda12"


def images(
    names: Annotated[
        list[Image] | None,
        Argument(help="By default, sandbox, cpu and this driver's CUDA."),
    ] = None,
    profile: ProfileOption = "quick",
    overrides: SetOption = None,
    bootstrap_base: Annotated[
        bool, Option("--bootstrap-base", help="Only make a Debian base, with no image registry.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Only remove the images that this profile no longer uses.")
    ] = False,
) -> None:
    """Build the sandbox image and the runner (cpu, cuda, cuda12), and print their tags."""
    from reams.models.gpu import cuda_variant
    from reproduce.containers.base import bootstrap, obtain_base
    from reproduce.containers.engine import open_engine
    from reproduce.containers.images import ensure_image, prune_images

    settings = chosen_profile(profile, None, overrides).images
    with open_engine() as engine:
        if bootstrap_base:
            print(bootstrap(engine))
        elif prune:
            for tag in prune_images(engine, settings):
                print(f"Removed {tag}")
        else:
            base = obtain_base(engine, settings.base)
            for name in names or map(Image, ("sandbox", "cpu", cuda_variant())):
                print(ensure_image(engine, base, name.value, settings), flush=True)


def bundle(
    profile: ProfileOption = "quick",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder.", show_default="bundles/NAME")
    ] = None,
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Save a profile's images, data and models with checksums, to run with no network."""
    from reproduce.host.bundle import write_bundle

    chosen = chosen_profile(profile, model, overrides)
    folder = out or Path("bundles", chosen.name)
    write_bundle(chosen, folder)
    print(f"Bundle: {folder.resolve()}")


def problems(
    source: Annotated[
        str,
        Argument(
            metavar="NAME|FILE",
            help="A set (starter, mathq, svamp, gsm8k, commonsense...), or your own CSV, TSV, "
            "xlsx, JSON, JSON Lines or Parquet file, or a folder of JSON files.",
        ),
    ],
    skip_unreadable: SkipUnreadableOption = False,
    field: FieldOption = None,
) -> None:
    """Print a problem set as JSON lines with id, category, question and answer."""
    from reams.problems.sets import read_set
    from rl_codet5.config import TrainingSettings
    from rl_codet5.data.sets import RL_SETS, load_set

    if source in RL_SETS:
        entries = load_set(source, TrainingSettings())
    else:
        reading = read_set(source, chosen_fields(field), skip_unreadable)
        reading.tell()
        entries = reading.entries
    for entry in entries:
        problem = entry.problem
        line = {"id": problem.id, "category": problem.category, "question": problem.question}
        print(json.dumps(line | {"answer": entry.answer}))
