"""The README's findings are those of the committed references."""

import json
import re

from reams.base.files import KIT
from reproduce.analysis.paper import load_paper

README = " ".join((KIT / "README.md").read_text("utf-8").split())
FINDINGS = README.partition("## Findings")[2].partition(" ## ")[0]


def one(reference, field, **wanted):
    [found] = every(reference, field, **wanted)
    return found


def stored(reference):
    return json.loads((KIT / "results" / reference / "results.json").read_text("utf-8"))


def every(reference, field, **wanted):
    return [row for row in stored(reference)[field] if wanted.items() <= row.items()]


def solved(reference, method, set="mathq"):
    return [score["solved"] for score in every(reference, "scores", set=set, method=method)]


def points(gain):
    value, low, high = (round(100 * x) for x in (gain["value"], *gain["interval"]))
    return f"{value} point{'s' * (abs(value) != 1)} (95% CI {low} to {high})"


def test_the_codex_replay():
    replay = one("study", "scores", method="codex-replay-notebook")
    n, strict, lenient = replay["n"], replay["solved"], replay["lenient"]
    claimed = sum(map(sum, load_paper().mathq_labels.values()))
    assert f"{claimed} of its {n} published programs as solutions ({claimed / n:.0%})" in FINDINGS
    assert f"{strict} problems ({strict / n:.0%}) by strict grading" in FINDINGS
    assert f"{lenient} ({lenient / n:.0%}) by the most lenient" in FINDINGS


def test_the_reasoning():
    [alone], [reams] = solved("study", "zero-shot"), solved("study", "reams")
    assert f"solves {alone} of the 265 problems alone ({alone / 265:.0%})" in FINDINGS
    assert f"{reams} with REAMS ({reams / 265:.0%})" in FINDINGS
    [words] = solved("study", "chain-of-thought")
    assert f"step-by-step answer solves {words} ({words / 265:.0%})" in FINDINGS
    [looped] = solved("study", "reams-loop")
    assert f"four rounds REAMS solves {looped} ({looped / 265:.0%})" in FINDINGS
    assert points(one("study", "gains", a="reams-loop")) in FINDINGS
    for control in ("resample", "resample-tokens", "codex-few-shot"):
        assert points(one("study", "gains", set="mathq", a="reams", b=control)) in FINDINGS


def test_the_solver_with_no_key():
    counts = solved("study", "reams-blind")
    assert f"our own solver reaches {sum(counts) / len(counts) / 265:.0%}" in FINDINGS
    lead = one("study", "gains", a="reams-blind", b="majority-vote")
    assert f"the same cost by {points(lead)}" in FINDINGS
    found = one("study", "confirmations")
    coverage, precision = found["coverage"]["value"], found["precision"]
    assert f"on {coverage:.0%} of the problems, and {precision:.0%} of those are right" in FINDINGS


def test_ppo_on_mathq():
    seen, unseen, *_ = stored("study")["trained_on"]
    before, after = seen["untrained"]["value"], seen["rate"]["value"]
    assert f"from {before:.0%} to {after:.0%} on the problems that it trained on" in FINDINGS
    assert f"{points(seen['gain'])}, and to {unseen['rate']['value']:.0%} on those" in FINDINGS
    assert f"{seen['k']} samples is right for {seen['untrained_pass_at_k']:.0%}" in FINDINGS
    assert seen["gain"]["interval"][0] <= 0, "the README calls the gain unclear"


def test_ppo_on_word_problems():
    def score(arm, set="mawps-asdiv-held-out"):
        return one("rl-real", "policies", set=set, method=f"codet5-{arm}")["greedy"]["value"]

    gain = points(stored("rl-real")["primary"]["whole"])
    assert f"from {score('warm'):.0%} to {score('ppo'):.0%}, a gain of {gain}" in FINDINGS
    assert f"its own right samples reaches {score('expert'):.0%}" in FINDINGS
    assert f"REINFORCE reaches {score('reinforce'):.0%}" in FINDINGS
    assert one("rl-real", "policies", set="svamp", method="codet5-ppo")["learns_by"] == "PPO"
    rule = one("rl-real", "fixed_rules", set="svamp")
    assert f"PPO solves {score('ppo', 'svamp'):.0%}, and a rule" in FINDINGS
    assert rule["rule"] == "the difference of the first two numbers"
    assert f"the first two numbers solves {rule['solved'] / rule['n']:.0%}" in FINDINGS


def test_the_docs_use_every_reference():
    text = " ".join(page.read_text("utf-8") for page in (KIT / "docs").glob("*.md"))
    named = set(re.findall(r"results/([a-z][\w-]*)", text))
    assert named == {folder.name for folder in (KIT / "results").iterdir()}
