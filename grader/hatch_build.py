"""Takes the source from the checkout above this folder, or from the sdist that this folder is."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The judge, the sandbox and the rewards, with what they import.
LIBRARY = (
    *("__init__.py", "rewards.py", "judge", "sandbox", "problem.py", "replies"),
    *("base/__init__.py", "base/config_table.py", "base/errors.py", "base/files.py"),
)
# Where each goes in a wheel. `KIT` finds the worker there, as in the kit's own wheel.
PLACES = {
    **{f"reams/{name}": f"reams/{name}" for name in LIBRARY},
    "sandbox_image": "reams/_kit/sandbox_image",
    "LICENSE": "reams/_kit/LICENSE",
}


class KitSource(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        source = here if (here / "reams").is_dir() else here.parent
        for name, place in PLACES.items():
            target = place if self.target_name == "wheel" else name
            build_data["force_include"][str(source / name)] = target
