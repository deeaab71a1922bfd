"""Whatever a user starts first must work: any module, and any benchmark."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import noxfile

ROOT = Path(__file__).parents[2]
PACKAGES = ("reams", "baselines", "rl_codet5", "reproduce")
EACH_FIRST = f"""
import importlib, sys

for module in sys.argv[1:]:
    for name in [name for name in sys.modules if name.partition(".")[0] in {PACKAGES}]:
        del sys.modules[name]
    importlib.import_module(module)
"""


def test_every_module_can_be_the_first_to_be_imported():
    """A loop of imports fails only when it is entered at the wrong module."""
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("[a-z]*.py"))
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]
    subprocess.run([sys.executable, "-c", EACH_FIRST, *modules], cwd=ROOT, check=True)


def test_every_benchmark_that_nox_starts_needs_no_argument(monkeypatch):
    class Parsed(Exception):
        pass

    def parse_nothing(parser):
        parser.parse_known_args([])
        raise Parsed

    started = []
    monkeypatch.setattr(noxfile, "run", lambda *command: started.append(command[-1]))
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_nothing)

    noxfile.bench(SimpleNamespace(posargs=[]))

    assert "benchmarks.inference" in started
    for name in started:
        with pytest.raises(Parsed):
            importlib.import_module(name).main()
