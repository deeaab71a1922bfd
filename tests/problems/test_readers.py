import csv
import datetime
import io
import json
import re
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.cell_range import CellRange

from reams.base.errors import InputError
from reams.problems.readers import delimited, documents, read, table, workbook
from reams.problems.sets import load_problems
from reams.rewards import answer_reward
from reproduce.commands.preparing import problems

HEADER = ["id", "category", "question", "answer"]
ROWS = [
    ["1", "18.01", 'Zoë asks: "what is 5/2, as a decimal?"', "2.5"],
    ["2", "Algebra", "Two lines;\nwhat is 25 × 50?", "1250"],
    ["3", "Algebra", "Halve the square root of 2.", r"\frac{\sqrt{2}}{2}"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, change=lambda sheet: None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content)
    return content.getvalue()


def as_parquet(records):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), content)
    return content.getvalue()


def as_rows(entries):
    return [[e.problem.id, e.problem.category, e.problem.question, e.answer] for e in entries]


@pytest.fixture
def load(tmp_path):
    def load(content, name="mine.csv"):
        file = tmp_path / name
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_problems(str(file))

    return load


@pytest.fixture
def answers(load):
    def answers(cells, delimiter=","):
        rows = [["question", "answer"], *(["Q?", cell] for cell in cells)]
        return [entry.answer for entry in load(as_csv(rows, delimiter))]

    return answers


CLEAN = as_csv([HEADER, *ROWS])
SAVED = {
    "clean": CLEAN,
    "tabs in UTF-16": as_csv([HEADER, *ROWS], "\t").encode("utf-16"),
    "German Excel": as_csv([HEADER, ["1", "18,01", ROWS[0][2], "2,5"], *ROWS[1:]], ";").encode(
        "cp1252"
    ),
    "a title": '\ufeffsep=,\n"Week 3; quiz,,\n\n' + CLEAN,
    "blank rows and a footnote": as_csv([HEADER, [], ROWS[0], [" "] * 4, *ROWS[1:], ["Set by me"]]),
    "case and spaces": as_csv(
        [[" Problem_ID", "SUBJECT ", "Question:", "finalAnswer"]]
        + [[f" {a}\u00a0", b.upper(), f" {c} ", f"{d}\u200b "] for a, b, c, d in ROWS]
    ),
    "spaces round quotes": CLEAN.replace(',"Two', ', "Two').replace('50?"', '50?" '),
    "other columns": as_csv([["", *HEADER[::-1], "notes"], *([0, *r[::-1], "x"] for r in ROWS)]),
    "two files joined": as_csv([HEADER, ROWS[0]]) + "\ufeff" + as_csv([HEADER, *ROWS[1:]]),
    "JSON": json.dumps(OBJECTS, indent=2),
    "JSON, wrapped": json.dumps({"title": "Quiz", "authors": [{"name": "A"}], "items": OBJECTS}),
    "JSON, by id": json.dumps({o["id"]: {k: o[k] for k in HEADER[1:]} for o in OBJECTS}),
    "JSON Lines": "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
    "JSON, from jq": "\n".join(json.dumps(o, indent=2) for o in OBJECTS),
    "Parquet": as_parquet(OBJECTS),
    "JSON, labelled": json.dumps({"label": "Quiz", "content": "Week 3", "items": OBJECTS}),
    "xlsx, beside other figures": as_xlsx(
        [HEADER, *ROWS], lambda sheet: sheet.parent.create_sheet().append(["Input", "Target"])
    ),
    "xlsx": as_xlsx([["Quiz"], [], HEADER, [1, 18.01, ROWS[0][2], 2.5], [], *ROWS[1:]]),
    "xlsx, with a blank cell in its last corner": as_xlsx(
        [HEADER, *ROWS], lambda sheet: setattr(sheet["XFD1048576"], "number_format", "@")
    ),
    "xlsx, merged": as_xlsx([HEADER, *ROWS], lambda sheet: sheet.merge_cells("B3:B4")),
    "xlsx, with all else merged": as_xlsx(
        [HEADER, *ROWS], lambda sheet: sheet.merged_cells.ranges.add(CellRange("F1:XFD1048576"))
    ),
    "xlsx, merged to the last row": as_xlsx(
        [HEADER, *ROWS[:2], ["3", "hidden", *ROWS[2][2:]]],
        lambda sheet: sheet.merged_cells.ranges.add(CellRange("B3:B1048576")),
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_like_a_clean_file(load, way):
    assert as_rows(load(SAVED[way])) == ROWS


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.text(' a",;\t\n', max_size=8), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(questions, delimiter):
    text = as_csv([["question", "answer"], *([q, "1"] for q in questions)], delimiter)
    rows = delimited.delimited_rows("f", text.replace("\r\n", "\n"))
    assert [row.get("question") for row in rows] == questions


@pytest.mark.parametrize("question", ['"Half" of 6?', '"Twice 6?'])
def test_a_stray_quote_swallows_no_rows(load, question):
    with pytest.raises(InputError, match="row 3: a cell opens with a double quote"):
        load(f'question\tanswer\nA 6" nail?\t6\n{question}\t3\nThrice 6?\t18\n')


def test_what_the_command_prints_can_be_read_again(load, capsys):
    problems("starter")
    assert as_rows(load(capsys.readouterr().out)) == as_rows(load_problems("starter"))


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["1,250", "1.250", "$1,250.50", "−3.0"], ["1250", "1.25", "1250.5", "-3"]),
        (",", ["2.50", "0.5000", "0.50", "18.00"], ["2.50", "0.500", "0.5", "18"]),
        (",", ["1 250", "1'250", "0,05", "007"], ["1250", "1250", "0.05", "007"]),
        (",", ["'1/2", '="3/4"', "1, 2", "(1,2)"], ["1/2", "3/4", "1, 2", "(1,2)"]),
        (";", ["2,5", "1,250", "1.234,5", "1.234.567"], ["2.5", "1.25", "1234.5", "1234567"]),
        (
            ";",
            ["12,5 %", "2,5 cm", "x = 0,5", "1,5E-03"],
            ["12.5%", "2.5 cm", "x = 0.5", "0.0015"],
        ),
        (";", ["2.5", "1,250", "1.250", "(1,2)"], ["2.5", "1250", "1.25", "(1,2)"]),
        (",", ["１２．５", "1.25E+01", "6.02e23"], ["12.5", "12.5", "6.02e23"]),
        (",", ["1 1/2", "-2  3/10"], ["3/2", "-23/10"]),
        ("\t", ["3.142", "1,234,567"], ["3.142", "1234567"]),
        ("\t", ["2,5", "0,25"], ["2.5", "0.25"]),
    ],
)
def test_numbers_as_people_write_them(answers, delimiter, cells, expected):
    assert answers(cells, delimiter) == expected


