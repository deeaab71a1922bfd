import pytest

from reams import Attempt, Outcome, Settings, Tools


@pytest.fixture
def play(sandbox):
    """Run a method, with `key` behind the gate. Gives attempts and outcomes by problem id."""

    def run(method, problems, key, code, reason=None, embed=None, seed=0, **settings):
        tools = Tools(
            model={"code": code, "reason": reason or code}.__getitem__,
            sandbox=sandbox,
            is_correct=lambda attempt: attempt.output.strip() == key[attempt.problem.id],
            embed=embed,
            settings=Settings(**settings),
            seed=seed,
        )
        steps = list(method.run(problems, tools))
        attempts = {
            p.id: [s for s in steps if isinstance(s, Attempt) and s.problem == p] for p in problems
        }
        return attempts, {s.problem.id: s.attempt for s in steps if isinstance(s, Outcome)}

    return run
