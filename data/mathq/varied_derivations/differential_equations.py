"""18.03, varied. Each cell runs after these first lines."""

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

x, s, t = sp.symbols("x s t")
y = sp.Function("y")(x)


# %% 18.03_Question_02
print(sp.dsolve(y.diff(x) + 6 * x * y))

# %% 18.03_Question_03
print(sp.dsolve(y.diff(x) + y - 5, ics={y.subs(x, 0): 0}))

# %% 18.03_Question_04
# With u = 1/y the equation is linear.
u = sp.dsolve(y.diff(x) - 2 + 2 * 7 * y, ics={y.subs(x, 0): sp.Rational(1, 9)}).rhs
print("f(x) =", sp.simplify(1 / u))
xs = np.linspace(0, 1, 300)
for start in (1, 4, 9, 12):
    plt.plot(xs, 1 / (1 / 7 + (1 / start - 1 / 7) * np.exp(-14 * xs)), lw=3 if start == 9 else 1)

# %% 18.03_Question_05
c1, c2 = sp.symbols("c1 c2")
general = c1 * sp.cos(3 * x) + c2 * sp.sin(3 * x)
assert sp.expand(general.diff(x, 2) + 9 * general) == 0
print(general.subs(sp.solve([general.subs(x, 0) - 2, general.diff(x).subs(x, 0) - 15])))

# %% 18.03_Question_06
print(sp.dsolve(y.diff(x, 2) - 3 * sp.I * y.diff(x) + 4 * y))

# %% 18.03_Question_07
force = sp.cos(4 * x)
# Nothing resonates and there is no damping, so a multiple of the force solves it.
print(force * sp.simplify(force / (force.diff(x, 2) + 9 * force)))

# %% 18.03_Question_09
print(sp.inverse_laplace_transform(5 / (s - 2), s, t))

# %% 18.03_Question_11
print(sp.factor(sp.diff(sp.laplace_transform(sp.cos(3 * t), t, s, noconds=True), s, 2)))

# %% 18.03_Question_17
ts, xs = np.meshgrid(np.linspace(0, 4, 17), np.linspace(-5, 5, 31))
slope = (xs**2 - 9) ** 2
plt.quiver(ts, xs, 1 / np.hypot(1, slope), slope / np.hypot(1, slope), angles="xy")

# %% 18.03_Question_21
print(sp.inverse_laplace_transform(1 / (s * (s - 5)), s, t))

# %% 18.03_Question_22
# The inverse is the sum of the residues at two double poles, which are conjugates.
pole, other = sp.solve(4 * s**2 - 4 * s + 17, s)
regular = (2 * s**3 - s**2) * sp.exp(s * t) / (4 * (s - other)) ** 2
residue = regular.diff(s).subs(s, pole).subs(t, sp.Symbol("t", real=True))
print(sp.expand(2 * sp.re(sp.expand_complex(residue))))