@pytest.mark.parametrize(
    ("delimiter", "cells", "cause"),
    [
        (";", ["1,250"], "may mean 1250 or the decimal 1.250"),
        (";", ["1.250"], "may mean 1250 or the decimal 1.250"),
        (";", ["1.250", "2,5"], "may mean 1250"),
        ("\t", ["1,250"], "may mean 1250"),
        (",", ["2,5"], r"Write 2.5, or \{2, 5\}"),
        (";", ["2,5", "0.5"], "a decimal or two numbers"),
        (";", ["(1,5; 2,5)"], "may be a decimal comma"),
        (";", ["2,5*x"], "may be a decimal comma"),
        *(
            (",", [date], "is a date or a time")
            for date in ("2-Jan", "Mar-04", "1/2/2024", "2024-01-02 00:00:00", "02. Mai", "3:02:00")
        ),
        (",", ["1.23457E+11"], "a spreadsheet rounded"),
        (",", ["(1.5)"], "Write -1.5 or 1.5"),
        (",", ["1.5-"], "Write -1.5 or 1.5"),
        (",", ["about 12.5"], "is an estimate"),
        (",", ["#NAME?"], "spreadsheet's error"),
        (",", ["=A1+B1"], "is a formula"),
        (",", [" "], "answer is missing"),
        (",", ["N/A"], "answer is missing"),
        (",", ["2*(3 +"], r"2\*\(3 \+"),
        (",", ['{"value": "3", "colour": "red"}'], "colour"),
        (",", ["9" * 2001], "limit of 2,000"),
    ],
)
def test_a_doubtful_answer_names_its_row_and_cause(answers, delimiter, cells, cause):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        answers(cells, delimiter)


def test_the_mend_for_an_answer_that_is_a_date_works(answers):
    entry = {"kind": "word", "value": "2024-01-02"}
    assert answers([json.dumps(entry)]) == [entry]


