"""The judge's public face. It keeps no state, starts nothing, and any thread may call it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from reams.base.errors import InputError, ReamsError
from reams.judge.comparison import same_members, same_value
from reams.judge.decision import Output, decide, quoted
from reams.judge.giveaway import gives_away
from reams.judge.key.answer import kinds_in
from reams.judge.key.spec import read_answer
from reams.judge.program_flags import is_simulation, prints_only_literals
from reams.judge.reading.lines import read_statements
from reams.judge.reading.notation import plain, spoken
from reams.judge.reading.question import options, without_echoes
from reams.judge.selection.answer_form import AnswerForm
from reams.judge.selection.final import Choice, choose
from reams.judge.values import shapes
from reams.judge.values.tree import Node, Seq, TooLarge, Verbatim
from reams.judge.verdict import Case, Judgement
from reams.problem import AnswerSpec
from reams.replies.conclusion import conclusion
from reams.replies.thoughts import opens_thoughts
from reams.replies.worked_solution import final_answer, only_box

# An answer comes at the end, so only this much of the end is read.
MAX_CHARACTERS, MAX_LINES = 16_000, 300
# Programs are first taken out of this much.
MAX_REPLY = 200_000
LINES_BEFORE_BOX, LINES_AFTER_BOX = 4, 60

# These kinds are looked for outside a box too.
_SPREAD_OUT = frozenset({"table", "eigen", "decomposition", "word"})
_INTEGER = re.compile(r"\s*(-?(?:0|[1-9][0-9]{0,30}))(?:\.0)?\s*")


class Judge:
    def judge(self, cases: Sequence[Case]) -> list[Judgement]:
        """A judgement for each case, in order. An answer that cannot be read is an InputError."""
        judged = [_integers(case) or _judge(case) for case in cases]
        return [
            replace(found, literal=True)
            if case.program and not case.figures and prints_only_literals(case.program)
            else found
            for case, found in zip(cases, judged, strict=True)
        ]

    def final_answer(self, output: str) -> str | None:
        """What an output concludes, with no key: its final value, or else its last line."""
        choice = _conclusion(output)
        lines = _tail(output).strip().splitlines()
        return quoted(choice.text) if choice else quoted(lines[-1]) if lines else None

    def same_answer(self, a: str, b: str) -> bool:
        """Whether two outputs conclude the same, with no key. Empty ones agree with nothing."""
        if _meets_the_box(a, b) or _meets_the_box(b, a):
            return True
        first, second = _conclusion(a), _conclusion(b)
        if first is None or second is None:
            texts = [(self.final_answer(output) or "").lower().strip(" .") for output in (a, b)]
            return texts[0] == texts[1] and texts[0] not in ("", "none")
        try:
            return _same(first.value, second.value) or _same(second.value, first.value)
        except Exception:  # As in `_judge`: no output may end a run, and again on each resume.
            return False

    def states_answer(self, answer: AnswerSpec, prose: str, question: str = "") -> bool:
        """Whether reasoning gives the answer away: as its conclusion, or as a step's result."""
        key = read_answer(answer)
        try:
            return gives_away(key, _scanned(_tail(prose)), _scanned(_tail(question)))
        except Exception:
            return False


def grade(output: str, answer: AnswerSpec | float, question: str | None = None) -> Judgement:
    """Judge a model's reply, or what a program printed, against an answer (docs/judge.md).

    It never raises: an answer that cannot be read is `unjudgeable`.
    """
    try:
        if isinstance(output, bytes):
            output = output.decode(errors="replace")
        text = "" if output is None else str(output)
        key = answer if isinstance(answer, Mapping) else "" if answer is None else str(answer)
        # The columns of GSM8K and MATH hold worked solutions.
        key = (final_answer(key) or key) if isinstance(key, str) else key
        return Judge().judge([Case(key, text, figures=None, question=str(question or ""))])[0]
    except InputError as error:
        return Judgement("unjudgeable", str(error))
    except Exception as error:
        return Judgement("unjudgeable", f"The judge itself failed: {error!r}.")


