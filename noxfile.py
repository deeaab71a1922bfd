"""The kit's tasks. `nox -l` lists them, and what follows `--` goes to the task's command."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nox
from nox.command import CommandFailed

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

from locks import environment  # noqa: E402

nox.needs_version = ">=2024.4"
# The sessions share one environment, so that torch is installed once.
nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "typecheck", "tests"]

# After Ctrl-C, a run gets this long to remove its containers.
STOP_SECONDS = 60
PIP = ("-m", "pip", "--quiet")


@nox.session
def reproduce(session: nox.Session) -> None:
    """Run the experiment and write its report."""
    run_reams(session, "reproduce")


@nox.session
def reams(session: nox.Session) -> None:
    """Run any command of the kit, as in `nox -s reams -- doctor`."""
    run_reams(session)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests."""
    run(session, "pytest", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style, the format and the direction of imports."""
    run(session, "ruff", "check", ".")
    run(session, "ruff", "format", "--check", ".")
    run(session, "lint-imports")


@nox.session
def typecheck(session: nox.Session) -> None:
    """Check the source's types strictly."""
    run(session, "mypy", *session.posargs)


@nox.session
def images(session: nox.Session) -> None:
    """Build the sandbox image and the runner, for CPU and for CUDA."""
    run_reams(session, "images")


@nox.session
def base(session: nox.Session) -> None:
    """Make a Debian base image, where no image registry can be reached."""
    run_reams(session, "images", "--bootstrap-base")


@nox.session
def bundle(session: nox.Session) -> None:
    """Save the images, data and models, to run with no network."""
    run_reams(session, "bundle")


@nox.session
def bench(session: nox.Session) -> None:
    """Run the benchmarks: all of them, or those named."""
    scripts = sorted(ROOT.glob("benchmarks/*.py"))
    known = [path.stem for path in scripts if b"\ndef main(" in path.read_bytes()]
    if unknown := set(session.posargs).difference(known):
        session.error(f"No benchmark is called {min(unknown)}. Choose from {', '.join(known)}.")
    for name in session.posargs or known:
        run(session, "python", "-m", f"benchmarks.{name}")


@nox.session
def verify(session: nox.Session) -> None:
    """Execute and judge the programs under results/ again, and confirm their numbers."""
    run_reams(session, "verify")


@nox.session
def report(session: nox.Session) -> None:
    """Write the report of a run, or of one under results/, with no model or sandbox: `-- NAME`."""
    run_reams(session, "report")


@nox.session
def export(session: nox.Session) -> None:
    """Save a finished run under results/, without the public data: `-- RUN NAME`."""
    run_reams(session, "export")


@nox.session(venv_backend="virtualenv")
def examples(session: nox.Session) -> None:
    """Run a few steps of GRPO and an Inspect task on SmolLM2-135M, with today's TRL and Inspect."""
    # The kit's own environment has a far older TRL.
    session.install("torch==2.13.0", "trl>=1.20", "inspect-ai", "./grader")
    with TemporaryDirectory() as out, session.chdir("examples"):
        for way in ([], ["--tool"]):
            session.run("python", "grpo.py", *way, f"--output_dir={out}", *session.posargs)
        model = "--model=hf/HuggingFaceTB/SmolLM2-135M-Instruct"
        session.run("inspect", "eval", "inspect_scorer.py", model, f"--log-dir={out}")


@nox.session(venv_backend="virtualenv")
def lock(session: nox.Session) -> None:
    """Renew the locks from pyproject.toml. `-- --upgrade` takes the newest versions."""
    session.install("uv>=0.13")
    session.run("python", "-m", "locks.renew", *session.posargs)


@nox.session
def wheel(session: nox.Session) -> None:
    """Build the wheel, install it apart from the checkout, and run `smoke` in an empty folder."""
    locked = prepared(session) / "python"
    session.run(locked, *PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir=dist", ".")
    built = max(ROOT.glob("dist/*.whl"), key=os.path.getmtime)
    with TemporaryDirectory() as folder, TemporaryDirectory() as empty, session.chdir(empty):
        scripts = environment.borrowing(locked, Path(folder))
        session.run(scripts / "python", *PIP, "install", "--no-deps", "--ignore-installed", built)
        smoke = (str(scripts / "reams"), "reproduce", "--profile=smoke", *session.posargs)
        session.run(*smoke, env={"PYTHONPATH": None}, interrupt_timeout=STOP_SECONDS)


def run_reams(session: nox.Session, *arguments: str) -> None:
    """Paths and the exit status are as if the user had typed the command."""
    try:
        with session.chdir(session.invoked_from):
            run(session, "reams", *arguments, *session.posargs)
    except CommandFailed as failure:
        sys.exit(getattr(failure, "return_code", None) or 1)


def run(session: nox.Session, command: str, *arguments: str) -> None:
    scripts = prepared(session)
    path = os.pathsep.join([str(scripts), *os.get_exec_path()])
    # The libraries are compiled on first use. If that is not saved, each start takes far longer.
    env = {"PATH": path, "PYTHONDONTWRITEBYTECODE": None}
    session.run(scripts / command, *arguments, env=env, interrupt_timeout=STOP_SECONDS)


def prepared(session: nox.Session) -> Path:
    try:
        return environment.prepare()
    except environment.NotInstalled as error:
        session.error(str(error))
