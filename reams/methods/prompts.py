"""The words in which Algorithm 1 asks a model. They begin a profile's `[settings.prompts]` table.

The paper gives no prompts, so these follow its description. A prompt whose name ends in `_as_text`
is for a model with no chat template, which only continues text.
"""

import re
from typing import NamedTuple

from pydantic import ValidationInfo, field_validator

from reams.base.config_table import ConfigTable

# Any other braces, such as LaTeX's, are plain text.
_PLACEHOLDER = re.compile(r"\{(question|text|reasoning|program|feedback)\}")


class Prompts(ConfigTable):
    # Section 4.1. The text is the question, with whatever a retry adds to it.
    program: str = (
        "{text}\n\nWrite a short Python program that computes the answer and prints it. "
        "Reply with only the program, in one code block."
    )
    # Section 4.1.1 allows a prompt to name SymPy and the plotting imports. This code begins each
    # program, where the back end can continue a reply. The plotting import then follows it.
    program_start: str = ""
    # It follows the text of a question that may ask for a plot.
    plot: str = "If the problem asks for a plot, draw it with Matplotlib."
    # Drori et al.'s form.
    program_as_text: str = (
        '"""\nWrite a program that answers the following question.\n{text}\n"""\n'
    )

    # Section 4.3.
    explain: str = (
        "Give a detailed explanation of the mathematical principles and the steps required to "
        "solve this problem. Do not write code.\n\n{question}"
    )
    explain_as_text: str = (
        "Problem: {question}\n\n"
        "A detailed explanation of the principles and the steps required to solve it:\n"
    )

    # Section 4.4.
    with_reasoning: str = "{question}\n\nFollow this reasoning:\n{reasoning}"

    # It follows the question where a method asks for a program without `program_start`.
    without_sympy: str = "Use plain Python, without SymPy."

    @field_validator("*")
    @classmethod
    def _has_its_placeholders(cls, prompt: str, info: ValidationInfo) -> str:
        wanted = _PLACEHOLDER.findall(cls.model_fields[str(info.field_name)].default)
        if set(_PLACEHOLDER.findall(prompt)) != set(wanted):
            names = ", ".join(f"{{{name}}}" for name in wanted)
            raise ValueError(
                f"it must hold {names}, and no other prompt's placeholder"
                if wanted
                else "it can hold no placeholder"
            )
        return prompt

    @field_validator("program_start")
    @classmethod
    def _ends_its_line(cls, code: str) -> str:
        return code if not code or code.endswith("\n") else code + "\n"


class Wording(NamedTuple):
    """A prompt that one method has to itself. A profile replaces it under its name."""

    name: str
    default: str

    def among(self, prompts: Prompts) -> str:
        return str(getattr(prompts, self.name, self.default))


def fill(prompt: str, **texts: str) -> str:
    """Put each text in its placeholder. Braces inside the texts stay as they are."""
    return _PLACEHOLDER.sub(lambda found: texts[found[1]], prompt)


def opening(prompt: str) -> str:
    """The first words of a prompt, by which to see that a model is making up the next one."""
    found = re.match(r"\s*(?:\S+\s+){3}\S+", _PLACEHOLDER.split(prompt)[0])
    return found[0] if found else ""
