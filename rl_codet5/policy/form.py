"""How a policy is asked for a program, and how the program is read from what it writes."""

import builtins
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from reams.methods.programs import CLOSING_FENCE, OPENING_FENCE, program_prompt
from reams.methods.prompts import Prompts
from reams.models.local.healing import Vocabulary
from reams.models.prompting import fit, stop_at
from reams.replies.code_blocks import code_in

Tokens = tuple[int, ...]

# It follows a program's error or output, and is the same whether or not the answer is right.
NEXT_TURN = "\n\nIf that answers the question, reply with the same program. If not, fix it."


@dataclass(frozen=True, order=True)
class Query:
    ids: Tokens
    text: str = ""
    prefill: str = ""
    healing: tuple[Tokens, ...] = ()
    """The choices for the first tokens, which were taken back from the prefill (healing.py)."""

    @property
    def taken_back(self) -> Tokens:
        return tuple(choices[0] for choices in self.healing)

    def choices(self, written: Tokens) -> Tokens:
        """The only tokens that may follow these, or none if any may."""
        at = len(written)
        return (
            self.healing[at] if at < len(self.healing) and written == self.taken_back[:at] else ()
        )


@dataclass(frozen=True)
class PlainForm:
    """The policy reads `rl.prompt`, and writes a program up to its end-of-text token."""

    tokenizer: Any
    prompt: str
    preamble: str
    """What its programs start with. It is neither read nor written by the network."""

    def query(self, question: str, earlier: Sequence[tuple[str, str]] = ()) -> Query:
        text = self.prompt.replace("{question}", question)
        return Query(tuple(self.tokenizer.encode(text, verbose=False)), text)

    def length(self, question: str) -> int:
        """What `rl.question_tokens` limits."""
        return len(self.query(question).ids)

    def response(self, question: str, program: str) -> Tokens:
        return (*self._encode(program), self.tokenizer.eos_token_id)

    def program(self, query: Query, response: Tokens) -> str:
        return self.preamble + self._decode(response)

    def has_ended(self, query: Query, response: Tokens) -> bool:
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

    def query(self, question: str, earlier: Sequence[tuple[str, str]] = ()) -> Query:
        """`earlier` has the program of each earlier turn, and what came of running it."""
        prompt = program_prompt(question, True, prompts=self.prompts)
        for program, feedback in earlier:
            turns = (*prompt.examples, (prompt.request, OPENING_FENCE + program + CLOSING_FENCE))
            prompt = replace(prompt, request=feedback + NEXT_TURN, examples=turns)
        asked = fit(self.tokenizer, prompt, chat=True, room=sys.maxsize, thinking=self.thinking)
        healing = tuple(map(tuple, self._vocabulary.choices(asked.ids)))
        ids = asked.ids[: len(asked.ids) - len(healing)]
        return Query(tuple(ids), asked.text, asked.prefill, healing)

    def length(self, question: str) -> int:
        """Without the template, which is the same for every question."""
        return len(self._encode(question))

    def response(self, question: str, program: str) -> Tokens:
        query = self.query(question)
        imports = query.prefill.removeprefix(OPENING_FENCE)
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
        # On its own, the text could gain a first space, or miss a token that spans the join.
        whole = self._encode(query.prefill + "".join(needed) + own + CLOSING_FENCE)
        return whole[len(self._encode(query.prefill)) - len(query.healing) :]

    def program(self, query: Query, response: Tokens) -> str:
        return code_in(self._reply(query, response)[0])

    def has_ended(self, query: Query, response: Tokens) -> bool:
        may_close = "`" in self._decode(response[-1:])
        return super().has_ended(query, response) or (may_close and self._reply(query, response)[1])

    def _reply(self, query: Query, response: Tokens) -> tuple[str, bool]:
        """The text up to the closing fence, and whether there is one."""
        asked = self._decode(query.ids + query.taken_back)
        reply = query.prefill + self._decode(query.ids + response)[len(asked) :]
        end = stop_at(reply, (CLOSING_FENCE,), len(query.prefill))
        return reply[:end], end is not None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer)
