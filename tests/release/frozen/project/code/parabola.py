from reams import Attempt, Method, Outcome

PROGRAM = """
import numpy as np
import matplotlib.pyplot as plt
x = np.linspace(-1, 1, 101)
plt.figure(figsize=(2, 2))
plt.plot(x, x**2)
plt.show()
"""


def parabola(problems, tools):
    [execution] = tools.sandbox.run([PROGRAM])
    for problem in problems:
        yield Attempt(problem, 0, (), PROGRAM, execution, {"figures": len(execution.figures)})
        yield Outcome(problem, 0)


METHOD = Method("parabola", parabola, (), False, False, ())
