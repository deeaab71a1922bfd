"""How often the audit accuses an honest reply, and how often it passes a forged one.

    python -m benchmarks.audit [--model NAME] [--other NAME] [--problems 24]

Each problem of `mathq-dev` gets a greedy program, a sampled program and a sampled explanation, in 8
bits. They are audited in float32, as they are and with one digit changed.
"""

import argparse
import random
import re
import time
from contextlib import closing
from dataclasses import replace

from reams.methods.programs import CLOSING_FENCE, program_prompt
from reams.methods.prompts import Prompts, fill
from reams.models.hub import fetch_model
from reams.models.local.backend import LocalModel
from reams.models.local.retrace import retrace
from reams.models.model import Completion, Origin, Prompt, Request
from reams.models.spec import ModelSpec, Precision
from reams.problems.sample import sample
from reams.problems.sets import load_problems

Stored = list[tuple[Request, Completion]]


def opened(name: str, precision: Precision) -> "closing[LocalModel]":
    spec = ModelSpec(name=name, precision=precision)
    folder = fetch_model(spec)
    assert folder
    return closing(LocalModel(spec, folder))


def written(name: str, requests: list[Request]) -> Stored:
    with opened(name, "int8") as model:
        origin = Origin(model.identity, "", containerized=False)
        return [(requests[i], replace(done, origin=origin)) for i, done in model.complete(requests)]


def with_one_digit_changed(stored: Stored) -> Stored:
    rng, forged = random.Random(0), []
    for request, done in stored:
        if digits := list(re.finditer(r"[0-9]", done.text)):
            digit = rng.choice(digits)
            other = str((int(digit[0]) + rng.randrange(1, 10)) % 10)
            text = done.text[: digit.start()] + other + done.text[digit.end() :]
            forged.append((request, replace(done, text=text)))
    return forged


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--other", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--problems", type=int, default=24)
    options = parser.parse_args()
    requests = []
    # The tolerance was chosen on the sample of seed 0.
    for seed, entry in enumerate(sample(load_problems("mathq-dev"), options.problems, 1), 100):
        program = program_prompt(entry.problem.question, chat=True)
        requests += [Request(program, 192, heat, seed, (CLOSING_FENCE,)) for heat in (0, 0.7)]
        explain = fill(Prompts().explain, question=entry.problem.question)
        requests.append(Request(Prompt(explain), 192, 0.7, seed))
    honest = written(options.model, requests)
    kinds = {
        "honest, from another precision": honest,
        "with one digit changed": with_one_digit_changed(honest),
        "another model's": written(options.other, requests),
    }
    print("| replies | failed | tokens passed | largest gap passed | CPU seconds |")
    print("| --- " * 5 + "|")
    with opened(options.model, "float32") as model:
        model.engine()
        for kind, stored in kinds.items():
            start = time.process_time()
            passed = [reply for reply in retrace(model, stored) if not reply.fault]
            tokens = sum(len(reply.tokens) for reply in passed)
            gap = max((reply.largest_gap for reply in passed), default=0)
            failed, seconds = (
                f"{len(stored) - len(passed)} of {len(stored)}",
                time.process_time() - start,
            )
            print(f"| {kind} | {failed} | {tokens:,} | {gap:.2f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
