import json
import re

import pytest

from reams.base.errors import InputError
from reproduce.analysis.grades.overrules import item_of
from reproduce.commands.reporting import compare, review
from reproduce.store.folder import load_run

SYSTEMS = ["zero-shot", "reams"]


def test_compare_pairs_shared_problems(make_run, capsys):
    a = make_run([("mathq", 30, SYSTEMS)], "a", chance=1)
    b = make_run([("mathq", 8, ["zero-shot", "direct"])], "b", chance=0)
    compare([a, b], as_json=True)
    row = json.loads(capsys.readouterr().out)
    assert (row["method"], row["n"], row["only_a"], row["only_b"]) == ("zero-shot", 8, 8, 0)
    assert row["p"] == pytest.approx(2 / 2**8)
    compare([a, b, a])
    assert capsys.readouterr().out.count("zero-shot") == 2, "a table for each other run"


def test_compare_pairs_runs_that_differ_only_in_their_seeds(make_run, capsys):
    runs = [make_run([("mathq", 8, ["resample"])], str(seed), seeds=(seed,)) for seed in (1, 2)]
    compare(runs, as_json=True)
    assert json.loads(capsys.readouterr().out)["n"] == 8


def test_compare_does_not_pair_different_questions_with_one_id(make_run, rewrite):
    a, b = (make_run([("mine.csv", 5, SYSTEMS)], name) for name in "ab")
    rewrite(b, "problems", lambda problem: problem.model_copy(update={"question": "Another."}))
    with pytest.raises(InputError, match="no method on the same problems"):
        compare([a, b])


def test_compare_refuses_what_is_not_two_runs(make_run, tmp_path):
    run = make_run([("mathq", 2, SYSTEMS)])
    with pytest.raises(InputError, match="at least two"):
        compare([run])
    with pytest.raises(InputError, match="not a run's folder"):
        compare([run, tmp_path])


def test_a_review_offers_just_the_disputed_outputs(make_run, rewrite, overrule):
    folder = make_run([("mathq", 13, SYSTEMS)], chance=0)
    answers = {problem.id: problem.answer for problem in load_run(folder).problems}

    def in_passing(record):
        shown = {"output": f"{answers[record.problem]}\n{record.output}"}
        return record.model_copy(update=shown) if record.problem.startswith("MATH") else record

    def offered(**options):
        review(folder, **options)
        return set(re.findall(r'data-item="(\w+)"', (folder / "review.html").read_text("utf-8")))

    rewrite(folder, "records", in_passing)
    first, *others = (r for r in load_run(folder).records if r.problem.startswith("MATH"))
    assert offered() == {item_of(record) for record in (first, *others)} != offered(sample=True)
    overrule(folder, first, "wrong")
    assert offered() == {item_of(record) for record in (first, *others)}
    new, earlier = (folder / "review.html").read_text("utf-8").split("Your earlier verdicts")
    assert f'data-item="{item_of(first)}"' in earlier and f'data-item="{item_of(first)}"' not in new


def test_a_review_hides_methods_and_its_entries_overrule(make_run, graded_of):
    folder = make_run([("mathq", 40, SYSTEMS)], chance=0.2)
    review(folder, limit=8)
    page = (folder / "review.html").read_text("utf-8")
    assert not re.search("zero-shot|reams|coder|sympy", page.partition("<script>")[0])
    assert 3 <= page.count("<strong>correct.") <= 5
    assert not list(folder.glob("overrules*")), "or the browser would save under another name"

    items = re.findall(r"item (\w{12})<", page)
    entries = (f'[[overrule]]\nitem = "{item}"\nverdict = "wrong"\n' for item in items)
    (folder / "overrules.toml").write_text("".join(entries))
    assert list(graded_of(folder).overrules) == items

    review(folder, limit=8)
    again = re.findall(r"item (\w{12})<", (folder / "review.html").read_text("utf-8"))
    assert len({*again}) == 16 and {*again[8:]} == {*items}


@pytest.mark.parametrize("name", ["overrules (1).toml", "overrules(2).toml", "overrules-2.toml"])
def test_a_save_that_the_browser_numbered_is_never_ignored(make_run, graded_of, overrule, name):
    folder = make_run([("mathq", 13, SYSTEMS)], chance=0)
    first, second, *_ = load_run(folder).records
    overrule(folder, first, "correct")
    (folder / "overrules.toml").rename(folder / name)
    # Earlier releases left a file with no entry.
    (folder / "overrules.toml").write_text("format = 1\n")
    assert list(graded_of(folder).overrules) == [item_of(first)]

    overrule(folder, second, "correct")
    with pytest.raises(InputError, match=f"several saves.*{re.escape(name)}"):
        graded_of(folder)


def test_a_plot_with_no_picture_is_shown_by_its_program(make_run):
    folder = make_run([("mathq", 1, ["zero-shot"])], chance=1)
    (folder / "plots/line.png").unlink()
    review(folder)
    assert "import sympy as sp" in (folder / "review.html").read_text("utf-8")
