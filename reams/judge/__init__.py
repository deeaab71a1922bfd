"""Output, to values, to a verdict (docs/judge.md)."""

from reams.judge.judge import Judge, grade
from reams.judge.key.spec import check_answer, describe
from reams.judge.verdict import Case, Judgement, Verdict

__all__ = ["Case", "Judge", "Judgement", "Verdict", "check_answer", "describe", "grade"]
