"""Benchmarks' layouts, multiple choice, --field and --skip-unreadable, on made-up problems."""

import json
import os
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from reams.base.errors import InputError
from reams.problems.readers.choices import ASK_FOR_LETTER
from reams.problems.readers.read import is_unjudgeable
from reams.problems.sets import read_set
from reproduce.cli import reams_app

ODD = "2*(3 +"


@pytest.fixture
def saved(tmp_path):
    def saved(content, form="jsonl"):
        path = tmp_path / f"mine.{form}"
        if form == "parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
        else:
            text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            path.write_text(text, "utf-8")
        return str(path)

    return saved


def pairs(reading):
    return [(entry.problem.question, entry.answer) for entry in reading.entries]


def reams(*arguments, status=0):
    result = CliRunner().invoke(reams_app(), list(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def chat(text):
    return [{"role": "user", "content": text}]


def olympiad(answer, **more):
    return {"question": "Q?", "final_answer": [answer], "is_multiple_answer": False} | more


def textbook(answer):
    return {"data_source": "book", "question_number": "1.2", "question": "Q?", "answer": answer}


def verl(answer):
    return {
        "data_source": "mine",
        "prompt": chat("Q?"),
        "reward_model": {"style": "rule", "ground_truth": answer},
        "extra_info": {"index": 7, "question": "Raw?", "answer": "1 + 1\n#### 2"},
    }


LAYOUTS = {
    "MAWPS": ({"input": "Q?", "target": 14.0}, "Q?", "14"),
    "CARP": ({"content": "Q?", "answer": "- 3", "steps": "..."}, "Q?", "- 3"),
    "Lila": ({"Input": "Q?", "Output Answer": ["5"], "Output Program": ["print(5)"]}, "Q?", "5"),
    "verl": (verl("2"), "Q?", "2"),
    "verl, a list as text": (verl('["2"]'), "Q?", "2"),
    "TRL": ({"prompt": chat("Q?"), "solution": "2"}, "Q?", "2"),
    "TRL, in parts": ({"prompt": chat([{"type": "text", "text": "Q?"}]), "answer": 2}, "Q?", "2"),
    "ShareGPT": ({"prompt": [{"from": "human", "value": "Q?"}], "answer": 2}, "Q?", "2"),
    "a chat with its reply": (
        {"messages": [*chat("Q?"), {"role": "assistant", "content": "2"}], "label": "2"},
        "Q?",
        "2",
    ),
    "OlympiadBench": (olympiad("$x+1$", context="Let x > 0."), "Let x > 0.\nQ?", "$x+1$"),
    "several answers": (olympiad("5,120", is_multiple_answer=True), "Q?", "5, 120"),
    "a unit and an error": (
        olympiad("4.2", unit="m", error="1e-1"),
        "Q?\nThe unit of the answer is m.",
        {"value": "4.2", "tolerance": 0.1},
    ),
    "SciBench": (
        {"problem_text": "Q?", "answer_number": " 4.50", "unit": " $10^7$ km", "solution": "So."},
        "Q?\nThe unit of the answer is $10^7$ km.",
        "4.50",
    ),
    "two roots in a benchmark": (textbook("4,7"), "Q?", "4,7"),
    "TheoremQA": (
        {"Question": "\frac{1}{2}?", "Answer": [3], "Answer_type": "list", "Picture": None},
        r"\frac{1}{2}?",
        "[3]",
    ),
    "SVAMP's training file": (
        {"Question": "Add number0 . To number1 ?", "Body": "Add number0 .", "Numbers": "5.0 0.5"}
        | {"Answer": 5.5},
        "Add 5 . To 0.5 ?",
        "5.5",
    ),
    "coefficients": ({"question": "Q?", "a": 1, "b": 0, "answer": "x"}, "Q?", "x"),
    "fields that only look usual": (
        {"question": "Q?", "solution": "2", "label": "easy", "unit": "Unit 3", "context": "Shops"}
        | {"options": "calculator", "a": 1, "b": 2, "correct": True},
        "Q?",
        "2",
    ),
}


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_question_and_answer(saved, layout, form):
    record, question, answer = LAYOUTS[layout]
    assert pairs(read_set(saved([record], form))) == [(question, answer)]


def test_lila_s_file_wraps_its_problems(saved):
    file = saved([{"Source": "mine", "Instances": [LAYOUTS["Lila"][0]] * 2}], "json")
    assert pairs(read_set(file)) == [("Q?", "5")] * 2


def test_an_inner_field_never_passes_for_an_id(saved):
    [entry] = read_set(saved([{"question": "Q?", "answer": 1, "task": {"id": "t"}}])).entries
    assert entry.problem.id == "1"


def test_what_no_model_is_shown_is_said(saved):
    records = [
        {"prompt": [{"role": "system", "content": "Be brief."}, *chat("Q?")], "answer": 1},
        {"prompt": "Q?", "answer": 1, "image": "a.png", "table": "x | y"},
    ]
    messages, picture, table = read_set(saved(records)).notices
    assert messages.startswith("1 with several messages")
    assert picture.endswith("which no model is shown: line 2.")
    assert "--field context=table" in table
    assert pairs(read_set(saved(records), {"context": "table"}))[1] == ("x | y\nQ?", "1")


LETTERED = f"Q?\n(A) 7\n(B) 8\n(C) 9\n{ASK_FOR_LETTER}"


@pytest.mark.parametrize(
    "fields",
    [
        {"options": ["A)7", "B)B)8", "C) 9"], "correct": "B"},
        {"options": ["(A)7", "(B)8", "(C)9"], "label": "B", "answer": None},
        {"options": {"A": "7", "B": "8", "C": "9", "D": None}, "label": "B"},
        {"choices": {"text": ["7", "8", "9"], "label": ["A", "B", "C"]}, "answerKey": "B"},
        {"choices": [{"text": n} for n in "789"], "answer": "B"},
        {"choices": ["7", "8", "9"], "answer": 1},
        {"choices": [7, 8, 9], "answer": "B"},
        {"options": "['7', '8', '9']", "answer": "B"},
        {"A": 7, "B": 8, "C": 9, "answer": "B"},
        {"A": 7, "B": 8, "C": 9, "correct": "B"},
        {"Option 1": 7, "Option 2": 8, "Option 3": 9, "answer": "B"},
    ],
)
def test_options_become_part_of_the_question(saved, fields):
    assert pairs(read_set(saved([{"question": "Q?"} | fields]))) == [(LETTERED, "B")]


def test_options_in_one_text_stay_as_they_are_and_are_never_given_twice(saved):
    records = [
        {"question": "Q?", "options": "A) 7 B) 8", "Answer": "B"},
        {"question": "A) 7 or B) 8?", "options": ["7", "8"], "answer": "B"},
        {"question": "7 or 8?", "options": ["7", "8"], "answer": "B"},
    ]
    assert [question for question, _ in pairs(read_set(saved(records)))] == [
        f"Q?\nA) 7 B) 8\n{ASK_FOR_LETTER}",
        "A) 7 or B) 8?",
        f"7 or 8?\n(A) 7\n(B) 8\n{ASK_FOR_LETTER}",
    ]


def numbered(*answers, options=("7", "8", "9")):
    return [{"question": "Q?", "choices": options, "answer": answer} for answer in answers]


def test_the_whole_file_shows_what_a_number_refers_to(saved):
    assert pairs(read_set(saved(numbered("0", "2")))) == [(LETTERED, "A"), (LETTERED, "C")]
    assert pairs(read_set(saved(numbered("3", "2")))) == [(LETTERED, "C"), (LETTERED, "B")]
    assert pairs(read_set(saved(numbered(8)))) == [("Q?\nOptions:\n- 7\n- 8\n- 9", "8")]
    for records in (numbered("1", "2"), numbered(2, options=["1", "2", "3"])):
        with pytest.raises(InputError, match="may be an option's text, or its number"):
            read_set(saved(records))


@pytest.mark.parametrize(
    ("content", "form", "answer"),
    [
        ("Frage;Lösung;answer\nQ?;2;9\n", "csv", "Lösung"),
        ([{"frage": "Q?", "answer": 9, "key": {"is": 2}}], "jsonl", "key.is"),
        ([{"frage": "Q?", "answer": 9, "key": {"is": 2}}], "parquet", "key.is"),
        ([{"items": [{"frage": "Q?", "key": 2}]}], "json", "key"),
    ],
)
def test_field_names_any_column(saved, content, form, answer):
    flags = ["--field", "question=Frage", "--field", f"answer={answer}"]
    [line], _ = reams("problems", saved(content, form), *flags)
    assert (line["question"], line["answer"]) == ("Q?", "2")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"category": "level"}, "no field is named `level`.*'reward_model.ground_truth'"),
        ({"answers": "x"}, "Did you mean answer"),
        ({"answer": ""}, "--field answer=NAME"),
    ],
)
def test_a_field_that_is_not_there_is_refused(saved, fields, cause):
    with pytest.raises(InputError, match=cause):
        read_set(saved([verl("2")]), fields, skip_unreadable=True)


