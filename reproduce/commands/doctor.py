"""`reams doctor`"""

import sys
from typing import Annotated

from typer import Option

from reproduce.commands.options import ModelOption, SetOption, chosen_profile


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

    names = [profile] if profile else ["smoke", "quick", "cpu", "paper-core", "paper", "open"]
    profiles = [chosen_profile(name, model, overrides) for name in names]

    def show(finding: checks.Finding) -> bool:
        print(finding, flush=True)
        return finding.works

    show(checks.machine())
    isolations = [show(checks.containers(profiles[0])), show(checks.local_isolation(profiles[0]))]
    show(checks.gpu())
    show(checks.public_data())
    ready = [show(checks.models(each)) for each in profiles]
    if not any(isolations):
        print("No generated program can run here. `reams report` and `reams judge` still work.")
    if not any(isolations) or not any(ready):
        sys.exit(1)
