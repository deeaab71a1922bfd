"""Has a policy write programs. Its samples share their work for as long as they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from reams.methods.programs import feedback
from reams.models.local.attention import PAGE, pages_for
from reams.sandbox.execution import Sandbox
from rl_codet5.policy.branches import Branches, FastBranches, T5Branches, first_input
from rl_codet5.policy.form import Query, Tokens
from rl_codet5.policy.policy import Policy
from rl_codet5.policy.scoring import Trace, distribution

# In one batch.
MOST_QUERIES, MOST_RESPONSES = 64, 256


@dataclass(frozen=True)
class Episode:
    """All that the policy wrote for one question, and the program with which it ended."""

    trace: Trace
    program: str
    cut_off: bool

    def facts(self) -> dict[str, Any]:
        """The fields of a rollout that come from the policy."""
        counts = {"prompt_tokens": self.trace.prompt_tokens, "tokens": self.trace.tokens}
        return counts | {"cut_off": self.cut_off, "turns": len(self.trace.turns)}


def converse(
    policy: Policy,
    questions: Sequence[str],
    sandbox: Sandbox,
    seeds: Sequence[int] | None = None,
    temperature: float = 1.0,
) -> list[Episode]:
    """In each later turn the policy sees what its program did. It is never told the verdict.

    It stands by a program by writing it again, or by writing none.
    """
    form, episodes = policy.form, dict[int, Episode]()
    going_on = {row: tuple[tuple[str, str], ...]() for row in range(len(questions))}
    for turn in range(policy.turns):
        if turn:
            programs = list(dict.fromkeys(episodes[row].program for row in going_on))
            told = dict(zip(programs, map(feedback, sandbox.run(programs)), strict=True))
            for row in going_on:
                going_on[row] += ((episodes[row].program, told[episodes[row].program]),)
        chats = {row: (questions[row], earlier) for row, earlier in going_on.items()}
        asked = {chat: form.query(*chat) for chat in set(chats.values())}
        rows = [row for row in chats if not turn or policy.fits(asked[chats[row]])]
        own_seeds = None if seeds is None else [seeds[row] ^ turn << 56 for row in rows]
        traces = write(policy, [asked[chats[row]] for row in rows], own_seeds, temperature)
        going_on = {row: going_on[row] for row in rows}
        for row, trace in zip(rows, traces, strict=True):
            program, cut_off = form.program(*trace.turns[0]), not form.has_ended(*trace.turns[0])
            if turn:
                last, begun = episodes[row], form.program(trace.turns[0][0], ())
                trace = _joined(last.trace, trace)
                if program.strip() in (last.program.strip(), begun.strip()):
                    program, cut_off = last.program, last.cut_off
                    del going_on[row]
            episodes[row] = Episode(trace, program, cut_off)
    return [episodes[row] for row in range(len(questions))]


def write(
    policy: Policy,
    queries: Sequence[Query],
    seeds: Sequence[int] | None = None,
    temperature: float = 1.0,
) -> list[Trace]:
    """Continue each query: greedily, or by pure sampling with a seed of its own."""
    if not queries:
        return []
    longest = max(len(query.ids) + len(query.healing) for query in queries) + policy.program_tokens
    size = min(MOST_QUERIES * len(queries) // len(set(queries)), MOST_RESPONSES)
    if policy.loop:
        size = max(1, min(size, policy.loop.cache_tokens // (PAGE * pages_for(longest))))
    order = sorted(range(len(queries)), key=lambda row: (len(queries[row].ids), queries[row].ids))
    traces: dict[int, Trace] = {}
    for first in range(0, len(order), size):
        rows = order[first : first + size]
        own_seeds = None if seeds is None else [seeds[row] for row in rows]
        batch = _write(policy, [queries[row] for row in rows], own_seeds, temperature, longest)
        traces.update(zip(rows, batch, strict=True))
    return [traces[row] for row in range(len(queries))]


@torch.no_grad()
def _write(
    policy: Policy, queries: list[Query], seeds: list[int] | None, temperature: float, longest: int
) -> list[Trace]:
    network, device = policy.network, policy.network.device
    limits = [policy.program_tokens + len(query.healing) for query in queries]
    if seeds is not None:
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = torch.stack([torch.rand(max(limits), generator=g) for g in generators]).to(device)
    written: list[Tokens] = [() for _ in queries]
    logprobs, entropy = torch.empty(2, len(queries), max(limits), device=device)

    # A branch is a row of the network's batch. Each has the responses that still agree.
    members: list[list[int]] = [
        [row for row, own in enumerate(queries) if own == query] for query in dict.fromkeys(queries)
    ]
    prompts = [queries[same[0]].ids for same in members]
    branches = (
        FastBranches(policy.loop, prompts, len(queries) * pages_for(longest))
        if policy.loop
        else (T5Branches if network.config.model_type == "t5" else Branches)(network, prompts)
    )
    inputs = [first_input(network, prompt) for prompt in prompts]
    for position in range(max(limits)):
        logits, hidden = branches.extend([(token,) for token in inputs])
        if not position:
            states = hidden.new_empty(*logprobs.shape, hidden.shape[2])
        only = {n: queries[same[0]].choices(written[same[0]]) for n, same in enumerate(members)}
        scores = distribution(logits[:, 0], only, temperature)
        chances = scores.exp()
        rows = [row for same in members for row in same]
        own = [branch for branch, same in enumerate(members) for _ in same]
        entropy[rows, position] = -torch.einsum("bv,bv->b", chances, scores)[own]
        if seeds is None:
            chosen = scores.argmax(1)[own]
        else:
            below = chances.cumsum_(1)
            for_each = torch.searchsorted(below, draws[rows, position] * below[:, -1:], right=True)
            chosen = for_each[own, range(len(rows))].clamp(max=below.shape[1] - 1)
        logprobs[rows, position], states[rows, position] = scores[own, chosen], hidden[own, 0]

        forks: dict[tuple[int, int], list[int]] = {}
        for row, branch, token in zip(rows, own, chosen.tolist(), strict=True):
            written[row] += (token,)
            forks.setdefault((branch, token), []).append(row)
        for fork, (row, *_) in list(forks.items()):
            if position + 1 == limits[row] or policy.form.has_ended(queries[row], written[row]):
                del forks[fork]
        if not forks:
            break
        branches.keep([parent for parent, _ in forks])
        members, inputs = list(forks.values()), [token for _, token in forks]
    return [
        Trace(
            ((query, tokens),),
            *(t[row, : len(tokens)].clone() for t in (logprobs, entropy, states)),
        )
        for row, (query, tokens) in enumerate(zip(queries, written, strict=True))
    ]


def _joined(a: Trace, b: Trace) -> Trace:
    pairs = (a.logprobs, b.logprobs), (a.entropy, b.entropy), (a.states, b.states)
    return Trace(a.turns + b.turns, *map(torch.cat, pairs))
