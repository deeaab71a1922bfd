"""How a policy is asked for a program, and how the program is read from what it writes."""

import builtins
import re
from dataclasses import dataclass
from typing import Any

from reams.methods.programs import CLOSING_FENCE, OPENING_FENCE, program_prompt
from reams.methods.prompts import Prompts
from reams.models.prompting import Encoded, fit, stop_at
from reams.replies.code_blocks import code_in

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class PlainForm:
    """The policy reads `rl.prompt`, and writes a program up to its end-of-text token."""

    tokenizer: Any
    prompt: str
    preamble: str
    """What its programs start with. It is neither read nor written by the network."""

    def ask(self, question: str) -> Encoded:
        text = self.prompt.replace("{question}", question)
        return Encoded(text, self.tokenizer.encode(text, verbose=False), 0)

    def query(self, question: str) -> Tokens:
        return tuple(self.ask(question).ids)

    def length(self, question: str) -> int:
        """What `rl.question_tokens` limits."""
        return len(self.query(question))

    def response(self, question: str, program: str) -> Tokens:
        return (*self._encode(program), self.tokenizer.eos_token_id)

    def program(self, question: str, response: Tokens) -> str:
        return self.preamble + self._decode(response)

    def has_ended(self, response: Tokens) -> bool:
        return bool(response[-1] == self.tokenizer.eos_token_id)

    def _encode(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _decode(self, tokens: Tokens) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(tokens, **options))


@dataclass(frozen=True)
class ChatForm(PlainForm):
    """REAMS's own request to a chat model: the reply is begun for it, and ends at the fence.

    REAMS adds no preamble, so the policy is taught to write whatever lines of it a program needs.
    """

    prompts: Prompts
    thinking: bool | None

    def ask(self, question: str) -> Encoded:
        prompt = program_prompt(question, True, prompts=self.prompts)
        return fit(self.tokenizer, prompt, chat=True, room=0, thinking=self.thinking)

    def length(self, question: str) -> int:
        """Without the template, which is the same for every question."""
        return len(self._encode(question))

    def response(self, question: str, program: str) -> Tokens:
        imports = self._prefill(question).removeprefix(OPENING_FENCE)
        own = program.removeprefix(imports).rstrip("\n")
        names = set(re.findall(r"\w+", own)) - {"from", "import", "as"}
        # A star import may hold any name that Python itself lacks.
        names |= (
            {"*"} if any(n.isidentifier() and n not in vars(builtins) for n in names) else set()
        )
        needed = [
            line
            for line in self.preamble.splitlines(keepends=True)
            if line not in imports + own and names.intersection(re.findall(r"\w+|\*", line))
        ]
        return self._continuing("".join(needed) + own + CLOSING_FENCE)

    def program(self, question: str, response: Tokens) -> str:
        prefill = self._prefill(question)
        reply = prefill + self._after_a_line(response)
        return code_in(reply[: stop_at(reply, (CLOSING_FENCE,), len(prefill))])

    def has_ended(self, response: Tokens) -> bool:
        # No fence has more tokens than characters.
        end = response[-len(CLOSING_FENCE) :]
        text = "\n" * (end == response) + self._after_a_line(end)
        return super().has_ended(response) or CLOSING_FENCE in text

    def _prefill(self, question: str) -> str:
        return program_prompt(question, True, prompts=self.prompts).prefill

    # A text on its own can gain or lose a first space. These two are as in the middle of one.

    def _continuing(self, text: str) -> Tokens:
        before, whole = self._encode("*\n"), self._encode("*\n" + text)
        return whole[len(before) :] if whole[: len(before)] == before else self._encode(text)

    def _after_a_line(self, tokens: Tokens) -> str:
        before = self._encode("*\n")
        return self._decode(before + tokens)[len(self._decode(before)) :]
