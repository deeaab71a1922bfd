import json
from collections import Counter

import pytest
from pydantic import ValidationError

from reams.base.errors import InputError
from reams.base.files import KIT
from reams.problem import CATEGORIES, Entry, Problem
from reams.problems.published.sources import fetch_source
from reams.problems.sets import load_problems
from reproduce.store.folder import read_manifest
from rl_codet5.config import Data, TrainingSettings
from rl_codet5.data import gsm8k
from rl_codet5.data.corpus import Corpus, TrainingSource, load_corpus, overlap_check
from rl_codet5.data.generator import Example, generate
from rl_codet5.data.overlap import skeleton
from rl_codet5.data.sets import RL_SETS, load_set
from rl_codet5.data.training_file import read_training_file
from rl_codet5.reward import run_and_judge


def questions(examples):
    return {example.entry.problem.question for example in examples}


def problems(*names):
    return [entry.problem for name in names for entry in load_problems(name)]


def as_scored(problems):
    return {"scored": [Entry(problem, "0") for problem in problems]}


def test_each_template_s_program_earns_the_reward(sandbox):
    examples = generate("train", 52, seed=0) + generate("unseen", 26, seed=0)
    rollouts = run_and_judge(
        sandbox,
        [example.entry for example in examples],
        [TrainingSettings().preamble + e.program for e in examples],
    )
    assert len({example.entry.tags["template"] for example in examples}) == 39
    assert [rollout.program for rollout in rollouts if not rollout.solved] == []


@pytest.mark.parametrize("name", RL_SETS)
def test_each_set_covers_the_categories_evenly(name):
    counts = Counter(entry.problem.category for entry in load_set(name, TrainingSettings()))
    assert set(counts) == set(CATEGORIES)
    assert len(set(counts.values())) == 1


def test_splits_share_no_question_whatever_their_seeds():
    splits = [
        questions(generate(split, 2000, seed))
        for seed, split in enumerate(["train", "validation", "held-out", "unseen"])
    ]
    assert len(set().union(*splits)) == 8000
    assert not set(map(skeleton, splits[0])) & set(map(skeleton, splits[3]))


def test_the_generator_is_seeded_and_nests():
    assert generate("train", 30, seed=1) == generate("train", 60, seed=1)[:30]
    assert generate("train", 30, seed=1) != generate("train", 30, seed=2)


def test_a_scored_problem_takes_its_template_out_of_training():
    scored = Problem("mine", "how many  OUTFITS come from 1,000 shirts and 2.5 hats")
    held_out = [entry.problem for entry in load_set("rl-held-out", TrainingSettings())]
    [source] = load_corpus(Data(generated=52), {}, as_scored([scored, *held_out])).sources
    assert source.overlapping == 2
    assert not any("outfits" in question for question in questions(source.examples))


RETYPED = {
    "Work out 9 divided by 1/7.": r"Work out 9 divided by $\frac{1}{7}.$",
    "What is 3/4 of 48?": r"What is $\dfrac34$ of 48?",
    "If the determinant of M is 7, find the determinant of M^4.": (
        r"If $\det \mathbf{M} = 7,$ then find $\det (\mathbf{M}^4).$"
    ),
    "Expand (1 + sin 35)(1 - sin 35). Angles are in degrees.": (
        r"Expand $(1 + \sin 35^\circ)(1 - \sin 35^\circ).$"
    ),
    "Let g(t) = 6t^(1/2) + t. Give the value of g(49).": (
        r"Let $g(t) = 6\sqrt{t} + t$. Give the value of $g(49)$."
    ),
}
OTHERS = [
    r"What is $\dfrac43$ of 27?",
    "A bus has 3 rows of 4 seats, and 48 people wait. Who fits?",
]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_scored_problem_in_another_notation_is_left_out_of_new_trainings(is_stored):
    release = KIT / "tests/release/frozen-a232db4/project/runs/ppo-stopped"
    data = read_manifest(release).profile.rl.data if is_stored else Data()
    overlaps = overlap_check([Problem(text, text) for text in RETYPED], [], data)
    assert {overlaps(text) for text in RETYPED.values()} == {not is_stored}
    assert not any(map(overlaps, OTHERS))


