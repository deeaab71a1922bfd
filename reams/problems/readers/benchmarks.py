"""The layouts of published benchmarks, which are known by their fields.

Their users cannot fix them and compare scores on all their rows, so a few odd answers must not
stop them. Their answers are LaTeX that no spreadsheet has touched, so `1,3` is two numbers.
"""

from reams.problems.readers.row import Row

_LAYOUTS = {
    "OlympiadBench": {"final answer", "is multiple answer"},
    "SciBench": {"problem text", "answer number"},
    "TheoremQA": {"answer type", "picture"},
    "college_math and MWPBench": {"data source", "question number"},
    "Gaokao": {"question", "answer", "source", "lang"},
    "CARP": {"content", "answer", "steps"},
    "ASDiv": {"body", "formula", "solution type"},
    "AQuA": {"options", "rationale", "correct"},
    "Lila": {"input", "output answer"},
    "verl": {"reward model ground truth"},
}


def benchmark_of(row: Row) -> str | None:
    if row.record is None:
        return None
    return next((name for name, fields in _LAYOUTS.items() if fields <= row.fields.keys()), None)