FAULTY = "\n".join(
    [
        '{"question": "A?", "answer": 1}',
        '{"question": "B?", "answer": "cut o',
        '{"question": "C?", "answer": 3',
        json.dumps({"question": "D?", "answer": ODD}),
        '{"question": "E?", "answer": 1, "answer": 2}',
        '{"question": "F?", "answer": 6, "id": 1}',
        '{"question": "G?", "answer": 7}',
    ]
)


def test_unreadable_rows_are_refused_or_else_left_out_and_counted(saved):
    with pytest.raises(InputError, match="--skip-unreadable"):
        read_set(saved(FAULTY))
    lines, said = reams("problems", saved(FAULTY), "--skip-unreadable")
    assert [(line["id"], line["question"]) for line in lines] == [("1", "A?"), ("7", "G?")]
    assert "left out 5 of 7 rows" in said
    assert all(f"line {number}: " in said for number in range(2, 7))


def test_skipping_never_hides_a_file_that_is_broken_whole(saved):
    with pytest.raises(InputError, match="No row of"):
        read_set(saved([{"question": "Q?", "answer": ODD}]), skip_unreadable=True)
    with pytest.raises(InputError, match="line 3: this is not valid JSON"):
        read_set(saved('[\n{"question": "Q?", "answer": 1},\n{oops}\n]'), skip_unreadable=True)