def test_the_generator_overlaps_no_bundled_set():
    [source] = load_corpus(Data(), {}, as_scored(problems("starter", "commonsense"))).sources
    assert source.overlapping == 0


@pytest.mark.public_data
def test_nothing_that_is_trained_on_is_like_a_public_scored_problem():
    scored = problems("mathq", "svamp", "gsm8k")
    generated, public = load_corpus(
        Data(), {"gsm8k": fetch_source("gsm8k")}, as_scored(scored)
    ).sources
    assert generated.overlapping == 0
    assert len(public.examples) + public.overlapping == 7473
    assert {skeleton(p.question) for p in scored}.isdisjoint(
        map(skeleton, questions(public.examples))
    )


@pytest.mark.public_data
def test_gsm8k_s_programs_print_their_answers():
    examples = [example for example in gsm8k.read_gsm8k(fetch_source("gsm8k")) if example.program]
    assert len(examples) > 6500
    for example in examples:
        printed = []
        # Safe to run here: the notes are checksummed, and hold only digits and operators.
        exec(example.program, {"print": printed.append})
        assert printed == [pytest.approx(float(example.entry.answer))], example.program


def test_calculator_notes_become_a_program():
    solution = "Start with <<8=8>>8. Thirds: <<27/3=9>>9. In all <<9*-2+.5=-17.5>>."
    assert gsm8k.program(solution, "-17.5") == "a = 27 / 3\nprint(a * -2 + .5)"
    assert gsm8k.program(solution, "40") is None
    assert gsm8k.program(solution, "x + 1") is None


def test_batches_mix_by_weight_and_use_each_example_once_an_epoch():
    examples = generate("train", 40, seed=0)
    corpus = Corpus(
        (
            TrainingSource("a", 3, tuple(examples[:30])),
            TrainingSource("b", 1, tuple(examples[30:])),
        ),
        (),
    )
    batches = [corpus.batch("stream", step, 4) for step in range(10)]
    assert all(sum(example in examples[30:] for example in batch) == 1 for batch in batches)
    assert len(set().union(*map(questions, batches))) == 40
    assert batches[0] != corpus.batch("another", 0, 4)


