"""Writes the samples of `resample-tokens-loop` into a run's cache, several at a time.

    RUN I/N [ROUNDS]   With fewer rounds than four, it writes the samples that those rounds pay for.

The method asks for one sample of each problem at a time, and waits for the longest of them 32 times
under each seed. These are the same requests in larger batches, and a few that it will not need.
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from subprocess import check_output

from baselines.resample import sample_again
from baselines.resample_tokens import MOST_TRIES
from reams.methods.algorithm1 import reams
from reams.methods.interface import Attempt, Tools
from reams.methods.programs import CLOSING_FENCE, program_prompt
from reams.models.cache import CompletionCache
from reams.models.hub import fetch_model
from reams.models.load import open_model
from reams.models.model import Origin, Request
from reams.problems.sets import load_problems
from reams.sandbox import Limits, local_sandbox
from reproduce.config.profile import load_profile
from reproduce.runner.grading import judgement_of
from reproduce.store.folder import COMPLETIONS
from reproduce.store.provenance import hardware
from reproduce.store.records import StoredProblem

AHEAD = 4


def main(run, shard, rounds="4"):
    part, parts = map(int, shard.split("/"))
    profile, kept = load_profile("study"), CompletionCache(Path(run, COMPLETIONS))
    spec, settings = profile.models["code"], profile.settings_of("resample-tokens-loop")
    settings = settings.model_copy(update={"rounds": int(rounds)})
    local = open_model(spec, fetch_model(spec))
    commit = check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    origin = Origin(local.identity, str(hardware(False)["processor"]), False, commit)
    model = kept.wrap(local, origin=origin)
    entries = list(load_problems("mathq"))[part - 1 :: parts]
    keys = {entry.problem: StoredProblem.of("mathq", entry) for entry in entries}

    def is_correct(attempt):
        return judgement_of(attempt, keys[attempt.problem]).verdict == "correct"

    def request(tools, problem, number):
        prompt = program_prompt(problem.question, True, prompts=settings.prompts)
        greedy = Request(prompt, settings.program_tokens, stop=(CLOSING_FENCE,))
        return replace(greedy, temperature=settings.temperature, seed=tools._seed(problem, number))

    def is_kept(tools, problem, number):
        return kept.get(model._key(request(tools, problem, number), model.identity)) is not None

    with local_sandbox(Limits()) as sandbox:
        seeds = {
            seed: Tools(lambda _: model, sandbox, None, is_correct, settings=settings, seed=seed)
            for seed in profile.seeds
        }
        budget = Counter()
        for step in reams(list(keys), seeds[profile.seeds[0]]):
            if isinstance(step, Attempt) and step.number > 0:
                budget[step.problem] += sum(call.tokens for call in step.calls)

        @cache
        def tried(seed, problem, number):
            [attempt] = sample_again([problem], seeds[seed], number)
            return attempt.calls[0].tokens, is_correct(attempt)

        def wanted(seed, problem):
            spent = 0
            for tries in range(MOST_TRIES):
                left = budget[problem] - spent
                if tries and left < spent / tries / 2:
                    break
                if not is_kept(seeds[seed], problem, tries + 1):
                    funded = max(1, int(left / (spent / tries))) if tries else 1
                    return range(tries + 1, min(MOST_TRIES, tries + min(AHEAD, funded)) + 1)
                tokens, is_right = tried(seed, problem, tries + 1)
                if is_right:
                    break
                spent += tokens
            return ()

        while wave := [
            request(seeds[s], p, n) for s in seeds for p in budget for n in wanted(s, p)
        ]:
            print(f"{len(wave)} samples", flush=True)
            list(model.complete(wave))


if __name__ == "__main__":
    main(*sys.argv[1:])
