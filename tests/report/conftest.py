import pytest

from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.grades.overrules import item_of
from reproduce.report.build import write_report
from reproduce.store.folder import load_run, write_lines
from tests.synthetic_run import FULL, write_run

# Markup of HTML, Typst, LaTeX and a spreadsheet, all of which must come out as it went in.
MARKUP = '=1+1 </script><b id="injected">#panic("x") \\input{x} $_ & 50%'


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture
def make_run(tmp_path):
    def make(layout, name="run", **options):
        return write_run(tmp_path / name, layout, **options)

    return make


@pytest.fixture(scope="session")
def graded_of():
    return lambda folder: grade_run(load_run(folder))


@pytest.fixture(scope="session")
def rewrite():
    """Replaces each line of one of a run's files by `change(line)`, or drops it for None."""

    def rewrite(folder, kind, change):
        lines = map(change, getattr(load_run(folder), kind))
        write_lines(folder / f"{kind}.jsonl", [line for line in lines if line])

    return rewrite


@pytest.fixture(scope="session")
def overrule():
    def overrule(folder, record, verdict, reason="Checked by eye."):
        with (folder / "overrules.toml").open("a") as file:
            file.write(f'[[overrule]]\nitem = "{item_of(record)}"\nverdict = "{verdict}"\n')
            file.write(f"reason = '{reason}'\n")

    return overrule


@pytest.fixture(scope="session")
def reported(tmp_path_factory, rewrite, overrule):
    """A small run with every kind of experiment and with markup in its texts, and its report."""
    layout = [(name, max(13, n // 10), methods) for name, n, methods in FULL]
    folder = write_run(tmp_path_factory.mktemp("reported"), layout, seeds=(0, 1))

    def mark_problem(problem):
        if problem.answer != "1":
            return problem
        return problem.model_copy(update={"question": MARKUP, "category": MARKUP})

    def mark_record(record):
        if (record.problem, record.verdict) == ("18.03_Question_01", "wrong"):
            return record.model_copy(update={"output": f"2\n{record.output}"})  # It is disputed.
        if record.problem != "18.02_Question_01":
            return record
        texts = dict.fromkeys(("program", "output", "reason", "final", "stderr"), MARKUP)
        return record.model_copy(update=texts)

    rewrite(folder, "problems", mark_problem)
    rewrite(folder, "records", mark_record)
    right = [
        r for r in load_run(folder).records if (r.method, r.verdict) == ("zero-shot", "correct")
    ]
    overrule(folder, next(r for r in right if r.output != MARKUP), "wrong", MARKUP)
    write_report(folder)
    return folder
