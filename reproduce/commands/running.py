"""The commands that make a run, or go on with one."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reams.base.errors import InputError
from reproduce.commands.options import (
    FieldOption,
    IsolationOption,
    ModelOption,
    OutOption,
    ProfileOption,
    RunArgument,
    SetOption,
    SkipUnreadableOption,
    chosen_fields,
    chosen_profile,
)

RUNS = Path("runs")
MOST_SHARDS = 10_000


def reproduce(
    profile: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="quick, study, paper-core or another (docs/profiles.md)."),
    ] = None,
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
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Run part I of N, counted from 1. `reams merge` joins them."),
    ] = None,
    skip_unreadable: SkipUnreadableOption = False,
    field: FieldOption = None,
    rehearse: Annotated[
        bool, Option("--rehearse", help="Run every step briefly, on random weights.")
    ] = False,
) -> None:
    """Check the study and write its paper, or run a profile. Run again, it resumes.

    A flag that changes the experiment starts from the profile `quick`, unless another is named.
    """
    from reproduce.config.overrides import narrowed, with_file_settings
    from reproduce.host import session
    from reproduce.host.planning.dry_run import describe

    changes = (
        profile,
        problems,
        methods,
        limit,
        shard,
        model or None,
        overrides or None,
        field or None,
    )
    if all(change is None for change in changes) and not (rehearse or skip_unreadable):
        from reproduce.host.check import check, sample_profile

        if dry_run:
            print(describe(sample_profile(), (out or RUNS / "check") / "sample"))
            print("Then the study's stored programs run again, and its replies are audited.")
        else:
            check(out or RUNS / "check", isolation)
        return
    named = chosen_profile("quick" if profile is None else profile, model, overrides)
    chosen = narrowed(named, problems, methods, limit)
    chosen = with_file_settings(chosen, chosen_fields(field), skip_unreadable)
    part = _parse_shard(shard) if shard is not None else None
    name = chosen.name + "-rehearsal" * rehearse
    folder = out or RUNS / (f"{name}-{part[0]}-of-{part[1]}" if part else name)
    if rehearse and dry_run:
        raise InputError("--dry-run does nothing, and --rehearse runs. Give one of them.")
    if rehearse:
        from reproduce.host.rehearsal.profile import rehearsal_of

        chosen = rehearsal_of(chosen, folder)
    if dry_run:
        print(describe(chosen, folder))
    else:
        session.reproduce(chosen, folder, isolation, part)


def _parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise InputError(
            f"--shard takes I/N, such as 2/8, with I from 1 to N and N up to {MOST_SHARDS:,}, "
            f"not {text!r}."
        )
    return int(found[1]), int(found[2])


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
    skip_unreadable: SkipUnreadableOption = False,
    field: FieldOption = None,
) -> None:
    """Train the warm start and PPO, or the profile's own arms, and score them on validation."""
    from reproduce.config.overrides import with_file_settings
    from reproduce.config.profile import Profile
    from reproduce.config.registry import trained_arms
    from reproduce.host import session
    from rl_codet5.arms import ARMS, PPO, SEEN, UNTRAINED, WARM

    def scoring(methods: list[str]) -> Profile:
        alone: dict[str, object] = {"experiments": [{"set": "rl-validation", "methods": methods}]}
        alone |= {} if seed is None else {"rl": {"seeds": [seed]}}
        return chosen_profile(profile, model, [alone, *(overrides or ())])

    chosen = scoring([WARM, PPO])
    # An arm that trains on a scored set has no validation split.
    if own := chosen.expanded(n for n in chosen.arms if n not in ARMS and not n.startswith(SEEN)):
        arms = trained_arms(chosen, own)
        untrained = any(not (a.origin or a.is_warm_start) for a in arms.values())
        chosen = scoring([UNTRAINED] * untrained + list(arms))
    chosen = with_file_settings(chosen, chosen_fields(field), skip_unreadable)
    name = f"{chosen.name}-train" + ("" if seed is None else f"-{seed}")
    session.reproduce(chosen, out or RUNS / name, isolation)


def resume(
    run: RunArgument,
    overrides: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change how a model is reached, or with --out, train for more steps.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Make the records again here, from the run's cached replies."),
    ] = None,
) -> None:
    """Finish a run on the settings stored in it, wherever its folder now is."""
    from reproduce.host import session

    if out:
        session.copy_to_resume(run, out, overrides or ())
    session.resume(out or run, overrides or ())


def merge(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Every shard's folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="The whole run's folder.")],
) -> None:
    """Join the shards of a run, made with --shard, and write its report."""
    from reproduce.host import session

    session.merge(runs, out)


def regrade(
    run: Annotated[Path, Argument(metavar="RUN", help="A run, or a reference's name.")],
    out: Annotated[Path, Option(metavar="DIR", help="The new run's folder.")],
    isolation: IsolationOption = "auto",
) -> None:
    """Execute and judge a run's programs again, with today's judge and key, into a new run."""
    from reproduce.host import session
    from reproduce.host.references.archive import opened

    session.regrade(opened(run), out, isolation)
