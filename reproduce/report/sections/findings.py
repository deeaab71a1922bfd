"""The first page: what this run found, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from reams.method import MOST_CUT_OFF
from reproduce.analysis import digits
from reproduce.analysis.claims import Assessment
from reproduce.analysis.estimates import Gain, gain, rate
from reproduce.analysis.ledger import MATHQ, Ledger
from reproduce.analysis.paper import load_paper
from reproduce.analysis.primary import Primary
from reproduce.analysis.programs import stages
from reproduce.analysis.replay import AUTOMATIC, Replay, shortfall
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA, detectable_difference
from reproduce.config.registry import BUILT_IN
from reproduce.report import cells, charts
from reproduce.report.document import Block, Chart, Heading, Paragraph
from reproduce.report.sections.rehearsal import rehearsal_notices

_HEADLINE = ("zero-shot", "reams", "codex-few-shot", "resample", "self-debug", "reams-blind")
_IN_WORDS = {
    "zero-shot": "the code model alone",
    "reams": "REAMS",
    "codex-few-shot": "the few-shot baseline",
}
_REASONING = ("reams", "reason")
_TRAINED = ("codet5", "codet5-warm", "codet5-ppo")


def findings(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Findings")
    yield Paragraph(
        "REAMS has a code model write a program for each mathematics problem. Where the answer is "
        "wrong, a second model explains the mathematics and the code model tries again. The paper "
        f"reports {load_paper().text.reams:g}% on the {load_paper().text.problems} problems of "
        f"mathQ, against {load_paper().text.codex:g}% for Codex. Here every program was run in a "
        "sandbox and judged by machine. Brackets hold 95% intervals."
    )
    yield from cautions(ledger)
    if ledger.run.manifest.is_rehearsal:
        return
    if results.primary:
        yield Paragraph(primary_in_words(results.primary), "The primary test.", "point")
    points = (
        ("Claims.", _claims(results.claims)),
        ("Solve rates.", _solve_rates(ledger)),
        ("Does the reasoning help?", _thesis(ledger, results)),
        ("Reinforcement learning.", _training(ledger, results)),
        ("The Codex baseline.", _codex(ledger, results)),
        ("The paper's own figures.", _checks(results)),
    )
    yield from (Paragraph(text, lead, "point") for lead, text in points)
    yield from _picture(ledger)


def cautions(ledger: Ledger) -> Iterator[Paragraph]:
    """What a reader must know before any number."""
    manifest = ledger.run.manifest
    notices = list(rehearsal_notices(ledger.run))
    if names := sorted(cells.stand_ins(ledger, manifest.methods)):
        verb = "is" if len(names) == 1 else "are"
        text = (
            f"{digits.listed(names)} {verb} not the paper's, and can neither confirm nor refute it."
        )
        notices.append(("Stand-in models.", text))
    if ledger.unfinished:
        left = digits.counted(len(ledger.unfinished), "score is", "scores are")
        notices.append(("Unfinished run.", f"{left} still to come. Run it again to resume it."))
    if manifest.isolation and not manifest.isolation.containerized:
        notices.append(("Local isolation.", "This run was not containerized."))
    reasonings = [stage for stage in stages(ledger) if (stage.method, stage.role) == _REASONING]
    cut_off, written = sum(s.cut_off for s in reasonings), sum(s.replies for s in reasonings)
    if cut_off > MOST_CUT_OFF * written:
        text = f"{cut_off} of REAMS's {written} explanations reached the token limit."
        notices.append(("Reasoning cut off.", text))
    if manifest.omitted:
        notices.append(("Left out.", f"{digits.listed(manifest.omitted)} could not be downloaded."))
    for name, reading in manifest.readings.items():
        if left_out := len(reading.left_out):
            share = f"{left_out:,} of the {left_out + reading.problems:,} rows of {name}"
            notices.append(("Rows left out.", f"{share} could not be used. See Set-up."))
    if ledger.overrules:
        count = digits.counted(len(ledger.overrules), "verdict")
        notices.append(("Overrules.", f"A reviewer set {count} in place of the judge's."))
    return (Paragraph(text, lead, "notice") for lead, text in notices)


def tally(assessments: Sequence[Assessment]) -> str:
    counts = Counter(claim.verdict for claim in assessments)
    if counts["not_tested"] == len(assessments):
        return f"This run tests none of the paper's {len(assessments)} claims."
    parts = [
        f"{counts[verdict]} {verdict.replace('_', ' ')}"
        + (
            f" ({', '.join(claim.id for claim in assessments if claim.verdict == verdict)})"
            if verdict != "not_tested"
            else ""
        )
        for verdict in ("reproduced", "not_reproduced", "inconclusive", "not_tested")
        if counts[verdict]
    ]
    return f"Of the paper's {len(assessments)} claims: {digits.listed(parts)}."


def primary_in_words(primary: Primary) -> str:
    found, p = primary.whole.gain, primary.whole.p
    text = (
        f"On {digits.counted(found.n, 'problem')} of {found.set}, {found.a} less {found.b} was "
        f"{cells.gain_text(found)} points. "
    )
    if p is None:
        text += "One of them starts with the other and cannot lose to it, so no test applies."
    else:
        winner = found.a if found.value > 0 else found.b
        reading = f"{winner} is the better" if p < ALPHA else "it shows no difference"
        text += f"The exact test over all seeds has a p-value of {digits.p_value(p)}: {reading}."
    parts = [f"{cells.gain_text(part.gain)} on {name}" for name, part in primary.parts.items()]
    return f"{text} The difference was {digits.listed(parts)}." if parts else text


def _claims(assessments: Sequence[Assessment]) -> str:
    text = tally(assessments)
    if any(claim.verdict == "not_tested" and claim.measured for claim in assessments):
        text += " A verdict needs the paper's own models on the paper's own problems."
    # The first claim is the paper's headline.
    if (first := assessments[0]).verdict != "not_tested":
        text += f" {first.id} reads: “{first.statement}” We measured {first.evidence}"
    return text


def _headline(ledger: Ledger, set_name: str) -> list[str]:
    methods = ledger.methods(set_name)
    users_own = [method for method in methods if method not in BUILT_IN][:3]
    return [m for m in methods if m in (*_HEADLINE, *_TRAINED, *users_own)] or methods[:5]


def _solve_rates(ledger: Ledger) -> str:
    if (set_name := ledger.benchmark) is None:
        return "No model has finished a set of problems in this run."
    methods = _headline(ledger, set_name)[:3]
    among = ledger.shared(set_name, methods) or None
    said = [
        f"{_IN_WORDS.get(method, method)} solved {cells.rate_text(found)}"
        for method in methods
        if (found := rate(ledger, set_name, method, among))
    ]
    sample = f"{digits.counted(len(among), 'problem')} of " if among else ""
    text = f"On {sample}{set_name}, {digits.listed(said)}."
    if gated := [_IN_WORDS.get(method, method) for method in methods if ledger.gated(method)]:
        text += (
            f" For {digits.listed(gated)}, the right answer decides whether to try again. Such an "
            "answer-gated score is not to be had on a problem whose answer is unknown."
        )
    return text


def _reading(found: Gain, results: Results) -> str:
    """A difference is called clear only if it survives Holm's correction, under every seed."""
    if results.primary and results.primary.whole.gain == found:
        return "the primary test, above"
    tests = [c for c in results.comparisons if (c.set, c.a, c.b) == (found.set, found.a, found.b)]
    if found.interval[0] <= 0 <= found.interval[1]:
        return "no clear difference"
    if tests and all(test.p_holm is not None and test.p_holm < ALPHA for test in tests):
        return "a clear gain" if found.value > 0 else "a clear loss"
    return "a difference that the corrected tests do not confirm throughout"


