from collections import Counter
from dataclasses import replace

import pytest

from reams.problems.sets import load_problems
from reproduce.analysis.measures.programs import imports, libraries
from reproduce.analysis.paper import load_paper
from reproduce.analysis.statistics import clopper_pearson
from reproduce.analysis.verdicts.claims import assessments, decide
from reproduce.analysis.verdicts.paper_checks import codex_gaps, summed
from reproduce.config.profile import load_profile
from reproduce.store.folder import load_run, read_manifest, write_manifest

PAPERS_MODELS = {
    "code": "codellama/CodeLlama-13b-Instruct-hf",
    "reason": "meta-llama/Llama-3.1-8B-Instruct",
    "codet5": "Salesforce/codet5p-220m-py",
}
SYSTEMS = ["zero-shot", "reams", "resample"]
AS_PUBLISHED = {"zero-shot": 0.83, "reams": 0.45, "resample": 0.0}


@pytest.fixture
def rule(make_run, graded_of):
    def rule(layout, **options):
        return {
            assessment.id: assessment
            for assessment in assessments(graded_of(make_run(layout, **options)))
        }

    return rule


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((0.85, 0.94), "reproduced"),
        ((0.75, 0.85), "inconclusive"),
        ((0.7, 1.0), "inconclusive"),
        ((0.1, 0.79), "not_reproduced"),
        ((0.96, 1.0), "not_reproduced"),
        (None, "inconclusive"),
    ],
)
def test_the_rule(interval, verdict):
    assert decide(interval, (0.8, 0.95)) == verdict


@pytest.mark.parametrize(
    ("claim", "solved", "n"),
    [
        *[("C1", 239, 265), ("C2", 220, 265), ("C3", 239, 265), ("C4", 19, 265), ("C4", 34, 265)],
        *[("C6", 137, 175), ("C7", 158, 175), ("C8", 68, 90), ("C9", 81, 90), ("C10", 215, 265)],
    ],
)
def test_the_papers_own_counts_would_be_reproduced(claim, solved, n):
    low, high = next(c for c in load_paper().claims if c.id == claim).tolerance
    assert decide(clopper_pearson(solved, n), (low / 100, high / 100)) == "reproduced"


def test_the_papers_models_get_verdicts(rule):
    found = rule([("mathq", 265, SYSTEMS)], models=PAPERS_MODELS, chance=AS_PUBLISHED)
    assert {found[claim].verdict for claim in ("C1", "C3", "C4", "C5", "C15")} == {"reproduced"}
    assert "CodeLlama-13b-Instruct-hf" in found["C1"].evidence
    assert (found["C6"].measured.n, found["C8"].measured.n) == (175, 90)
    assert found["C12"].verdict == "not_tested"


def test_a_small_sample_cannot_confirm(rule):
    small = rule([("mathq", 26, SYSTEMS)], models=PAPERS_MODELS, chance=AS_PUBLISHED)
    assert small["C1"].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("chance", "verdict"),
    [
        ({"zero-shot": 0.2, "zero-shot-star": 0.2}, "not_reproduced"),
        ({"zero-shot": 0.2, "zero-shot-star": 0.75}, "inconclusive"),
        ({"zero-shot": 0.2, "zero-shot-star": 0.95}, "reproduced"),
        ({"zero-shot": 0.95, "zero-shot-star": 0.2}, "reproduced"),
        ({"zero-shot": 0.2}, "inconclusive"),
    ],
)
def test_a_claim_falls_only_under_both_forms_of_the_prompt(make_run, graded_of, chance, verdict):
    folder = make_run([("mathq", 265, list(chance))], models=PAPERS_MODELS, chance=chance)
    manifest = read_manifest(folder)
    manifest.profile.methods.update(load_profile("paper-core").methods)
    write_manifest(folder, manifest)
    [found] = (claim for claim in assessments(graded_of(folder)) if claim.id == "C2")
    assert found.verdict == verdict
    assert ("zero-shot-star" in found.evidence) == (len(chance) == 2)


def test_a_stand_in_gives_a_direction_and_never_a_verdict(rule):
    models = PAPERS_MODELS | {"reason": "HuggingFaceTB/SmolLM2-360M-Instruct"}
    found = rule([("mathq", 265, SYSTEMS)], models=models, chance=AS_PUBLISHED)
    assert (found["C5"].verdict, found["C5"].direction) == ("not_tested", "a gain, as claimed")
    assert "SmolLM2-360M-Instruct" in found["C1"].evidence
    # Zero-shot never asks the reasoning model.
    assert found["C2"].verdict != "not_tested"


def test_the_easy_sample_of_math_is_measured_and_its_worth_is_only_evidence(rule):
    alone = rule([("mathq", 265, ["zero-shot"])])["C23"]
    both = rule([("mathq", 265, ["zero-shot"]), ("math-sample", 30, ["zero-shot"])])["C23"]
    assert alone.verdict == both.verdict == "not_reproduced"
    assert all(figure in alone.evidence for figure in ("51%", "29%", "82 ", "19.9%"))
    assert both.evidence.count("95% CI") == 2 and "CI" not in alone.evidence


