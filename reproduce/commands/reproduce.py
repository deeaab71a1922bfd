"""`reams reproduce`, and the two commands that are narrower runs: `replay` and `train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reproduce.commands.options import (
    IsolationOption,
    ModelOption,
    OutOption,
    ProfileOption,
    SetOption,
    chosen_profile,
)

RUNS = Path("runs")


def reproduce(
    profile: ProfileOption = "quick",
    out: OutOption = None,
    problems: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Run on all of this set instead.")
    ] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Run these methods instead.")] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="At most this many problems of each set.")
    ] = None,
    isolation: IsolationOption = "auto",
    model: ModelOption = None,
    overrides: SetOption = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the plan and its downloads, and do nothing.")
    ] = False,
) -> None:
    """Run the whole experiment and write its report. Run again, it resumes."""
    from reproduce.config.overrides import narrowed
    from reproduce.host import session
    from reproduce.host.dry_run import describe

    chosen = narrowed(chosen_profile(profile, model, overrides), problems, methods, limit)
    folder = out or RUNS / chosen.name
    if dry_run:
        print(describe(chosen, folder))
    else:
        session.reproduce(chosen, folder, isolation)


def replay(
    out: OutOption = None, isolation: IsolationOption = "auto", overrides: SetOption = None
) -> None:
    """Run and judge the 265 published Codex programs. No model is needed."""
    reproduce("replay", out, isolation=isolation, overrides=overrides)


def train(
    profile: ProfileOption = "quick",
    out: OutOption = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Train this seed, not the profile's.")
    ] = None,
    isolation: IsolationOption = "auto",
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Train the warm start and PPO alone, and score them on the validation split."""
    from reproduce.host import session

    alone = ['experiments=[{set = "rl-validation", methods = ["codet5-warm", "codet5-ppo"]}]']
    if seed is not None:
        alone.append(f"rl.seeds=[{seed}]")
    chosen = chosen_profile(profile, model, [*alone, *(overrides or ())])
    name = f"{chosen.name}-train" + ("" if seed is None else f"-{seed}")
    session.reproduce(chosen, out or RUNS / name, isolation)
