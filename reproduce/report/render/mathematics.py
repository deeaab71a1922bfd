"""Text with LaTeX in it, as HTML with MathML. Whatever is not surely mathematics stays text."""

import functools
import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML

# Longer than any formula that a person would read, and short enough to convert at once.
LONGEST_FORMULA = 2000

_UP_TO = f"{{1,{LONGEST_FORMULA}}}?"
_FORMULA = re.compile(
    rf"```.*?```|`[^`\n]*`|\\\$"  # code, and an escaped dollar sign, are passed over
    rf"|\$\$(?P<dollars>.{_UP_TO})\$\$|\\\[(?P<brackets>.{_UP_TO})\\\]"
    rf"|(?P<environment>\\begin\{{(?P<name>\w+\*?)\}}.{_UP_TO}\\end\{{(?P=name)\}})"
    rf"|\\\((?P<parentheses>.{_UP_TO})\\\)"
    # Pandoc's rule, by which "$5 and $6" are prices: no space inside, and no digit after.
    rf"|\$(?P<inline>(?![\s$])(?:[^$\\]|\\.){_UP_TO})(?<![\s(])\$(?!\d)"
    # Spaces inside are forgiven where a command or a relation shows that it is no sentence.
    rf"|\$(?P<spaced>(?!\d)(?=[^$\n]{{0,200}}[\\^_=])[^$\n]{_UP_TO})\$(?!\d)",
    re.DOTALL,
)
# Some of mathQ's questions have no delimiters, or only an opening one. There a formula is a run of
# pieces that hold no word, if it has a sure sign of LaTeX.
_PIECE = r"(?:\\[A-Za-z]+|sin|cos|tan|log|sqrt|sum|inf|d[xyt]|[A-Za-z](?![A-Za-z])|[^\sA-Za-z$`])++"
_UNDELIMITED = re.compile(rf"(?<!\S)(\$(?=[A-Za-z\\]))?({_PIECE}(?: +{_PIECE}(?!\S))*)(?!\S)")
_SURE_SIGN = re.compile(r"\\[A-Za-z]|[\^_]\{")
_SENTENCE = re.compile(r"(?<![\\\w])[A-Za-z]{2,}[,.]? +[A-Za-z]{2,}[,.]? +[A-Za-z]{2,}")
# A macro can expand without end.
_DEFINITION = re.compile(r"\\(?:def|let|(?:re)?new[a-z]+|Declare)")

_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "msub"),
    *("msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd", "mstyle"),
    *("menclose", "mpadded", "mphantom"),
}
_ATTRIBUTES = {
    *("display", "displaystyle", "stretchy", "fence", "form", "accent", "mathvariant"),
    *("linethickness", "columnalign", "notation"),
}

# Only these rules are on, so raw HTML, links and images stay text.
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["heading", "list", "table", "fence", "backticks", "emphasis", "newline"]
)
# A fence's language would go into an attribute, where a formula must not be put back.
_MARKDOWN.add_render_rule("fence", RendererHTML.code_block)
_MARK = "\ue000"
# Markdown would take the signs of a*b + c*d for emphasis, and a line's first plus for a bullet.
_NOT_MARKDOWN = re.compile(
    rf"(?s)<math.*?</math>|{_MARK}|_+|(?<=[^\s*(])\*+(?=[^\s*:.,;)?!])|\+(?= )"
)


@functools.lru_cache(maxsize=4096)
def with_markdown(text: str) -> str:
    """As `with_mathematics`, with the headings, lists, tables, code and emphasis of Markdown."""
    held: list[str] = []

    def hold(match: re.Match[str]) -> str:
        held.append(match[0])
        return f"{_MARK}{len(held) - 1}{_MARK}"

    page = _MARKDOWN.render(html.unescape(_NOT_MARKDOWN.sub(hold, with_mathematics(text))))
    return re.sub(rf"{_MARK}(\d+){_MARK}", lambda match: held[int(match[1])], page)


@functools.lru_cache(maxsize=4096)
def with_mathematics(text: str) -> str:
    """HTML that holds only escaped text and the MathML elements and attributes above."""
    parts, done = [], 0
    for match in _FORMULA.finditer(text):
        if match.lastgroup is None:
            parts += [_undelimited(text[done : match.start()]), html.escape(match[0])]
            done = match.end()
            continue
        latex = match[match.lastgroup]
        inline = match.lastgroup in ("inline", "spaced", "parentheses")
        if inline and "\\" not in latex and _SENTENCE.search(latex):
            continue
        if mathml := _mathml(latex, "inline" if inline else "block"):
            parts += [_undelimited(text[done : match.start()]), mathml]
            done = match.end()
    return "".join([*parts, _undelimited(text[done:])])


def _undelimited(text: str) -> str:
    parts, done = [], 0
    for match in _UNDELIMITED.finditer(text) if re.search(r"[\\{$]", text) else ():
        latex = match[2].rstrip(".,;:? ")
        is_sure = _SURE_SIGN.search(latex) or (match[1] and re.search(r"[(^_=]", latex))
        grouped = re.sub(r"\^\(([^()]*)\)", r"^{\1}", latex)
        if is_sure and len(latex) <= LONGEST_FORMULA and (mathml := _mathml(grouped, "inline")):
            parts += [html.escape(text[done : match.start()]), mathml]
            done = match.start(2) + len(latex)
    return "".join([*parts, html.escape(text[done:])])


@functools.lru_cache(maxsize=16384)
def _mathml(latex: str, display: str) -> str | None:
    if _DEFINITION.search(latex):
        return None
    try:
        mathml = _sanitised(convert_to_element(latex, display=display))
    except Exception:
        # Models write broken LaTeX, and the converter's errors have no common base.
        return None
    # A command that the converter does not know is left in its output.
    return None if "\\" in mathml else mathml


def _sanitised(element: Element) -> str:
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES
    )
    # The converter spells symbols as character references.
    text = html.escape(html.unescape(element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_sanitised, element))}</{tag}>"
