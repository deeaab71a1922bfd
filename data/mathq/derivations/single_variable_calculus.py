"""18.01. Each cell, run after these first lines, is a program of its own."""

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

x, y, t, h = sp.symbols("x y t h")
n = sp.Symbol("n", integer=True, positive=True)

# %% 18.01_Question_01
xs = np.linspace(-4, 4, 201)
plt.plot(xs, xs + np.abs(xs))

# %% 18.01_Question_02
print((3 * x - 2).subs(x, sp.sin(x)).subs(x, x**2))

# %% 18.01_Question_03
print(sp.solve(sp.log(x**2 - 1) - 3, x))

# %% 18.01_Question_04
print(sp.limit((x + 1) / (x - 5), x, 5, "+"))

# %% 18.01_Question_05
f = x**2 * (x**2 - 1) ** 2 * (x + 2)
print("limit at +oo:", sp.limit(f, x, sp.oo))
print("limit at -oo:", sp.limit(f, x, -sp.oo))
print("x-intercepts:", sp.solve(f, x))
print("y-intercept:", f.subs(x, 0))
xs = np.linspace(-2.05, 1.45, 400)
plt.plot(xs, sp.lambdify(x, f)(xs))

# %% 18.01_Question_06
f = (x**2 - 1) / (2 * x - 3)
print(sp.factor(sp.cancel((f.subs(x, x + h) - f) / h).subs(h, 0)))

# %% 18.01_Question_07
print(sp.limit(sp.sin(sp.sin(x)) / sp.sin(x), x, 0))

# %% 18.01_Question_08
print(100 * 0.5 ** (100 / 30))

# %% 18.01_Question_09
volume = 4 * sp.pi * x**3 / 3
print(4 * volume.diff(x).subs(x, sp.Rational(80, 2)))

# %% 18.01_Question_10
level = np.polynomial.Polynomial([1060.1, 2.703, -0.4177, 0.01441])
candidates = [0, 12, *(root for root in level.deriv().roots() if 0 < root < 12)]
print(max(candidates, key=level))

# %% 18.01_Question_11
emf, r, load = sp.symbols("E r R", positive=True)
power = emf**2 * load / (load + r) ** 2
(best,) = sp.solve(power.diff(load), load)
print(power.subs(load, best))

# %% 18.01_Question_12
f = np.polynomial.Polynomial([6, -1, -1, 1, -3, 1])
xs = np.linspace(-1.5, 3, 300)
plt.plot(xs, f(xs))
roots = xs[:-1][f(xs[:-1]) * f(xs[1:]) < 0]
for _ in range(10):
    roots -= f(roots) / f.deriv()(roots)
print(roots.round(8).tolist())

# %% 18.01_Question_13
print(sp.Integral(sp.sqrt(1 + x**4), (x, 1, 1)).doit())

# %% 18.01_Question_14
left, right = sp.solve(4 - x**2, x)
print("area:", sp.integrate(4 - x**2, (x, left, right)))
xs = np.linspace(float(left), float(right), 101)
plt.fill_between(xs, 4 - xs**2)

# %% 18.01_Question_15
print(4000 + sp.integrate(1000 * 2**t, (t, 0, 1)))

# %% 18.01_Question_16
gap = sp.sqrt(x) - sp.tan(x) ** 2
crossing = sp.nsolve(gap, 0.8)
print("area:", round(sp.Integral(gap, (x, 0, crossing)).evalf(), 5))
xs = np.linspace(0, float(crossing), 101)
plt.fill_between(xs, np.tan(xs) ** 2, np.sqrt(xs))

# %% 18.01_Question_17
stiffness = 10 / sp.Rational(4, 12)  # pounds a foot
print(sp.integrate(stiffness * x, (x, 0, sp.Rational(6, 12))))

# %% 18.01_Question_18
print(sp.integrate(x * sp.sqrt(1 - 4 * x**2), (x, 0, sp.S.Half)))

# %% 18.01_Question_19
print(sp.integrate((x**2 + 1) / (3 * x - x**2), (x, 1, 2)))

# %% 18.01_Question_20
print(sp.integrate(sp.log(1 + x**2), x))

# %% 18.01_Question_21
ys = np.linspace(-3, 3, 600)
plt.plot(ys - 2 * np.sin(np.pi * ys), ys)

# %% 18.01_Question_22
print(sp.sqrt(4**2 + 6**2 - 2 * 4 * 6 * sp.cos(5 * sp.pi / 3 - 4 * sp.pi / 3)))

# %% 18.01_Question_23
print("converges" if sp.integrate(x ** -sp.sqrt(2), (x, 1, sp.oo)).is_finite else "diverges")

# %% 18.01_Question_24
print(sum((-1) ** (k - 1) * 3**k / (k * 5**k) for k in range(1, 200)))

# %% 18.01_Question_25
print(sp.integrate(9000 * sp.sqrt(1 + 2 * t), (t, 0, 4)))
