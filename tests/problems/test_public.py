import difflib
import json
import re
from collections import Counter

import pytest

from reams.base.errors import InputError
from reams.base.files import KIT
from reams.judge import check_answer
from reams.problem import COURSES, MATH_TOPICS
from reams.problems.published import public
from reams.problems.published.key import mathq_answer
from reams.problems.published.sources import fetch_source
from reams.problems.sample import sample
from reams.problems.sets import SETS, load_problems


def test_the_key_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("REAMS_CACHE", str(tmp_path))
    monkeypatch.setenv("REAMS_MIRROR", str(tmp_path))
    assert "-4" in json.dumps(mathq_answer("MATH_Algebra_Question_01"))
    with pytest.raises(InputError, match="not a mathQ id"):
        mathq_answer("18.01_Question_99")


@pytest.mark.parametrize(
    ("expression", "count"),
    [("( 7.0 - ( 2.0 * 3.0 ) )", 2), ("-3*-4", 1), ("8.0", 0), ("5/.5+1", 2)],
)
def test_a_sign_is_not_an_operation(expression, count):
    assert public.count_operations(expression) == count


@pytest.mark.public_data
def test_mathq_is_the_papers_265_original_questions():
    entries = load_problems("mathq")
    categories = Counter(entry.problem.category for entry in entries)
    assert categories == dict.fromkeys(COURSES, 25) | dict.fromkeys(MATH_TOPICS, 15)
    labels = Counter(entry.tags["codex_label"] for entry in entries)
    assert labels == {"zero-shot": 190, "few-shot": 26, "manual": 49}
    files = {file.stem: file for file in fetch_source("mathq").rglob("*.json")}
    for entry in entries:
        record = json.loads(files[entry.problem.id].read_bytes())
        assert entry.problem.question == record["Original question"]


@pytest.mark.public_data
def test_every_svamp_answer_is_the_value_of_its_equation():
    records = json.loads((fetch_source("svamp") / "SVAMP.json").read_bytes())
    entries = load_problems("svamp")
    # The file was just verified by checksum, and its equations hold only numbers and operators.
    assert [int(entry.answer) for entry in entries] == [eval(r["Equation"]) for r in records]
    assert Counter(entry.tags["operations"] for entry in entries) == {0: 1, 1: 762, 2: 237}


@pytest.mark.public_data
def test_svamp_without_its_questions_is_paired_with_svamp():
    whole, cut = (sample(load_problems(name), 40, 3) for name in ("svamp", "svamp-no-question"))
    for before, after in zip(whole, cut, strict=True):
        assert (before.problem.id, before.answer) == (after.problem.id, after.answer)
        assert before.problem.question.startswith(after.problem.question + " ")


@pytest.mark.public_data
def test_gsm8k_has_whole_answers_and_splits_that_do_not_overlap():
    test, train = load_problems("gsm8k"), load_problems("gsm8k-train")
    assert (len(test), len(train)) == (1319, 7473)
    assert all(entry.answer.lstrip("-").isdigit() for entry in test + train)
    assert not {e.problem.question for e in test} & {e.problem.question for e in train}
    assert (test[0].answer, test[0].tags) == ("18", {"operations": 3})


@pytest.mark.public_data
@pytest.mark.parametrize(
    ("name", "path"),
    [("mathq", "data"), ("svamp", "SVAMP.json"), ("gsm8k", "grade_school_math/data/test.jsonl")],
)
def test_the_public_files_read_alike_as_a_users_own(name, path):
    own = load_problems(str(fetch_source(name) / path))
    for mine, known in zip(own, load_problems(name), strict=True):
        assert mine.problem.question.split() == known.problem.question.split()
        assert mine.answer == known.tags.get("published_answer") or mine.answer == known.answer
        assert mine.tags.get("operations") == known.tags.get("operations")
        if name != "gsm8k":
            assert mine.problem.id == known.problem.id
            assert mine.problem.category == known.problem.category


@pytest.mark.public_data
def test_the_development_set_has_mathqs_shape_and_none_of_its_problems():
    entries = load_problems("mathq-dev")
    sizes = Counter(entry.problem.category for entry in entries)
    assert sizes == dict.fromkeys(COURSES[:-1], 25) | dict.fromkeys(MATH_TOPICS, 15) | {"18.06": 44}
    levels = Counter(e.tags["level"] for e in entries if e.problem.category in MATH_TOPICS)
    assert [levels[level] for level in range(1, 6)] == [18, 31, 15, 17, 9]
    for entry in entries:
        check_answer(entry.answer)

    def words(question):
        return re.findall(r"[a-z]+|\d+", re.sub(r"\\[a-z]+", " ", question.lower()))

    theirs = [words(entry.problem.question) for entry in load_problems("mathq")]

    def is_in_mathq(question):
        """mathQ retyped its questions, so equal texts would miss some."""
        return bool(difflib.get_close_matches(words(question), theirs, 1, cutoff=0.8))

    assert [e.problem.id for e in entries if is_in_mathq(e.problem.question)] == []
    copied = (70, 694, 1200, 1214, 1220, 3477, 3492, 3595)  # The check finds those that mathQ has.
    rows = (fetch_source("math-test") / "src/data/math/test.jsonl").read_bytes().splitlines()
    assert all(is_in_mathq(json.loads(rows[number])["problem"]) for number in copied)


@pytest.mark.public_data
@pytest.mark.parametrize("name", SETS)
def test_a_set_is_as_it_is_declared_and_the_manual_lists_it(name):
    entries = load_problems(name)
    assert len({entry.problem.id for entry in entries}) == len(entries) == SETS[name].size
    assert f"| `{name}` | {len(entries):,} |" in (KIT / "docs/problems.md").read_text("utf-8")
