"""From an output and an answer to a verdict and its reason."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from reams.judge.comparison import is_left_undone, matches
from reams.judge.key.answer import Answer, show
from reams.judge.kinds import spelled, word_answers
from reams.judge.reading.labels import best_score, ends_with_name
from reams.judge.reading.lines import FAILURE
from reams.judge.reading.question import givens, options
from reams.judge.reading.statement import Statement
from reams.judge.reading.vocabulary import UNIT_LETTERS
from reams.judge.selection import multiline
from reams.judge.selection.answer_form import AnswerForm, fits
from reams.judge.selection.conclusions import is_exact, is_simulated
from reams.judge.selection.final import Choice, choose, passed_over
from reams.judge.selection.parts import form_of, share, takes_values
from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.precision import common_place, is_rounding_of, same_number
from reams.judge.values.tree import (
    Apply,
    Node,
    Num,
    Seq,
    Sym,
    Verbatim,
    call,
    rewritten,
    size,
    symbols,
    walk,
)
from reams.judge.verdict import Judgement, Verdict

# An estimate counts as one within this part of the value. A small probability is known less well,
# and is allowed three standard errors of this many trials.
ESTIMATE_ERROR, ESTIMATE_TRIALS = 0.05, 1000
MAX_QUOTED = 120

_TO_REWRITE = re.compile(r"\b(?:Simplify|Rationalize|Expand|Factor|Evaluate|Compute)\b")
_CALLS_A_LETTER = re.compile(
    r"(?i:answer|correct (?:choice|option))(?: is)?\W{1,4}(?:[Oo]ption )?\(?[A-E](?:\)|\W*$)"
    r"|\b[A-E]\)? is (?:the )?correct",
    re.MULTILINE,
)
_BEST_FIRST: tuple[Verdict, ...] = ("correct", "approximate", "wrong", "no_answer", "unjudgeable")


@dataclass(frozen=True)
class Output:
    text: str
    """In plain notation."""
    statements: Sequence[Statement]
    figures: Sequence[Mapping[str, Any]] | None = ()
    simulation: bool = False
    place: int | None = None
    """The digit to which the parts of an answer were all printed."""
    question: str = ""


def decide(answer: Answer, output: Output) -> Judgement:
    match answer.kind:
        case "unjudgeable":
            return Judgement("unjudgeable", answer.text)
        case "any":
            return _any(answer, output)
        case "parts":
            return _parts(answer, output)
        case "plot":
            return _plot(answer, output)
        case "word":
            return _word(answer, output)
        case "table":
            return _table(answer, output)
        case kind if kind in spelled.SCRIPTS:
            return _spelled(answer, output)
    choice = _choice(answer, output.statements, output.question)
    if choice is None:
        return Judgement("no_answer", "The output states no value of the kind that is asked for.")
    if isinstance(choice.value, Verbatim) and FAILURE.search(choice.text):
        return Judgement("no_answer", f"The output ends with an error: `{quoted(choice.text)}`.")
    found = _value(answer, choice, output)
    if answer.kind in ("decomposition", "eigen", "property"):
        return found
    if choice.rule and len(output.statements) > len(choice.statements):
        found = replace(found, reason=f"{found.reason} It was chosen because {choice.rule}.")
    return replace(found, rivals=passed_over(form_of(answer), choice, output.statements))


def _any(answer: Answer, output: Output) -> Judgement:
    judged = [(alternative, decide(alternative, output)) for alternative in answer.children]
    spoken = [found for alternative, found in judged if alternative.kind == "word" and found.final]
    # A right value does not save an output that then denies the answer in words.
    return min(spoken or [found for _, found in judged], key=_badness)


def _badness(judgement: Judgement) -> tuple[int, bool]:
    return _BEST_FIRST.index(judgement.verdict), judgement.final is None


def _choice(answer: Answer, statements: Sequence[Statement], question: str) -> Choice | None:
    match answer.kind:
        case "decomposition":
            return multiline.factors(statements, answer.value)
        case "eigen":
            return multiline.eigenpairs(statements, answer.value)
        case "property":
            # What is constructed is printed first, and the products that check it afterwards.
            shares = share(answer.children, statements, from_start=True)
            found = [
                choose(form_of(u), own) for u, own in zip(answer.children, shares, strict=True)
            ]
            chosen = [choice for choice in found if choice is not None]
            if len(chosen) < len(found):
                return None
            used = tuple(statement for choice in chosen for statement in choice.statements)
            return Choice(Seq("", tuple(choice.value for choice in chosen)), used)
    return choose(form_of(answer), statements, question)


def quoted(text: str) -> str:
    text = " ".join(text.replace("⟦", "").replace("⟧", "").split())
    return text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 3] + "..."


def _value(answer: Answer, choice: Choice, output: Output) -> Judgement:
    final, last = quoted(choice.text), choice.statements[-1]
    subject, wanted = f"The final answer `{final}`", quoted(show(answer))
    if answer.needs_name and not answer.children and not ends_with_name(answer.names, last.label):
        return Judgement("wrong", f"{subject} is not given as {answer.names[0]}.", final)
    if answer.needs_unit and not any(_has_unit(last, unit, output.text) for unit in answer.units):
        return Judgement("wrong", f"{subject} is not given in {answer.units[0]}.", final)
    if answer.kind == "number" and _is_estimate(answer, choice, output):
        return Judgement("approximate", f"{subject} is a simulation's estimate of {wanted}.", final)
    if _is_of_something_else(answer, last):
        return Judgement("wrong", f"{subject} is another quantity; the key is {wanted}.", final)
    if answer.kind == "number" and not answer.strict and _calls_another_answer(last, output):
        return Judgement("wrong", f"{subject} is a second guess, after an option's letter.", final)
    if _is_echo(answer, choice.value, output.question):
        return Judgement("wrong", f"{subject} only repeats the question.", final)
    is_one_box = last.boxed and len(choice.statements) == 1
    if any(matches(answer, v, output.place, is_one_box) for v in _readings(answer, choice)):
        return Judgement("correct", f"{subject} matches {wanted}.", final)
    return Judgement("wrong", f"{subject} {_fault(answer, choice)}; the key is {wanted}.", final)


def _readings(answer: Answer, choice: Choice) -> list[Node]:
    readings = [choice.value] if choice.finer is None else [choice.value, choice.finer]
    last = choice.statements[-1]
    if answer.kind == "expression" and last.unit in UNIT_LETTERS and last.boxed:
        readings.append(call("*", choice.value, Sym(last.unit)))  # `2 m` was no length after all.
    if last.unit == "°" and Sym("pi") in walk(answer.value):
        readings.append(call("*", choice.value, Num(Fraction(1, 180)), Sym("pi")))
    if answer.kind == "expression" and last.boxed and re.fullmatch("[A-Za-z]{2,3}", last.text):
        readings.append(call("*", *map(Sym, last.text)))  # `ba` was no word.
    match last.left, sorted(symbols(answer.value)):
        case Apply(function, (Sym() as own,)), [name] if f"{function}({name})" in answer.names:
            readings.append(rewritten(choice.value, lambda n: Sym(name) if n == own else n))
    return readings


def _calls_another_answer(last: Statement, output: Output) -> bool:
    """An earlier line ends by calling a letter the answer, though the question has no options."""
    if last.boxed or not output.question or options(output.question):
        return False
    lines = (line.rstrip(" .*") for line in output.text.strip().split("\n")[:-1])
    return any(call.end() == len(line) for line in lines for call in _CALLS_A_LETTER.finditer(line))


def _is_echo(answer: Answer, value: Node, question: str) -> bool:
    """The expression that was to be worked out, as the question wrote it."""
    if answer.kind not in ("number", "expression") or not isinstance(value, Apply):
        return False
    is_simpler = size(answer.value) < size(value) or _TO_REWRITE.search(question)
    return bool(is_simpler) and value != answer.value and value in givens(question)


def _is_of_something_else(answer: Answer, last: Statement) -> bool:
    """The line `x = 3` is not the line `y = 3`, and `25_8` is not exactly 25."""
    axes = (Sym("x"), Sym("y"), Sym("z"))
    if answer.strict:
        return last.unit.startswith("_") and last.unit != "_10"
    named = [Sym(name) for name in answer.names if Sym(name) in axes]
    return (
        answer.kind == "number"
        and last.boxed
        and bool(named)
        and last.left in set(axes) - set(named)
    )


def _has_unit(statement: Statement, unit: str, text: str) -> bool:
    """The unit may follow the value, or stand in its label."""
    pattern = r"\W{0,3}".join(map(re.escape, re.findall(r"\w+|[°%$]", unit)))
    follows = re.search(re.escape(statement.text) + r"\W{0,3}" + pattern, text)
    return bool(follows or re.search(rf"\b{pattern}\b", statement.label))


def _fault(answer: Answer, choice: Choice) -> str:
    form, value = form_of(answer), shapes.unwrap(choice.value)
    if isinstance(value, Verbatim):
        return "is no value that can be read"
    if form.is_scalar and len(shapes.items(value) or ()) > 1:
        return "lists several candidates"
    if answer.kind == "number" and is_left_undone(answer, value, choice.statements[-1].boxed):
        return "is arithmetic left undone"
    if answer.kind == "number" and isinstance(value, Num) and value.place is not None:
        unit = 10.0 ** max(-300, min(value.place, 300))
        if same_number(value, answer.value, tolerance=unit / 2):
            return "is rounded too far"
    return "differs" if fits(form, choice.value) else "has another form"


def _is_estimate(answer: Answer, choice: Choice, output: Output) -> bool:
    last = choice.statements[-1]
    if is_exact(last) or not (output.simulation or is_simulated(last)):
        return False
    value = shapes.constant(choice.value)
    if value is None or same_number(value, answer.value, tolerance=0):
        return False
    found = shapes.numbers((value, answer.value))
    if found is None or number_of(answer.value) == 0:
        return False
    x, k = found
    if abs(x - k) <= 1e-9 * abs(k) or (
        isinstance(value, Num) and value.place is None and x.real % 1 == 0
    ):
        return False
    spread = 3 * math.sqrt(k.real * (1 - k.real) / ESTIMATE_TRIALS) if 0 < k.real < 1 else 0
    return abs(x - k) <= max(ESTIMATE_ERROR * abs(k), min(spread, abs(k) / 2))


def _table(answer: Answer, output: Output, other_names: Sequence[str] = ()) -> Judgement:
    """`other_names` are those of the other parts, whose columns are not this one's."""
    labelled = ((c, c.statements[-1].label) for c in multiline.columns(output.statements))
    found = [
        column
        for column, label in labelled
        if best_score(answer.names, label) or not best_score(other_names, label)
    ]
    wanted = quoted(show(answer))
    for column in reversed(found):
        if matches(answer, column.value):
            return Judgement("correct", f"The table holds {wanted}.", quoted(column.text))
    if not found:
        return Judgement("no_answer", "The output holds no table or list.")
    return Judgement("wrong", f"No list or column ends with {wanted}.", quoted(found[-1].text))