def _thesis(ledger: Ledger, results: Results) -> str:
    set_name = ledger.benchmark or MATHQ
    flow = next((flow for flow in results.workflows if flow.set == set_name), None)
    if flow is None:
        return "Not tested: REAMS did not run."
    if not flow.retried:
        return "Not tested: no problem had a second try."
    text = f"The second stage rescued {flow.rescued} of {digits.counted(flow.retried, 'failure')}. "
    if (lead := gain(ledger, set_name, "reams", "resample")) is None:
        return text + "Any second try can rescue some, and the control for that did not run."
    text += (
        f"Against a second try with no reasoning, REAMS scored {cells.gain_text(lead)} points: "
        f"{_reading(lead, results)}."
    )
    if lead.interval[0] <= 0 <= lead.interval[1]:
        smallest = detectable_difference(lead.n, lead.only_a[0] + lead.only_b[0])
        text += (
            f" A true difference under {100 * smallest:.0f} points could well be missed in a "
            "sample of this size."
            if smallest
            else " This sample is too small to find any difference."
        )
    for other in results.gains:
        if (other.a, other.b) == (lead.a, lead.b) and other.set != set_name:
            text += (
                f" On {digits.counted(other.n, 'problem')} of {other.set} it scored "
                f"{cells.gain_text(other)}: {_reading(other, results)}."
            )
    return text