def _integers(case: Case) -> Judgement | None:
    """Most rewards in training compare one integer with another, and need no parser."""
    key = isinstance(case.answer, str) and _INTEGER.fullmatch(case.answer)
    given = key and _INTEGER.fullmatch(case.output)
    if not key or not given or opens_thoughts(case.question):
        return None
    if case.program and is_simulation(case.program):
        return None
    final = case.output.strip()
    if int(key[1]) == int(given[1]):
        return Judgement("correct", f"The final answer `{final}` matches {key[0]}.", final)
    return Judgement("wrong", f"The final answer `{final}` differs; the key is {key[0]}.", final)


def _judge(case: Case) -> Judgement:
    answer = read_answer(case.answer)
    try:
        simulation = case.program is not None and is_simulation(case.program)
        output = read_output(
            case.output, not _SPREAD_OUT.isdisjoint(kinds_in(answer)), case.question
        )
        found = decide(answer, replace(output, figures=case.figures, simulation=simulation))
        if answer.kind == "choice" and found.verdict == "no_answer" and len(answer.spellings) == 1:
            # It gives no letter, but may give the value of just one option.
            offered = options(case.question).items()
            right = {
                a: j for a, text in offered if (j := grade(case.output, text)).verdict == "correct"
            }
            return right.get(answer.spellings[0][0], found) if len(right) == 1 else found
        return found
    except TooLarge as error:
        return Judgement("wrong", f"The output is past the judge's limits: {error}.")
    except ReamsError:
        raise
    except Exception as error:  # One odd output must neither end a long run nor count as wrong.
        return Judgement("unjudgeable", f"The judge itself failed on this output: {error!r}.")


def _tail(output: str) -> str:
    output = output.rstrip()
    if len(output) > MAX_CHARACTERS:
        # The rest of a line or sentence that was cut is no value.
        *cut, rest = re.split(r"\n|[.!?] ", output[-MAX_CHARACTERS:], maxsplit=1)
        output = rest if cut else f"[... {rest}"
    return "\n".join(output.split("\n")[-MAX_LINES:])


def _around_boxes(output: str) -> str:
    """A box overrules the working, so only the lines near the boxes are kept."""
    first, last = output.find("\\boxed"), output.rfind("\\boxed")
    if first < 0 or output.startswith("\\boxed{}", first):
        return output
    before = output[:first].split("\n")[-LINES_BEFORE_BOX:]
    after = output[last : last + MAX_CHARACTERS // 2].split("\n")[:LINES_AFTER_BOX]
    return "\n".join(before) + output[first:last] + "\n".join(after)


def read_output(output: str, whole: bool = False, question: str = "") -> Output:
    text = spoken(conclusion(output, question)[-MAX_REPLY:])
    text = without_echoes(_tail(text if whole else _around_boxes(text)), question)
    return replace(_scanned(text), question=question)


@lru_cache(maxsize=256)
def _scanned(text: str) -> Output:
    text = plain(text)
    return Output(text, read_statements(text))


def _conclusion(output: str) -> Choice | None:
    try:
        choice = choose(AnswerForm("unknown"), read_output(output).statements)
    except Exception:
        return None
    return None if choice is None or isinstance(choice.value, Verbatim) else choice


def _meets_the_box(output: str, worked: str) -> bool:
    """A box can serve as a key, which allows for such things as a constant of integration."""
    key = only_box(_tail(worked))
    return key is not None and grade(output, key).verdict == "correct"


def _same(a: Node, b: Node) -> bool:
    if shapes.scalar(a) and shapes.scalar(b):
        return same_value(shapes.unwrap(a), shapes.unwrap(b), None)
    if any(isinstance(node, Seq) and node.brackets == "{}" for node in (a, b)):
        return same_members(shapes.members(a), shapes.members(b), None)
    left, right = shapes.items(shapes.unwrap(a)), shapes.items(shapes.unwrap(b))
    if not left or not right:
        return a == b and left is None
    return len(left) == len(right) and all(map(_same, left, right))
