"""Multiple choice: a row's options, what its answer refers to, and how they join the question."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase as LETTERS
from typing import Literal

from reams.problems.readers.names import field_name
from reams.problems.readers.row import MAX_QUESTION, Fault, Row, text_of, tidy

# How a file's answers point at an option: by its letter, by its text, or by its number.
Pointing = Literal["letter", "text", "from 0", "from 1", "in doubt"]
# Each option's label and text. Options written as one piece of text are one with no label.
Options = list[tuple[str, str]]

ASK_FOR_LETTER = "Answer with the letter of the right option."
ASK_FOR_LETTERS = "Answer with the letter of each right option."

_LABELS = re.compile(r"\(?[A-Za-z][).]?|[A-H](?:[, ]*[A-H])+")
# One faulty row must not change how the others are read.
_NEARLY_ALL = 0.9
_COLUMN = re.compile(r"(?:(option|choice|answer|op) ?)?([a-j]|\d)")


def options_of(row: Row) -> Options:
    if not row.name_of("options"):
        return [] if "options" in row.names.chosen else _columns(row)
    value = row.get("options")
    if isinstance(value, str) and len(value) <= MAX_QUESTION and value.lstrip()[:1] in ("[", "{"):
        # This is how pandas writes a list into a CSV file. NumPy's way has no commas.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = value if re.search(r"""['"]\s+['"]""", value) else ast.literal_eval(value)
    if isinstance(value, str):
        text = text_of(value, "list of options", MAX_QUESTION)
        is_list = re.search(r"[,;|\n]|\b[Bb] ?[).:]", text) or _is_labels(row.get("answer"))
        return [("", text)] if text and is_list else []
    if isinstance(value, dict):
        if isinstance(value.get("text"), list):
            return _listed(value["text"], value.get("label"))
        filled = {str(key): text for key, text in value.items() if text is not None}
        is_list = all(re.fullmatch(r"\W*\w\W*", key) for key in filled)
        return _listed(list(filled.values()), list(filled)) if is_list else []
    if not isinstance(value, list):
        return []
    if all(isinstance(item, dict) and "text" in item for item in value):
        return _listed([item["text"] for item in value], [item.get("label") for item in value])
    return _listed(value, None)


def pointing_of(rows: Sequence[Row]) -> Pointing:
    """Only the whole file shows whether the answer 2 is the option `2`, the second or the third."""
    pairs = []
    for row in rows:
        with suppress(Fault):
            options = options_of(row)
            if len(options) > 1 and (answer := text_of(row.get("answer"), "answer", MAX_QUESTION)):
                pairs.append((row, answer, [text for _, text in options]))
    texts = sum(answer in options for _, answer, options in pairs)
    numbers = [(int(a), len(options)) for _, a, options in pairs if re.fullmatch("[0-9]{1,2}", a)]
    from_0 = sum(number < count for number, count in numbers)
    from_1 = sum(0 < number <= count for number, count in numbers)
    letters = sum(_is_labels(answer) for _, answer, _ in pairs)
    # An integer beside a list is an index, as in MMLU. People count from 0 or from 1.
    are_integers = all(type(row.get("answer")) is int for row, _, _ in pairs)
    if texts >= max(from_0, from_1, letters) and (texts or not pairs):
        are_quoted = any(_holds_text(row.get("options")) for row, _, _ in pairs)
        return "in doubt" if are_integers and are_quoted and from_0 == texts else "text"
    if max(from_0, from_1) < _NEARLY_ALL * len(pairs):
        return "letter"
    if from_0 != from_1:
        return "from 0" if from_0 > from_1 else "from 1"
    return "from 0" if are_integers else "in doubt"


def chosen_answer(answer: object, options: Options, pointing: Pointing) -> object:
    """The answer, with an option's number turned into the label that the question shows."""
    if len(options) < 2 or pointing in ("letter", "text"):
        return answer
    if not re.fullmatch("[0-9]{1,2}", number := text_of(answer, "answer", MAX_QUESTION)):
        return answer
    if pointing == "in doubt":
        raise Fault(
            f"the answer {number} may be an option's text, or its number from 0 or from 1, and "
            "the other rows do not show which. Write the option's letter."
        )
    index = int(number) - (pointing == "from 1")
    if not 0 <= index < len(options):
        raise Fault(f"the answer {number} is none of the {len(options)} options. Write its letter.")
    return options[index][0]


def with_options(question: str, options: Options, answer: object, pointing: Pointing) -> str:
    if not options or _lists_them(question, options):
        return question
    if not options[0][0]:
        lines = [options[0][1]]
    elif pointing == "text":
        # With letters to choose from, a model would give one, and the answer is none of them.
        lines = ["Options:", *(f"- {text}" for _, text in options)]
    else:
        lines = [f"({label}) {text}" for label, text in options]
    # A program would otherwise print the option's value, and be marked wrong.
    if _is_labels(answer) and (pointing != "text" or not options[0][0]):
        several = len(re.findall("[A-Za-z]", str(answer))) > 1
        lines.append(ASK_FOR_LETTERS if several else ASK_FOR_LETTER)
    return "\n".join([question, *lines])


def _is_labels(answer: object) -> bool:
    return isinstance(answer, str) and bool(_LABELS.fullmatch(tidy(answer)))


def _holds_text(options: object) -> bool:
    return isinstance(options, list) and any(isinstance(item, str) for item in options)


def _lists_them(question: str, options: Options) -> bool:
    patterns = (rf"(?i:\b{label})\W+" * bool(label) + re.escape(text) for label, text in options)
    return all(text in question for _, text in options) and all(
        re.search(pattern, question) for pattern in patterns
    )


def _listed(items: Sequence[object], labels: object) -> Options:
    if len(items) > len(LETTERS):
        raise Fault(f"it has more than the limit of {len(LETTERS)} options. Keep fewer.")
    texts = [
        text_of(str(item) if isinstance(item, list) else item, "option", MAX_QUESTION)
        for item in items
    ]
    given = [field_name(str(label)).upper() for label in labels] if isinstance(labels, list) else []
    if len(given) != len(texts) or not all(re.fullmatch("[A-Z]", label) for label in given):
        given = list(LETTERS[: len(texts)])
    # AQuA writes `A)21`, and sometimes `A)A)21`.
    bare = [
        re.sub(rf"^(?:[(（]?{label} ?[).:）．]\s*)+", "", text, flags=re.IGNORECASE)
        for label, text in zip(given, texts, strict=True)
    ]
    is_labelled = all(short != text for short, text in zip(bare, texts, strict=True))
    return list(zip(given, bare if is_labelled else texts, strict=True))


def _columns(row: Row) -> Options:
    """Columns such as `Option A` or `choice 1`. A bare `A` or `b` may be a coefficient."""
    matches = [
        (match, value)
        for name, value in row.fields.items()
        if (match := _COLUMN.fullmatch(name)) and value is not None and tidy(str(value))
    ]
    answer = row.get("answer")
    found = {match[2]: value for match, value in matches}
    offered = set(LETTERS[: len(found)])
    if not (_is_labels(answer) and set(re.findall("[A-Z]", str(answer).upper())) <= offered):
        found = {match[2]: value for match, value in matches if match[1] in ("option", "choice")}
    labels = sorted(found)
    return _listed([found[label] for label in labels], labels) if len(found) > 1 else []