def _word(answer: Answer, output: Output) -> Judgement:
    assert answer.word is not None
    found = word_answers.said(answer.word, output.text, answer.names, answer.needs_name)
    if found is None:
        verdict: Verdict = "wrong" if output.text.strip() and not answer.optional else "no_answer"
        return Judgement(verdict, f"The output does not say `{answer.text}`.")
    agrees, sentence = found[0], quoted(found[1])
    if agrees:
        return Judgement("correct", f"`{sentence}` says `{answer.text}`.", sentence)
    return Judgement("wrong", f"`{sentence}` goes against `{answer.text}`.", sentence)


def _spelled(answer: Answer, output: Output) -> Judgement:
    found = spelled.concluded(answer.kind, output.text)
    if found is None:
        return Judgement("no_answer", f"The output states no {answer.kind}.")
    final, wanted = quoted(found[1]), quoted(answer.text)
    if answer.kind == "choice" and _is_second_guess(found[0], output):
        return Judgement("wrong", f"`{final}` is a second guess, beside a number.", final)
    if spelled.same_spellings(found[0], list(answer.spellings)):
        return Judgement("correct", f"The final answer `{final}` matches {wanted}.", final)
    return Judgement("wrong", f"The final answer `{final}` differs; the key is {wanted}.", final)


