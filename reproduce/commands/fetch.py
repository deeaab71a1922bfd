"""`reams fetch`"""

from reproduce.commands.options import ModelOption, ProfileOption, SetOption, chosen_profile


def fetch(
    profile: ProfileOption = "quick", model: ModelOption = None, overrides: SetOption = None
) -> None:
    """Download all the data and models that a run needs, for a node with no network."""
    from reams.base.files import cache_dir
    from reams.base.progress import say
    from reams.models import preflight
    from reproduce.host.plan import fetch_inputs, make_plan

    plan = make_plan(chosen_profile(profile, model, overrides))
    preflight.check(plan.models.values(), to_run=False)
    for name, path in fetch_inputs(plan).items():
        print(f"{name}\t{path}")
    for name, reason in plan.omitted.items():
        say(f"A run will go on without {name}. {reason}")
    say(f"Fetched. The data is in {cache_dir()}.")
