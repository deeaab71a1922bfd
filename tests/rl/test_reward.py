import pytest

from reams.errors import InputError
from reams.problems.problem import Entry, Problem
from rl_codet5.config import Config
from rl_codet5.reward import Environment, binary, graded, load_reward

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
def rollouts(sandbox, judge):
    programs = [Config().preamble + program for program in REWARDS]
    rollouts = Environment(sandbox, judge).run([ENTRY] * len(programs), programs)
    return dict(zip(REWARDS, rollouts, strict=True))


@pytest.mark.parametrize("program", REWARDS)
def test_rewards(rollouts, program):
    assert graded(rollouts[program]) == REWARDS[program]
    assert binary(rollouts[program]) == (REWARDS[program] == 1)


def test_one_program_runs_once_and_is_judged_for_each_problem(sandbox, judge):
    entries = [ENTRY, Entry(Problem("other", "What is 5 + 3?"), "8")]
    first, second = Environment(sandbox, judge).run(entries, ["print(5 + 2)"] * 2)
    assert first.execution is second.execution
    assert (first.solved, second.solved) == (True, False)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def reward(:", "cannot be loaded: SyntaxError"),
        ("import absent_module", "cannot be loaded: ModuleNotFoundError"),
        ("def score(rollout): return 1", "must define a function reward"),
        ("def reward(rollout): return 1 / 0", "raised ZeroDivisionError"),
        ("def reward(rollout): pass", "returned None"),
        ("def reward(rollout): return float('nan')", "returned nan"),
    ],
)
def test_a_faulty_reward_file_is_explained(rollouts, tmp_path, source, message):
    (path := tmp_path / "reward.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_reward(path)(rollouts["print(7)"])