def _training(ledger: Ledger, results: Results) -> str:
    gains = {(g.gain.set, g.gain.a, g.gain.b): g.gain for g in results.training_gains}
    pairs = {
        "from the untrained model, as the paper reads": ("codet5-ppo-cold", "codet5"),
        "after a supervised warm start": ("codet5-ppo", "codet5-warm"),
        "against as many more supervised steps": ("codet5-ppo", "codet5-sft"),
    }
    said = []
    for set_name in dict.fromkeys(("rl-held-out", ledger.benchmark or MATHQ)):
        parts = [
            f"{cells.gain_text(found)} {words}"
            for words, pair in pairs.items()
            if (found := gains.get((set_name, *pair)))
        ]
        where = "new problems of the kinds trained on" if set_name == "rl-held-out" else set_name
        if parts:
            said.append(f"On {where}, PPO's gain in points was {'; '.join(parts)}.")
    return " ".join(said) or "Not tested: PPO was not scored beside its start."


def _codex(ledger: Ledger, results: Results) -> str:
    text = replay_in_words(results.replays)
    for claim in results.claims:
        if claim.measured and (method := claim.measured.methods[0]) in ledger.replays:
            verdict = claim.verdict.replace("_", " ")
            text += f" So the published rate ({claim.id}) is {verdict}. {shortfall(ledger, method)}"
    return text.strip()


def replay_in_words(replays: Sequence[Replay]) -> str:
    if not replays:
        return "Not tested: the published programs were not replayed."
    best = replays[-1]
    held, way = (
        best.by_label[AUTOMATIC],
        "notebook cells" if "notebook" in best.method else "scripts",
    )
    return (
        f"mathQ labels {held.programs} of {best.n} published programs as automatic solutions. Run "
        f"as {way}, {held.correct} of them are correct today "
        f"({digits.percent(held.correct / best.n, best.n)} of the problems), or {held.accepted} "
        f"({digits.percent(held.accepted / best.n, best.n)}) with simulations accepted."
    )


def _checks(results: Results) -> str:
    differing = [check for check in results.paper_checks if not check.agrees]
    text = f"In {len(differing)} of {len(results.paper_checks)} checks by computation they differ "
    text += "from each other or from their sources."
    return f"{text} {differing[0].finding}" if differing else text


def _picture(ledger: Ledger) -> Iterator[Chart]:
    paper = load_paper().text
    published = {"zero-shot": paper.zero_shot, "reams": paper.reams}
    published |= dict.fromkeys(("codex-few-shot", *ledger.replays), paper.codex)
    parts = {"Codex's programs on mathq": (MATHQ, ledger.replays)}
    if benchmark := ledger.benchmark:
        methods = sorted(_headline(ledger, benchmark), key=ledger.gated)
        parts = {f"Models on {benchmark}": (benchmark, methods)} | parts
    rows, shown = [], []
    for title, (set_name, methods) in parts.items():
        rates = {m: found for m in methods if (found := rate(ledger, set_name, m))}
        shown += list(rates)
        rows += [charts.Estimate(title)] * bool(rates)
        rows += [
            charts.Estimate(
                f"{cells.named(ledger, method)} (n = {found.n})",
                found.value,
                found.interval,
                # Codex's programs were kept or replaced according to their answers.
                ledger.gated(method) or method in ledger.replays,
                [published[method] / 100] if set_name == MATHQ and method in published else [],
            )
            for method, found in rates.items()
        ]
    if rows:
        keys = ("blind", "answer-gated", "published, with the paper's models")
        yield Chart(
            "headline",
            f"Solve rates, counting only correct answers. {cells.ran(ledger, shown)}",
            partial(charts.dots, rows=rows, axis="Solved (%)", keys=keys, whole=True),
            charts.dots_height(rows),
        )