def test_other_problems_give_no_verdict(rule):
    found = rule([("starter", 78, SYSTEMS)], models=PAPERS_MODELS)
    tested = {claim.id: claim.verdict for claim in found.values() if claim.verdict != "not_tested"}
    # These need no model: the tables sum to 239 for REAMS, but to 205 where the text has 220.
    assert tested == {
        "C20": "reproduced",
        "C21": "not_reproduced",
        "C22": "not_reproduced",
        "C23": "not_reproduced",
    }


def test_a_better_score_than_the_papers_reproduces_it(rule):
    assert (
        rule([("mathq", 265, SYSTEMS)], models=PAPERS_MODELS, chance=1)["C2"].verdict
        == "reproduced"
    )


@pytest.mark.parametrize(
    ("verdict", "settled"), [("correct", "reproduced"), ("wrong", "not_reproduced")]
)
def test_a_claim_that_turns_on_the_grading_is_left_to_a_reviewer(
    make_run, graded_of, rewrite, overrule, verdict, settled
):
    folder = make_run([("mathq", 265, ["codex-replay-notebook"])], chance=0.5)
    answers = {problem.id: problem.answer for problem in load_run(folder).problems}

    def codex():
        return next(claim for claim in assessments(graded_of(folder)) if claim.id == "C10")

    before = codex()
    assert before.verdict == "not_reproduced"
    assert before.measured.interval == (before.measured.value,) * 2, "nothing is sampled"

    def then_crashes(record):
        printed = {"output": f"{answers[record.problem]}\n", "status": "error"}
        return record if record.verdict == "correct" else record.model_copy(update=printed)

    rewrite(folder, "records", then_crashes)
    assert (codex().verdict, codex().measured.value) == ("inconclusive", before.measured.value)
    assert codex().measured.interval[1] == 220 / 265, "those labelled manual never count"

    for record in load_run(folder).records:
        if record.verdict != "correct":
            overrule(folder, record, verdict)
    assert codex().verdict == settled


def test_a_relative_gain_over_nothing_is_inconclusive(rule):
    layout = [("mathq", 100, ["codet5", "codet5-ppo-cold"])]
    found = rule(layout, models=PAPERS_MODELS, chance={"codet5": 0, "codet5-ppo-cold": 0.6})
    assert (found["C12"].verdict, found["C13"].verdict) == ("not_reproduced", "inconclusive")


@pytest.mark.parametrize(
    ("role", "name", "stand_in"),
    [
        ("code", "codellama:13b-instruct", False),
        ("code", "/models/CodeLlama-13b-Python-hf/", False),
        ("code", "codellama/CodeLlama-7b-Instruct-hf", True),
        ("code", "meta-llama/Llama-3.1-8B-Instruct", True),
        ("reason", "meta-llama/Meta-Llama-3.1-8B-Instruct", False),
        ("reason", "someone/Tuned-Llama-3.1-8B", True),
        ("codet5", "google/flan-t5-small", True),
    ],
)
def test_which_models_are_the_papers(role, name, stand_in):
    assert load_paper().is_stand_in(role, name) == stand_in


def test_the_paper_against_itself():
    paper = load_paper()
    assert [summed(paper, system) for system in ("zero-shot", "reams")] == [(205, 205), (239, 239)]
    assert len(gaps := codex_gaps(paper)) == 14 and (82, 92, "18.06") in gaps


def test_imports_are_found_in_a_program_that_was_cut_short():
    program = (
        "import numpy as np, scipy.linalg\nfrom matplotlib.pyplot import plot\n# import os\nf("
    )
    assert imports(program) == {"numpy", "scipy", "matplotlib"}


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("print(3 * 4)", {}),
        ("def solve(a):\n    return a\nimport math", {"math": 1}),
        ("from math import sqrt\nprint(sqrt(2))", {"math": 1}),
        ("from numpy import *\nprint(exp(2))", {"numpy": 1}),
        ("print(diff(sin(symbols('x'))))", {"sympy": 1}),
    ],
)
def test_an_import_that_the_kit_wrote_counts_only_if_it_is_used(
    make_run, graded_of, rewrite, body, used
):
    folder, given = make_run([("mathq", 1, ["zero-shot"])]), "from sympy import *\n"

    def written(record):
        calls = (replace(record.calls[0], prompt=f"Question\n```python\n{given}"),)
        return record.model_copy(update={"calls": calls, "program": given + body})

    rewrite(folder, "records", written)
    assert libraries(graded_of(folder), "mathq", "zero-shot") == {"18.01": used}


@pytest.mark.public_data
def test_the_stored_facts_about_mathq_are_true():
    entries, paper = load_problems("mathq"), load_paper()
    labels = Counter((entry.problem.category, entry.tags["codex_label"]) for entry in entries)
    assert paper.mathq_labels == {
        c: (labels[c, "zero-shot"], labels[c, "few-shot"]) for c, _ in labels
    }
