"""reams-grader, built as pip builds it and used with only the libraries that it names."""

import importlib.metadata
import os
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reams.base.files import KIT

GRADER, WHOLE = (
    tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (KIT / "grader", KIT)
)

USE = r"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import reams
from reams import *
print(reams.base.files.KIT.name, grade("So $x = \\frac{1}{2}$.", "0.5").verdict)
print(execute(["print(6 * 7)"])[0].stdout, reams.rewards.compute_score("", "print(6 * 7)", 42))
try:
    reams.solve
except AttributeError as error:
    print(error)
for module in pkgutil.walk_packages(reams.__path__, "reams."):
    importlib.import_module(module.name)
"""


def build(builder, source, folder):
    return next(builder(str(source)).build(directory=str(folder), versions=["standard"]))


def installed_with(requirements):
    found, pending = set(), list(requirements)
    while pending:
        need = Requirement(pending.pop())
        name = canonicalize_name(need.name)
        if name not in found and (not need.marker or need.marker.evaluate({"extra": ""})):
            found.add(name)
            pending += importlib.metadata.requires(name) or []
    return found


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    with zipfile.ZipFile(build(WheelBuilder, KIT / "grader", tmp_path_factory.mktemp("w"))) as file:
        yield file


def test_it_works_with_its_own_dependencies_and_says_what_solve_lacks(wheel, tmp_path):
    wheel.extractall(site := tmp_path / "site-packages")
    own = installed_with(GRADER["project"]["dependencies"])
    absent = {"baselines", "reproduce", "rl_codet5", "sandbox_image"} | {
        module
        for module, names in importlib.metadata.packages_distributions().items()
        if own.isdisjoint(map(canonicalize_name, names))
    } - {"reams", *sys.stdlib_module_names}
    assert absent >= {"torch", "transformers", "trl", "requests", "typer"}
    environment = os.environ | {"PYTHONPATH": str(site)}
    said = subprocess.check_output(
        [sys.executable, "-Pc", USE, *absent], env=environment, text=True
    )
    assert said.startswith("_kit correct\n42\n 1.0\n")
    assert "reams-grader has only the judge and the sandbox" in said
    assert not {"methods", "models", "problems"} & {p.name for p in (site / "reams").iterdir()}


def test_wheel_from_the_sdist_is_the_same(wheel, tmp_path):
    with tarfile.open(build(SdistBuilder, KIT / "grader", tmp_path)) as sdist:
        # Debian 12's Python is older than extraction filters.
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(tmp_path / "source")
    [source] = (tmp_path / "source").iterdir()
    with zipfile.ZipFile(build(WheelBuilder, source, tmp_path)) as again:
        assert sorted(again.namelist()) == sorted(wheel.namelist())
    assert not [name for name in wheel.namelist() if name.endswith((".pyc", ".jsonl"))]


def test_it_has_the_kits_version_and_offers_programs_the_same_libraries():
    needs = [Requirement(line) for line in GRADER["project"]["dependencies"]]
    assert GRADER["project"]["version"] == WHOLE["project"]["version"]
    offered = {Requirement(line).name for line in WHOLE["dependency-groups"]["sandbox"]}
    assert offered <= {need.name for need in needs}
    assert {bound.operator for need in needs for bound in need.specifier} == {">="}
