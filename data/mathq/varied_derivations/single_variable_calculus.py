"""18.01, varied. Each cell runs after these first lines."""

import sympy as sp

x, t, h = sp.symbols("x t h")


# %% 18.01_Question_02
print((5 * x - 4).subs(x, sp.sin(x)).subs(x, x**2))

# %% 18.01_Question_03
print(sp.solve(sp.log(x**2 - 4) - 5, x))

# %% 18.01_Question_06
f = (x**2 - 4) / (2 * x - 7)
print(sp.factor(sp.cancel((f.subs(x, x + h) - f) / h).subs(h, 0)))

# %% 18.01_Question_08
print(200 * 0.5 ** (80 / 30))

# %% 18.01_Question_09
volume = 4 * sp.pi * x**3 / 3
print(3 * volume.diff(x).subs(x, sp.Rational(60, 2)))

# %% 18.01_Question_15
print(7000 + sp.integrate(3000 * 2**t, (t, 0, 1)))

# %% 18.01_Question_17
stiffness = 12 / sp.Rational(3, 12)  # pounds a foot
print(sp.integrate(stiffness * x, (x, 0, sp.Rational(9, 12))))

# %% 18.01_Question_18
print(sp.integrate(x * sp.sqrt(1 - 25 * x**2), (x, 0, sp.Rational(1, 5))))

# %% 18.01_Question_19
print(sp.integrate((x**2 + 4) / (3 * x - x**2), (x, 1, 2)))

# %% 18.01_Question_20
print(sp.integrate(sp.log(4 + x**2), x))

# %% 18.01_Question_22
print(sp.sqrt(2**2 + 8**2 - 2 * 2 * 8 * sp.cos(5 * sp.pi / 3 - 4 * sp.pi / 3)))

# %% 18.01_Question_25
print(sp.integrate(4500 * sp.sqrt(1 + 6 * t), (t, 0, 4)))