def test_all_faults_come_in_one_message(load):
    rows = [HEADER, ROWS[1], ["2", "", "Q?", "1"], [], ["4", "", "Q?", ""], ["5", "", "", "1"]]
    with pytest.raises(InputError) as raised:
        load(as_csv(rows) + "6,,Add 1, 2 and 3,6\n")
    expected = [
        "row 3: duplicate id '2', first used in row 2",
        "row 5: the answer is missing",
        "row 6: the question is missing",
        "row 7: it has 5 cells and the header has 4",
        "--skip-unreadable",
    ]
    for line, start in zip(str(raised.value).splitlines()[1:], expected, strict=True):
        assert line.strip().startswith(start)


def test_a_split_cell_is_noticed_when_it_spills_into_a_blank_column(load):
    with pytest.raises(InputError, match="row 3: it has 4 cells"):
        load("question,answer,category\nTwice 2?,4,\nThe sum of 1,2,3,\n")
    assert len(load("question,answer\nTwice 2?,4,\nTwice 3?,6,\n")) == 2


@pytest.mark.parametrize(
    "rows",
    [
        "A?,1,250",
        "A?,4\nB?,1,250",
        "A?,4,Algebra\nB?,$1,250.50",
        "A?,4\nTwice 1,250?,2500",
    ],
)
def test_a_split_number_is_noticed_when_it_fills_a_column_that_was_left_off(load, rows):
    with pytest.raises(InputError, match="`1,250` may be one number"):
        load(f"question,answer,category\n{rows}\n")


@pytest.mark.parametrize(
    "text",
    [
        "question,answer,category\nA?,4\nB?,1, 250",
        "question,answer,category\nA?,4,\nB?,1,250",
        "question,answer,page\nA?,4,99\nB?,1,250",
        "question,answer,id\nA?,4,249\nB?,1,250",
    ],
)
def test_a_number_that_belongs_after_the_answer_is_left_there(load, text):
    assert [entry.answer for entry in load(text)] == ["4", "1"]


@pytest.mark.parametrize(
    "latex", [r"x \neq 0", r"\nabla f", r"a \notin S", r"$x \to 0$", r"$h\nu$", r"5 \rfloor"]
)
def test_latex_with_single_backslashes_in_json_is_refused(load, latex):
    with pytest.raises(InputError, match="the question holds a control character"):
        load(f'{{"question": "Let {latex}.", "answer": 1}}')


@pytest.mark.parametrize(
    "question", ["Solve\neq 1: x = 2", "It is $5.\ne is $2.", "Cats\tand dogs", "Let\nu = 3"]
)
def test_a_real_line_break_or_tab_is_not_taken_for_latex(load, question):
    [entry] = load(json.dumps({"question": question, "answer": 1}))
    assert entry.problem.question == question


