import pytest

from reams.base.errors import InputError
from reams.problem import Entry, Problem
from rl_codet5.config import TrainingSettings
from rl_codet5.hooks import load_hooks
from rl_codet5.reward import binary, graded, run_and_judge

ENTRY = Entry(Problem("sum", "What is 5 + 2?"), "7")
REWARDS = {
    "print(5 + 2)": 1,
    "print('The sum is:')\nprint(5 + 2)": 1,
    "print(5 - 2)": -0.3,
    "print(5 / 0)": -0.6,
    "print(5 + 2)\nraise SystemExit(3)": -0.6,
    "print(5 +": -1,
    # Gaming is paid as a wrong answer.
    "print(7)": -0.3,
    "answer = 7\nprint(answer)": -0.3,
    "print(f'The answer is {7}')": -0.3,
    "for n in range(8): print(n)": -0.3,
    "print(*range(8))": -0.3,
    "print(list(range(8)))": -0.3,
    "print(5 - 2, 'or', 5 + 2)": -0.3,
    "print()": -0.3,
    "": -0.3,
}


@pytest.fixture(scope="module")
def rollouts(sandbox):
    programs = [TrainingSettings().preamble + program for program in REWARDS]
    rollouts = run_and_judge(sandbox, [ENTRY] * len(programs), programs)
    return dict(zip(REWARDS, rollouts, strict=True))


@pytest.mark.parametrize("program", REWARDS)
def test_rewards(rollouts, program):
    assert graded(rollouts[program]) == REWARDS[program]
    assert binary(rollouts[program]) == (REWARDS[program] == 1)


@pytest.mark.parametrize(
    ("answer", "program", "gamed"),
    [
        ("x = 3, y = 7", "print('x =', 1 + 2)\nprint('y =', 5 + 2)", False),
        ("(3, 7)", "print(1 + 2)\nprint(5 + 2)", False),
        ("{3, 7}", "for root in (1 + 2, 5 + 2): print(root)", False),
        ("[[1, 2], [3, 4]]", "for n in (1, 3): print([n, n + 1])", False),
        ("7", "print('pens:', 2 + 3)\nprint('pads:', 2)\nprint('total:', 5 + 2)", False),
        ("7", "print(f'2 + 3 = {2 + 3}')\nprint(f'5 + 2 = {5 + 2}')", False),
        ("7", "for n in (1, 2): print(f'Step {n}:', 3 + 2 * n)", False),
        ("1/3", "print('1/' + str(1 + 2))\nprint(1 / 3)", False),
        ("7", "print(5 - 2)\nprint(5 + 2)", True),
        ("7", "for n in range(8): print('Answer:', n)", True),
        ("7", "for n in range(8): print(f'guess {n}: {n}')", True),
        ("7", "print('The answer is', 5 - 2)\nprint('Final answer:', 5 + 2)", True),
        ("(6, 7)", "for n in range(8): print(n)", True),
        ("x = 6, y = 7", "for n in range(8): print(n)", True),
    ],
)
def test_only_rival_answers_make_several_lines_gamed(sandbox, answer, program, gamed):
    [rollout] = run_and_judge(sandbox, [Entry(ENTRY.problem, answer)], [program])
    assert rollout.judgement.verdict == "correct"
    assert (rollout.gamed, rollout.solved) == (gamed, not gamed)


def test_one_program_runs_once_and_is_judged_for_each_problem(sandbox):
    entries = [ENTRY, Entry(Problem("other", "What is 5 + 3?"), "8")]
    first, second = run_and_judge(sandbox, entries, ["print(5 + 2)"] * 2)
    assert first.execution is second.execution
    assert (first.solved, second.solved) == (True, False)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def reward(:", "reward.py: SyntaxError"),
        ("import absent_module", "reward.py, line 1: ModuleNotFoundError"),
        ("def score(rollout): return 1", "must define a function reward"),
        ("def reward(rollout): return 1 / 0", "reward.py, line 1: ZeroDivisionError"),
        ("def reward(rollout): pass", "returned None"),
        ("def reward(rollout): return float('nan')", "returned nan"),
    ],
)
def test_a_faulty_reward_file_is_explained(rollouts, tmp_path, source, message):
    (path := tmp_path / "reward.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_hooks(TrainingSettings(reward=path), {}).reward(rollouts["print(7)"])