def test_a_benchmark_keeps_its_odd_answers_as_unjudgeable_unless_told_to_skip(saved):
    file = saved([textbook("1"), textbook(ODD), textbook("")])
    kept = read_set(file)
    assert list(map(is_unjudgeable, kept.entries)) == [False, True, True]
    assert kept.notices == ["2 unjudgeable, and so never counted as solved: line 2, line 3."]
    skipped = read_set(file, skip_unreadable=True)
    assert (len(skipped.entries), len(skipped.left_out)) == (1, 2)


def test_the_rl_sets_can_be_printed():
    assert len(reams("problems", "rl-held-out")[0]) == 156


def test_the_judge_command_names_fields_and_goes_on_past_unreadable_lines(saved):
    keys = [["4"], "n/a", ODD, "x \neq 4", "5"]
    lines = [json.dumps({"id": n, "reply": "4", "key": {"is": key}}) for n, key in enumerate(keys)]
    command = ["judge", saved("\n".join([*lines, "{oops"]))]
    command += ["--field", "output=reply", "--field", "answer=key.is"]
    found, said = reams(*command, status=2)
    assert not found and "line 2: the answer is missing" in said and "--skip-unreadable" in said
    found, said = reams(*command, "--skip-unreadable")
    odd = "unjudgeable"
    assert [line["verdict"] for line in found] == ["correct", odd, odd, odd, "wrong", odd]
    assert [line.get("id") for line in found] == [0, 1, 2, 3, 4, None]
    assert "4 of 6 lines" in said


def test_the_judge_command_uses_the_question(saved):
    line = {"output": "The answer is 8.", "answer": "B"}
    asked = [line, line | {"question": "Q?\n(A) 7\n(B) 8"}]
    found, _ = reams("judge", saved("\n".join(map(json.dumps, asked))))
    assert [line["verdict"] for line in found] == ["no_answer", "correct"]


PUBLISHED = {
    "aqua/test.jsonl": 254,
    "carp_en/test.jsonl": 976,
    "college_math/test.jsonl": 2818,
    "gaokao2023en/test.jsonl": 385,
    "minerva_math/test.jsonl": 272,
    "olympiadbench/test.jsonl": 675,
    "sat_math/test.jsonl": 32,
    "original/calculus.json": 42,
    "asdiv/test.jsonl": 2215,
    "math/test.jsonl": 5000,
    "mawps/singleop.jsonl": 562,
    "theoremqa_test.json": 800,
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_file_loads_whole(name):
    mirror = os.environ.get("REAMS_MIRROR")
    if not (files := list(Path(mirror).glob(f"*/*/*/**/{name}")) if mirror else []):
        pytest.skip("needs a REAMS_MIRROR folder that holds the benchmark files")
    reading = read_set(str(files[0]))
    assert (len(reading.entries), reading.left_out) == (PUBLISHED[name], [])
    if name.startswith(("aqua", "sat")):
        assert all(entry.problem.question.endswith(ASK_FOR_LETTER) for entry in reading.entries)