def _is_second_guess(letters: Sequence[spelled.Spelling], output: Output) -> bool:
    """A letter, where the output concludes with a number that is not that option's."""
    choice = choose(AnswerForm("number", strict=False), output.statements)
    option = options(output.question).get(letters[0][0]) if letters else None
    if not (option and choice and isinstance(choice.value, Num)):
        return False
    # With its option's text, or on the last line.
    named = rf"\b{letters[0][0]}(?:\W{{1,4}}{re.escape(option)}(?!\w)|\b.*\s*\Z)"
    is_named = re.search(named, output.text)
    if not choice.statements[-1].boxed and (is_named or _CALLS_A_LETTER.search(output.text)):
        return False
    values = (value for value in givens(option) if shapes.constant(value))
    is_offered = any(
        is_rounding_of(v, choice.value) or is_rounding_of(choice.value, v) for v in values
    )
    return not is_offered and "none" not in option.lower()


def _plot(answer: Answer, output: Output) -> Judgement:
    if output.figures is None:
        return Judgement("unjudgeable", "The answer is a plot, and no figures were supplied.")
    if not output.figures:
        return Judgement("no_answer", "A plot is asked for, and none was drawn.")
    from reams.judge.kinds.plots.matching import judge_plot

    right, reason = judge_plot(answer.options, output.figures)
    return Judgement("correct" if right else "wrong", reason)


