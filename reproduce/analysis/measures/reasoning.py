"""What REAMS's retries really did: how many they rescued, and how."""

from dataclasses import dataclass

from reproduce.analysis.grades.graded_run import GradedRun


@dataclass(frozen=True)
class Workflow:
    """The paths that a set's problems took through `reams`."""

    set: str
    retried: int
    rescued: int
    stated: int
    """Rescues whose reasoning already had the right answer."""
    literal: int
    """Rescues whose program only printed a literal."""
    stated_in_vain: int
    """Unsolved problems whose reasoning had the right answer."""


def workflows(graded: GradedRun) -> tuple[Workflow, ...]:
    found = []
    for set_name in graded.sets:
        if not (grades := list(graded.each(set_name, "reams"))):
            continue
        rescues = [m.chosen for m in grades if m.solved and m.chosen and m.chosen.attempt > 0]
        unsolved = [grade for grade in grades if not grade.solved]
        found.append(
            Workflow(
                set_name,
                len(rescues) + sum(len(grade.attempts) > 1 for grade in unsolved),
                len(rescues),
                sum(bool(record.reasoning_states_answer) for record in rescues),
                sum(record.literal for record in rescues),
                sum(any(r.reasoning_states_answer for r in grade.attempts) for grade in unsolved),
            )
        )
    return tuple(found)