LINES = [
    json.dumps({"question": f"Double {n}, café?", "answer": 2 * n}, ensure_ascii=False)
    for n in range(30)
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_training_file_keeps_a_tenth_for_validation(tmp_path, encoding):
    (path := tmp_path / "mine.jsonl").write_bytes(
        "\r\n".join([*LINES, "", *LINES]).encode(encoding)
    )
    file = read_training_file(path, Data())
    training, validation = questions(file.training), questions(file.validation)
    assert (len(training), len(validation)) == (27, 3)
    assert training | validation == {f"Double {n}, café?" for n in range(30)}


def read(tmp_path, text, **settings):
    if not isinstance(text, str):
        text = "\n".join(map(json.dumps, text))
    (path := tmp_path / "mine").write_text(text, "utf-8")
    file = read_training_file(path, Data(**settings))
    examples = sorted([*file.training, *file.validation], key=lambda e: e.entry.problem.id)
    return examples, file.reading


NOTES = "Twice 4 is <<2*4=8>>8.\n#### 8"
TRAINING_FILES = {
    "a CSV of answers alone": ("Question;Answer\nA?;8\nB?;8\n", None),
    "a column of programs": ("question,answer,program\nA?,8,print(8)\nB?,8,print(8)", "print(8)"),
    "GSM8K": ([{"question": q, "answer": NOTES} for q in ("A?", "B?")], "print(2 * 4)"),
    "working with no notes": (
        [{"question": q, "answer": "a = 4\nb = 2\n#### 8"} for q in ("A?", "B?")],
        None,
    ),
    "verl's GSM8K": (
        [
            {"prompt": [{"role": "user", "content": q}], "reward_model": {"ground_truth": "8"}}
            | {"extra_info": {"answer": NOTES}}
            for q in ("A?", "B?")
        ],
        "print(2 * 4)",
    ),
    "Lila": (
        [
            {"Input": q, "Output Answer": ["8"], "Output Program": ["print(8)"]}
            for q in ("A?", "B?")
        ],
        "print(8)",
    ),
}


@pytest.mark.parametrize("layout", TRAINING_FILES)
def test_training_reads_what_scoring_reads_and_the_programs(tmp_path, layout):
    text, program = TRAINING_FILES[layout]
    examples, _ = read(tmp_path, text)
    assert [e.entry for e in examples] == load_problems(str(tmp_path / "mine"))
    assert [(e.entry.answer, e.program) for e in examples] == [("8", program)] * 2


def test_the_kit_s_own_layout_keeps_the_problems_that_checkpoints_began_on(tmp_path):
    lines = [
        {"question": " A?\u00a0", "answer": "1250.5", "id": "x", "category": "algebra"},
        {"question": "B?", "answer": 2, "id": "y", "level": 3, "program": "print(2)"},
    ]
    assert read(tmp_path, lines)[0] == [
        Example(Entry(Problem("line-1", " A?\u00a0", "algebra"), "1250.5"), None),
        Example(Entry(Problem("line-2", "B?"), "2"), "print(2)"),
    ]


def test_training_counts_the_rows_that_it_leaves_out(tmp_path):
    lines = [{"ask": f"{n}?", "is": a} for n, a in enumerate([1, "2*(", {"unjudgeable": "."}, 4])]
    fields = {"question": "ask", "answer": "is"}
    examples, reading = read(tmp_path, lines, fields=fields, skip_unreadable=True)
    assert [example.entry.answer for example in examples] == ["1", "4"]
    assert [row.partition(":")[0] for row in reading.left_out] == ["line 2", "line 3"]


@pytest.mark.public_data
def test_gsm8k_as_a_user_s_file_has_the_programs_of_the_built_in_source():
    folder = fetch_source("gsm8k")
    file = read_training_file(folder / "grade_school_math/data/train.jsonl", Data())
    own = Counter((e.entry.answer, e.program) for e in (*file.training, *file.validation))
    assert own == Counter((e.entry.answer, e.program) for e in gsm8k.read_gsm8k(folder))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no problems"),
        (LINES[0], "two different questions"),
        (LINES[0] + "\n{oops", "line 2: this is not valid JSON"),
        ('{"question": "Why?"}', "line 1: no field is named `answer`"),
        ('{"question": "Why?", "answer": ""}', "line 1"),
    ],
)
def test_a_faulty_training_file_is_explained(tmp_path, text, message):
    (path := tmp_path / "mine.jsonl").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_training_file(path, Data())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": "grades"}, "graded, binary, random, or a .py file"),
        ({"prompt": "Solve it."}, "where the question goes"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"ppo": {"minibatch": 5}}, "multiple of ppo.minibatch"),
        ({"processes": 3}, "times processes"),
        ({"advantage": "group", "ppo": {"samples": 1}}, "compares rollouts"),
        ({"data": {"generated_weight": 0}}, "to choose checkpoints on"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        TrainingSettings(**settings)


@pytest.mark.parametrize("cell", [" a = 2\nprint(a * 3)", "\n    a = 2\n    print(a * 3)"])
def test_a_program_loses_the_indent_that_its_cell_gave_it(tmp_path, cell):
    path = tmp_path / "train.csv"
    path.write_text(f'question,answer,program\nTwice three?,6,"{cell}"\nThrice two?,6,"{cell}"\n')
    read = read_training_file(path, Data())
    assert [e.program for e in (*read.training, *read.validation)] == ["a = 2\nprint(a * 3)"] * 2