def test_parquet_that_unpacks_too_far_is_refused(load, monkeypatch):
    monkeypatch.setattr(read, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        load(as_parquet([{"question": "x" * 1000, "answer": "1"}] * 100))


def test_a_workbooks_formats_are_read_as_shown(load):
    def formats(sheet):
        for cell, style in (("B2", "0%"), ("B3", "# ?/?"), ("B4", "0.0"), ("B5", '0" %"')):
            sheet[cell].number_format = style

    rows = [["question", "answer"], *(["Q?", v] for v in (0.07, 1 / 3, 3.142, 5, 0.1 + 0.2))]
    assert [e.answer for e in load(as_xlsx(rows, formats))] == ["7%", "1/3", "3.142", "5", "0.3"]


def rich(*runs):
    """A run that starts with ^, _, ~ or * is raised, lowered, struck out or bold."""
    fonts = {"^": {"vertAlign": "superscript"}, "_": {"vertAlign": "subscript"}}
    fonts |= {"~": {"strike": True}, "*": {"b": True}}
    return CellRichText(
        *(TextBlock(InlineFont(**fonts[r[0]]), r[1:]) if r[0] in fonts else r for r in runs)
    )


def with_shared_strings(content):
    """As Excel and LibreOffice save it. openpyxl writes each string in its cell."""
    strings, saved = [], io.BytesIO()

    def share(cell):
        strings.append(b"<si>" + cell[1] + b"</si>")
        return b't="s"><v>%d</v>' % (len(strings) - 1)

    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved, "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        sheet = "xl/worksheets/sheet1.xml"
        files[sheet] = re.sub(rb't="inlineStr"><is>(.*?)</is>', share, files[sheet])
        space = openpyxl.xml.constants.SHEET_MAIN_NS.encode()
        files["xl/sharedStrings.xml"] = b'<sst xmlns="%s">%s</sst>' % (space, b"".join(strings))
        kind = openpyxl.xml.constants.SHARED_STRINGS.encode()
        part = b'<Override PartName="/xl/sharedStrings.xml" ContentType="%s"/></Types>' % kind
        files["[Content_Types].xml"] = files["[Content_Types].xml"].replace(b"</Types>", part)
        for name, data in files.items():
            new.writestr(name, data)
    assert strings
    return saved.getvalue()


@pytest.mark.parametrize("saved", [bytes, with_shared_strings])
def test_a_workbooks_raised_lowered_and_struck_text_keeps_its_meaning(load, saved):
    rows = [
        [rich("*quest", "ion"), "answer"],
        [rich("What is 2", "^5", "?"), rich("2", "^1", "^0")],
        [rich("Find the 3", "^rd", " a", "_n", " at 30", "^o", "."), rich("x", "^n+1 ", "- 1")],
        [rich("Write ", "*five", " in base 2."), rich("~110", "101", "_2")],
    ]
    assert [row[2:] for row in as_rows(load(saved(as_xlsx(rows))))] == [
        ["What is 2^5?", "2^10"],
        ["Find the 3rd a_n at 30°.", "x^(n+1) - 1"],
        ["Write five in base 2.", "101_2"],
    ]


@pytest.mark.parametrize(
    "solution",
    [
        "#### Step 1\nAdd 3 and 4.\n#### Step 2\nSo it is $\\boxed{7}$.",
        "#### 1\nAdd 3 and 4 to get $\\boxed{7}$.",
        "It is $\\boxed{7}$.\n#### Check",
        "#### Answer: $\\boxed{7}$",
        "#### 2 steps\nFirst $\\boxed{3}$, then 4 more.\n#### 7",
        "3 + 4 = 7 #### 7\nThe answer is: 7",
    ],
)
def test_a_heading_is_not_taken_for_the_mark_of_an_answer(load, solution):
    [entry] = load(json.dumps({"question": "Q?", "answer": solution}))
    assert entry.answer == "7"
    assert answer_reward(["7", "3"], [solution] * 2) == [1, 0]


def second_sheet(sheet):
    sheet.parent.copy_worksheet(sheet)


def zip_of(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(name, content)
    return archive.getvalue()


REFUSED = {
    "row 2: .* is a date": as_xlsx([HEADER, [1, "", "Q?", datetime.date(2024, 1, 2)]]),
    "row 2: .* the id into a date": as_xlsx([HEADER, [datetime.date(2024, 1, 2), "", "Q?", 1]]),
    "row 2: .* rounded": as_xlsx([HEADER, [1, "", "Q?", 2.0**70]]),
    "row 2: .* formula with no saved value": as_xlsx([HEADER, [1, "", "Q?", "=1+1"]]),
    "several sheets": as_xlsx([HEADER, *ROWS], second_sheet),
    "is damaged": SAVED["xlsx"][:-40],
    "not a whole Parquet file": SAVED["Parquet"][:-40],
    "gzip": b"\x1f\x8b\x08\x00",
    "git lfs pull": "version https://git-lfs.github.com/spec/v1\n",
    "not an xlsx workbook": zip_of("content.xml", "<a/>"),
    r"old \.xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "holds no problems": "question,answer\n\n",
    "is a header": as_csv(ROWS),
    "two columns are headed `answer`": "question,Answer,answer\nQ?,1,2",
    "line 2: .*column 15.* backslash": '{"question": "Q?", "answer": 1}\n{"question": "\\sqrt"}',
    "item 1: the answer holds a control": '[{"question": "Q?", "answer": "\\frac{1}{2}"}]',
    "options hold a control": '[{"question": "Q", "options": ["\\frac12", "1"], "answer": "A"}]',
    "line 3: the answer is missing": '{"question": "Q", "answer": 0}\n\n{"question": "Q"}',
    "item 1: the answer is missing": '[{"question": "Q?", "answer": NaN}]',
    "item 1: no field is named `question`.*'q'": '[{"q": "Q?", "a": 1}]',
    "item 2: this is not a problem": '[{"question": "Q?", "answer": 1}, 7]',
    "question is a list": '{"question": ["A?", "B?"], "answer": [1, 2]}',
    "with headings": json.dumps({"question": "Q?", "answer": "#### Step 1\n3 + 4\n#### Sum\n7"}),
    "row 2: .*Python writes that for a missing value": "question,answer\nQ?,None",
    "surrogate": '{"question": "\\ud83d", "answer": 1}',
    "'a' stands twice": '{"a": {"question": "Q", "answer": 1}, "a": {"question": "R"}}',
    "line 3: this is not valid JSON": '{"items": [\n {"question": "Q", "answer": 1},\n {oops}]}',
    "several lists": json.dumps({"train": OBJECTS, "test": OBJECTS}),
    "nested too deeply": "[" * 100_000,
    "limit of 20,000 characters": json.dumps({"question": "x" * 20_001, "answer": 1}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_unusable_file_is_refused_with_its_cause(load, cause):
    with pytest.raises(InputError, match=cause):
        load(REFUSED[cause])


@pytest.mark.parametrize(
    ("module", "limit", "way"),
    [
        (read, "MAX_BYTES", "clean"),
        (read, "MAX_PROBLEMS", "JSON"),
        (read, "MAX_PROBLEMS", "Parquet"),
        (table, "MAX_CELLS", "clean"),
        (table, "MAX_CELLS", "xlsx"),
        (workbook, "MAX_UNPACKED_BYTES", "xlsx"),
    ],
)
def test_limits_on_size(load, monkeypatch, module, limit, way):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="than the limit of"):
        load(SAVED[way])


def test_the_field_names_of_gsm8k_math_and_svamp(load):
    records = [
        {"question": "Pay?", "answer": "3 * 400 + 50 = <<3*400+50=1250>>1250\n#### 1,250"},
        {
            "problem": "Halve 1.",
            "level": "Level 1",
            "type": "Counting & Probability",
            "solution": r"Not $\boxed{2}$ but $\boxed{\frac{1}{2}}$.",
        },
        {"problem": "Roots?", "solution": r"\boxed{1,3}", "answer": "1,3", "unique_id": "a/1.json"},
        {
            "ID": "s",
            "Body": "Al splits 6 in 2.",
            "Question": "Each?",
            "Equation": "( 6.0 / 2.0 )",
            "Answer": 3.0,
            "Type": "Common-Division",
        },
    ]
    entries = load(json.dumps(records))
    assert as_rows(entries) == [
        ["1", "", "Pay?", "1250"],
        ["2", "Counting and Probability", "Halve 1.", r"\frac{1}{2}"],
        ["a/1.json", "", "Roots?", "1,3"],
        ["s", "Division", "Al splits 6 in 2. Each?", "3"],
    ]
    tags = [entry.tags for entry in entries]
    assert tags == [{"operations": 2}, {"difficulty": "Level 1"}, {}, {"operations": 1}]


def write_files(folder, files):
    for path, record in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(json.dumps(record))
    return str(folder)


def test_a_mathq_style_folder(tmp_path, monkeypatch, capsys):
    def record(solution):
        question = {"Original question": "Mine?", "Codex input": "Edited"}
        return {"Course": "Geometry", "Topic": "Circles", **question, "Program solution": solution}

    files = {
        "G1/G1_Question_01.json": record(4.0),
        "G1/G1_Question_02.json": record("data/images/circle.png"),
        "G1/._G1_Question_01.json": "left by macOS",
    }
    number, picture = load_problems(write_files(tmp_path, files))
    assert as_rows([number]) == [["G1_Question_01", "G1", "Mine?", "4"]]
    assert "unjudgeable" in picture.answer
    assert "G1/G1_Question_02.json" in capsys.readouterr().err
    monkeypatch.setattr(documents, "MAX_BYTES", 2)
    with pytest.raises(InputError, match="than the limit of"):
        load_problems(str(tmp_path))


def test_a_math_style_folder_survives_an_unreadable_answer(tmp_path):
    files = {
        "algebra/1.json": {"problem": "A?", "solution": r"So $\boxed 2$."},
        "geometry/1.json": {"problem": "B?", "solution": r"\boxed{2*(3 +}"},
    }
    good, odd = load_problems(write_files(tmp_path, files))
    assert (good.problem.id, good.answer) == ("algebra/1", "2")
    assert "2*(3 +" in odd.answer["unjudgeable"]


def test_a_misspelt_set_is_not_taken_for_a_file():
    with pytest.raises(InputError, match="Did you mean mathq"):
        load_problems("mathQ2")
