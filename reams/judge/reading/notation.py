"""Brings Unicode, Markdown, LaTeX and pretty printing to one plain notation."""

import re
import unicodedata
from functools import lru_cache

from reams.judge.reading.latex import boxed, from_latex
from reams.judge.reading.pprint import flatten
from reams.replies.conclusion import without_programs

_GREEK = {
    chr(code): unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)
} | {"µ": "mu"}
_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("−–‐", "-"),
        **dict.fromkeys("⋅×∙", "·"),
        **dict.fromkeys("≈≃≡≅", "="),
        **dict.fromkeys("→⇒⟹↦", "->"),
        **dict.fromkeys("’′", "'"),
        **dict.fromkeys("\ufeff\u200b`$€£\u0302\u0304", ""),
        **dict.fromkeys("\xa0\u2009\u202f", " "),
        **{"÷": "/", "⁄": "/", "≤": "<=", "≥": ">=", "≠": " != ", "…": "...", "—": " ; "},
        **{"⩽": "<=", "⩾": ">=", "⌊": " floor(", "⌈": " ceiling(", "⌋": ")", "⌉": ")", "∗": "*"},
        **{"，": ",", "（": "(", "）": ")", "。": ". ", "＝": "=", "％": "%", "º": "°"},
        **{"ℯ": "E", "ⅈ": "I", "∞": "oo", "∧": "&", "⟨": "(", "⟩": ")", "│": "|", "∅": "{}"},
        **{"√": " sqrt ", "∛": " cbrt ", "∂": "d", "∈": ":", "ℝ": " Reals", "″": "''", "：": ":"},
    }
)
_ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_JSON_ANSWER = re.compile(r'"(?:final_)?answer": *"([^"\n]{1,2000})"(?=\s*\}[\s`]*\Z)')


def _as_abs(bars: re.Match[str]) -> str:
    follows_a_name = bars.string[bars.start() - 1 : bars.start()].isalpha()
    return f"{' ' * follows_a_name}abs({bars[1]})"


_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(?<![\w)\]*])\*\*(?=[^\s*])([^\n]{1,200}?)(?<=[^\s*])\*\*(?![\w(-])", r"\1"),
        # GSM8K's mark, unless it starts a heading such as `#### 2. Add them`.
        (r"^#### *(?=[-\d](?:[^A-Za-z\n]*$|.*+\s*+\Z))", "Answer: "),
        (r"^ {0,8}(?:[-*•]|\d{1,2}[.)]|#{1,6}) +(?=[A-Za-z]{3,}[ :]|\w{1,3} ?[=:])", ""),
        (r"(?<=[\d)]) sqrt ", "·sqrt "),
        (r"(?<=\d)\.\.\.(?!\d)", ""),
        (
            r"(?<=\.)(\d{1,20}) {0,3}[·x*] {0,3}10(?:\^|\*\*)(?:\(([-+]?\d+)\)|([-+]?\d+))",
            r"\1e\2\3",
        ),
        (r"(?<![\w)])<([^<>=&\n,]{1,80}(?:,[^<>=&\n,]{1,80})+)(?<![- ])>", r"(\1)"),
        # `{x | x < 3}` is its condition.
        (r"\{ *[a-z](?: *: *Reals)? *[|:] *(?=[^{}\n]{0,80}[<>!])([^{}\n]{1,160})\}", r"(\1)"),
        (r"\|\|?([^|\s](?:[^|\n]{0,80}[^|\s])?)\|\|?", _as_abs),
        (r"(?<![\w.])~ ?(?=[-\d])", "= "),
        (r"\+/-", "±"),
        (r"\bEmptySet\b|\bset\(\)", "{}"),
        (r"(?<=[)\]]) ?U ?(?=[(\[][^()\[\]\n]{1,40},)", " ∪ "),
        (r"\b(?:negative|minus) (?=infinity|\d)", "-"),
        (r"\bpositive (?=infinity)", ""),
    )
]


def spoken(output: str) -> str:
    """A conclusion without its programs. What its answer tags hold stands alone."""
    output = _JSON_ANSWER.sub(_as_tags, output)
    before, closed, _ = output.rpartition("</answer>")
    if closed and "<answer>" in before:
        inner = before.rpartition("<answer>")[2].strip()
        is_bare = "\n" not in inner and "\\boxed" not in inner
        return (
            boxed(inner) if is_bare and len(re.findall(r"(?<!\S)[a-z]{2,} ", inner)) < 2 else inner
        )
    return without_programs(output)


def _as_tags(found: re.Match[str]) -> str:
    return "<answer>" + found[1].replace("\\\\", "\\") + "</answer>"


@lru_cache(maxsize=64)
def plain(text: str) -> str:
    text = _ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("$,$", "$, $")
    text = text.replace("US$", "$")
    text = from_latex(flatten(text))
    text = text.replace("$", "").replace("`", "") if text.isascii() else _from_unicode(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _from_unicode(text: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹⁺⁻ⁿˣ]+", lambda found: f"^({_ordinary(found[0])})", text)
    text = re.sub("[₀-₉]+", lambda found: "_" + _ordinary(found[0]), text)
    text = re.sub(
        r"(\d{0,9})([¼-¾⅐-⅞])", lambda m: f"mixed({m[1] or 0}, {_ordinary(m[2])}, 1)", text
    )
    text = re.sub(r"(?<=\b[A-Z])(?=∞)", "_", text)  # `A∞` is a name.
    text = re.sub("(?<=[A-Za-z])(?=[α-ω∞])|(?<=[α-ω])(?=[A-Za-z])", " ", text)
    text = re.sub("[α-ωµ]", lambda found: _GREEK[found[0]], text)
    return text.translate(_CHARACTERS)


def _ordinary(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
