import pytest
from typer.testing import CliRunner

from reams.base.errors import InputError
from reproduce.cli import reams_app
from reproduce.config.overrides import with_file_settings
from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.host.planning.plan import make_plan
from reproduce.report.build import write_report
from reproduce.store.folder import load_run

ROWS = "ask,is\nTwice 21?,42\nTwice 3?,2*(\nHalf of 84?,42\n"
FLAGS = ["--field", "question=ask", "--field", "answer=is", "--skip-unreadable"]


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """The profile that a command would run."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(ROWS)

    def chosen(*arguments):
        profiles = []
        with monkeypatch.context() as patch:
            patch.setattr(session, "reproduce", lambda profile, *_: profiles.append(profile))
            result = CliRunner().invoke(reams_app(), [*arguments, "--profile", "smoke", *FLAGS])
        assert result.exit_code == 0, result.output
        return profiles[0]

    return chosen


def test_rows_left_out_are_shown_in_the_terminal_the_manifest_and_the_report(
    chosen, kit, scripted, capsys
):
    kit.model = scripted(lambda request: "print(6 * 7)")
    out = kit.run(chosen("reproduce", "--problems", "mine.csv", "--methods", "zero-shot"))
    assert "left out 1 of 3 rows" in capsys.readouterr().err
    run = load_run(out)
    assert [problem.id for problem in run.problems] == ["1", "3"]
    [row] = run.manifest.readings["mine.csv"].left_out
    assert row.startswith("row 3: ")

    page = write_report(out).read_text("utf-8")
    assert "1 of the 3 rows of mine.csv" in page and "Left out: row 3" in page


def test_the_flags_of_train_are_for_the_training_file(chosen):
    plan = make_plan(chosen("train", "--set", "rl.data.file=mine.csv"))
    facts = plan.manifest.readings["mine.csv (training)"]
    assert (facts.problems, len(facts.left_out)) == (2, 1)


def test_the_flags_are_profile_keys(chosen, tmp_path):
    keys = 'skip_unreadable = true\nfields = {question = "ask", answer = "is"}'
    experiment = f'[[experiments]]\nset = "mine.csv"\nmethods = ["zero-shot"]\n{keys}'
    (tmp_path / "own.toml").write_text(f'extends = "smoke"\n{experiment}')
    flagged = chosen("reproduce", "--problems", "mine.csv", "--methods", "zero-shot")
    assert load_profile("own.toml").experiments == flagged.experiments
    with pytest.raises(InputError, match="Did you mean answer"):
        load_profile("own.toml", ["rl.data.fields.answers=is"])


def test_a_field_with_no_file_to_apply_to_is_refused():
    with pytest.raises(InputError, match="this run reads none"):
        with_file_settings(load_profile("smoke"), {"answer": "is"}, skip_unreadable=False)
