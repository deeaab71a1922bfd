from reams import Method, Outcome, write_programs


def vote(problems, tools):
    questions = {problem: problem.question for problem in problems}
    rounds = [write_programs(questions, tools, number, sampled=number > 0) for number in range(2)]
    for attempts in zip(*rounds, strict=True):
        yield from attempts
        ran = [attempt for attempt in attempts if attempt.execution.status == "ok"]
        best = max(ran, key=lambda a: sum(tools.same_answer(a, b) for b in ran), default=None)
        yield Outcome(attempts[0].problem, best.number if best else None)


METHOD = Method("vote", vote, roles=("code",), sampled=True)
