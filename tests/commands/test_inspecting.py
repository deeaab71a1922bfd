"""The commands that read a run, a file or a question, and print."""

import json
import re
from pathlib import Path

import pytest

from reams.models import load


def lines(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


def test_report_refuses_a_folder_that_is_no_run(cli):
    assert "is not a run's folder" in cli("report code", 2).err


def test_compare_prints_a_table_or_json(cli):
    rows = lines(cli("compare runs/finished runs/stopped --json"))
    assert {"vote", "formalize"} < {row["method"] for row in rows}
    assert "formalize" in cli("compare runs/finished runs/stopped").out


def test_review_draws_the_sample_that_its_flags_choose(cli):
    def items(folder):
        return re.findall(r'data-item="(\w+)"', Path(folder, "review.html").read_text("utf-8"))

    cli("review runs/finished --sample --limit 3 --out first")
    cli("review runs/finished --sample --limit 3 --seed 1 --out second")
    # The run has three earlier verdicts.
    assert len(items("first")) == len(items("second")) == 6 and items("first") != items("second")
    assert not Path("runs/finished/review.html").exists()


def test_problems_prints_a_file_as_it_is_read(cli):
    first, *others = lines(cli("problems problems.csv"))
    assert first == {
        "id": "twice-4",
        "category": "sums",
        "question": "Solve 2*x = 4.",
        "answer": "2",
    }
    assert len(others) == 3


def test_judge_gives_a_verdict_for_each_line(cli):
    Path("outputs").write_text('{"output": "0.5", "answer": "1/2"}\n{"output": "3", "answer": 4}')
    assert [line["verdict"] for line in lines(cli("judge outputs"))] == ["correct", "wrong"]


def test_problems_and_judge_take_named_fields_and_pass_over_bad_lines(cli):
    Path("odd.jsonl").write_text('{"ask": "One and one?", "said": "2", "gold": "2"}\n{"ask": "?"}')
    cli("problems odd.jsonl --field question=ask --field answer=gold", 2)
    [one] = lines(
        cli("problems odd.jsonl --field question=ask --field answer=gold --skip-unreadable")
    )
    assert (one["question"], one["answer"]) == ("One and one?", "2")

    cli("judge odd.jsonl --field output=said --field answer=gold", 2)
    judged = lines(cli("judge odd.jsonl --field output=said --field answer=gold --skip-unreadable"))
    assert [line["verdict"] for line in judged] == ["correct", "unjudgeable"]


def test_execute_stops_a_program_at_the_timeout(cli):
    busy = "import time\nend = time.process_time() + 3\nwhile time.process_time() < end: pass"
    Path("programs").write_text("\n".join(json.dumps({"code": c}) for c in (busy, "print(1)")))
    results = lines(cli("execute programs --timeout 0.5 --isolation local"))
    assert [(r["status"], r["stdout"]) for r in results] == [("timeout", ""), ("ok", "1\n")]


def test_solve_prints_its_answer_and_saves_its_plot(cli, project, scripted, monkeypatch):
    program = "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()\nprint(6 * 7)"
    model = scripted(lambda request: program if request.prompt.prefill else r"So $\boxed{42}$.")
    monkeypatch.setattr(load, "open_model", lambda *_: model)

    [result] = lines(
        cli(
            "solve 'What is 6 times 7?' --json --plots pictures --profile tiny.toml "
            "--model reason=other-t5 --set settings.program_tokens=99 --isolation local"
        )
    )

    assert result["answer"] == "42" and result["models"]["reason"] == str(project / "other-t5")
    assert result["plots"] == [str(path) for path in Path("pictures").iterdir()]
    assert 99 in {request.max_tokens for request in model.requests}
    assert result["confirmed"] is True
    assert "Answer: 42\nConfirmed" in cli("solve Why? --profile tiny.toml --isolation local").out


@pytest.mark.parametrize(
    ("words", "program", "shown"),
    [
        (r"So $\boxed{5/14}$.", "print(10 / 28)", "Answer: 5/14\nConfirmed"),
        ("", "print('low', 0 - 1)\nprint('high', 0 + 1)", "what the program printed\nUnconfirmed"),
        ("", "1 / 0", "No answer"),
    ],
)
def test_solve_ends_on_the_whole_exact_answer(cli, scripted, monkeypatch, words, program, shown):
    model = scripted(lambda request: program if request.prompt.prefill else words)
    monkeypatch.setattr(load, "open_model", lambda *_: model)
    assert shown in cli("solve Why? --profile tiny.toml --isolation local").out


def test_solve_shows_its_work_and_reads_a_file(cli, project, scripted, monkeypatch):
    def doubling(request):
        prompt = request.prompt
        return f"print({prompt.request[0]} * 2)  # \x1b[2J" if prompt.prefill else ""

    model = scripted(doubling)
    monkeypatch.setattr(load, "open_model", lambda *_: model)
    options = "--profile tiny.toml --isolation local"

    shown = cli(f"solve '4 doubled?' {options}").err
    assert "print(4 * 2)" in shown and "It printed:\n8" in shown and "\x1b[2J" not in shown

    Path("asked.txt").write_text("3 doubled?\r\n\r\n5 doubled?\r\n3 doubled?", "utf-16")
    results = lines(cli(f"solve --file asked.txt --json {options}"))
    assert [result["answer"] for result in results] == ["6", "10", "6"]
    assert "one question" in cli(f"solve Why? --file asked.txt {options}", 2).err