def _parts(answer: Answer, output: Output) -> Judgement:
    judged: list[Judgement] = []
    unseen = False
    shares = share(answer.children, output.statements)
    place = common_place(
        [own[-1].value for own in shares if own and shapes.constant(own[-1].value)]
    )
    for part, own in zip(answer.children, shares, strict=True):
        if part.kind == "plot" and (part.optional or output.figures is None):
            unseen |= not part.optional
            continue
        if part.optional and takes_values(part) and not own:
            continue
        if part.kind == "table":
            found = _table(part, output, [name for p in answer.children for name in p.names])
        else:
            found = decide(part, replace(output, statements=own, place=place))
        if not (part.optional and found.verdict == "no_answer"):
            name = f"{part.names[0]}: " if part.names else ""
            judged.append(replace(found, reason=name + found.reason))
    if not judged:
        return _plot(answer, output)
    finals = "; ".join(dict.fromkeys(found.final for found in judged if found.final)) or None
    failed = [found for found in judged if found.verdict not in ("correct", "approximate")]
    if failed:
        worst = min(failed, key=_badness)
        is_partial = worst.verdict == "no_answer" and len(failed) < len(judged)
        return Judgement("wrong" if is_partial else worst.verdict, worst.reason, finals)
    reason = " ".join(found.reason for found in judged)
    note = " The plot was not judged: no figures were supplied." if unseen else ""
    rivals = sum(found.rivals for found in judged) + _unclaimed(shares, output.statements)
    return Judgement(max(judged, key=_badness).verdict, reason + note, finals, rivals=rivals)


def _unclaimed(shares: Sequence[Sequence[Statement]], statements: Sequence[Statement]) -> int:
    """Where the parts are bare values, any other bare value might have been one of them."""
    taken = {s.line for own in shares for s in own}
    bare = [s.line for s in statements if not s.label and not s.aside]
    return sum(line not in taken for line in bare) if taken.intersection(bare) else 0
