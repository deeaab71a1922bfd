import json

import pytest

from reams.base.errors import InputError
from reproduce.commands.execute import execute


def test_each_line_gets_a_result_in_order(tmp_path, capsys):
    lines = [{"code": "while True: pass", "id": "loop"}, {"code": "print('é')"}, {"code": "("}]
    file = tmp_path / "programs.jsonl"
    file.write_text("\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    execute(file, timeout=0.2, isolation="local")
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [result["status"] for result in results] == ["timeout", "ok", "syntax_error"]
    assert (results[0]["id"], results[1]["stdout"]) == ("loop", "é\n")
    assert results[0]["seconds"] > 0.1


@pytest.mark.parametrize(
    ("text", "timeout", "message"),
    [
        ('{"code": "1"}\n\n{"program": "1"}', 1, "line 3: give the program's text"),
        ('{"code": 1}', 1, "line 1"),
        ('{"code": "1"}', 0, "--timeout 0"),
        ('{"code": "1"}', float("nan"), "--timeout nan"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(tmp_path, capsys, text, timeout, message):
    (file := tmp_path / "programs.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        execute(file, timeout)
    assert capsys.readouterr().out == ""
