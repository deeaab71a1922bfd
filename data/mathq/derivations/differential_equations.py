"""18.03. Each cell, run after these first lines, is a program of its own."""

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

x, s, t = sp.symbols("x s t")
y = sp.Function("y")(x)

# %% 18.03_Question_01
print(sp.dsolve(y.diff(x) - 2 * x - 1, ics={y.subs(x, 0): 3}))

# %% 18.03_Question_02
print(sp.dsolve(y.diff(x) + 2 * x * y))

# %% 18.03_Question_03
print(sp.dsolve(y.diff(x) + y - 2, ics={y.subs(x, 0): 0}))

# %% 18.03_Question_04
# With u = 1/y the equation is linear.
u = sp.dsolve(y.diff(x) - 3 + 3 * 5 * y, ics={y.subs(x, 0): sp.Rational(1, 8)}).rhs
print("f(x) =", sp.simplify(1 / u))
xs = np.linspace(0, 1, 300)
for start in (1, 3, 8, 10):
    plt.plot(xs, 1 / (1 / 5 + (1 / start - 1 / 5) * np.exp(-15 * xs)), lw=3 if start == 8 else 1)

# %% 18.03_Question_05
c1, c2 = sp.symbols("c1 c2")
general = c1 * sp.cos(2 * x) + c2 * sp.sin(2 * x)
assert sp.expand(general.diff(x, 2) + 4 * general) == 0
print(general.subs(sp.solve([general.subs(x, 0) - 3, general.diff(x).subs(x, 0) - 8])))

# %% 18.03_Question_06
print(sp.dsolve(y.diff(x, 2) - 2 * sp.I * y.diff(x) + 3 * y))

# %% 18.03_Question_07
first, second, force = sp.cos(2 * x), sp.sin(2 * x), sp.cos(3 * x)
wronskian = sp.simplify(sp.wronskian([first, second], x))
u1 = sp.integrate(sp.expand(-second * force / wronskian), x)
u2 = sp.integrate(sp.expand(first * force / wronskian), x)
print(sp.simplify(u1 * first + u2 * second))

# %% 18.03_Question_08
coefficients = [sp.Symbol("C1")]
for k in range(7):
    coefficients.append(coefficients[k] / (k + 1))
print(sum(c * x**k for k, c in enumerate(coefficients)) + sp.O(x**8))

# %% 18.03_Question_09
print(sp.inverse_laplace_transform(3 / (s - 4), s, t))

# %% 18.03_Question_10
transform = sp.laplace_transform(6 * sp.cos(3 * t), t, s, noconds=True) / (s**2 + 9)
position = sp.inverse_laplace_transform(transform, s, t).subs(sp.Heaviside(t), 1)
print("x(t) =", position)
ts = np.linspace(0, 15, 800)
plt.plot(ts, sp.lambdify(t, position)(ts))

# %% 18.03_Question_11
print(sp.factor(sp.diff(sp.laplace_transform(sp.cos(2 * t), t, s, noconds=True), s, 2)))

# %% 18.03_Question_12
f = sp.inverse_laplace_transform(sp.exp(-3 * s) / s**2, s, t)
print("f(t) =", f)
ts = np.linspace(0, 8, 81)
plt.plot(ts, [float(f.subs(t, value)) for value in ts])

# %% 18.03_Question_13
for step in (0.25, 0.1):
    value = 1.0
    for _ in range(round(0.5 / step)):
        value += step * (value + 1)
    print(f"h={step}: {value:.3f}")
print(f"exact: {2 * np.exp(0.5) - 1:.3f}")

# %% 18.03_Question_14
values, step = [2.0], 0.1
for _ in range(5):
    last = values[-1]
    predicted = last - step * last
    values.append(last - step * (last + predicted) / 2)
print(values)

# %% 18.03_Question_15
value, step = 1.0, 0.25
print("x     RK4      exact")
for at in (0, 0.25):
    k1 = value - at - 1
    k2 = value + step * k1 / 2 - (at + step / 2) - 1
    k3 = value + step * k2 / 2 - (at + step / 2) - 1
    k4 = value + step * k3 - (at + step) - 1
    value += step * (k1 + 2 * k2 + 2 * k3 + k4) / 6
    print(f"{at + step:.2f}  {value:.5f}  {2 + at + step - np.exp(at + step):.5f}")

# %% 18.03_Question_16
velocity = sp.dsolve(y.diff(x) + 32 + sp.Rational(4, 100) * y, ics={y.subs(x, 0): 288}).rhs
time = sp.nsolve(velocity, x, 5)
print("height:", sp.integrate(velocity, (x, 0, time)))
print("time:", time)

# %% 18.03_Question_17
ts, xs = np.meshgrid(np.linspace(0, 4, 17), np.linspace(-4, 4, 25))
slope = (xs**2 - 4) ** 2
plt.quiver(ts, xs, 1 / np.hypot(1, slope), slope / np.hypot(1, slope), angles="xy")

# %% 18.03_Question_18
v = sp.Symbol("y")
print(sp.solve([2 * x - v, x - 3 * v]))

# %% 18.03_Question_19
v = sp.Symbol("y")
field = sp.Matrix([x - 2 * v, 3 * x - 4 * v - 2])
point = sp.solve(field)
low, high = sorted(field.jacobian([x, v]).eigenvals())
print("critical point:", (point[x], point[v]))
print("saddle" if low * high < 0 else "stable node" if high < 0 else "unstable node")
xs, ys = np.meshgrid(np.linspace(-2, 6, 17), np.linspace(-3, 5, 17))
plt.quiver(xs, ys, xs - 2 * ys, 3 * xs - 4 * ys - 2)

# %% 18.03_Question_20
print("period:", sp.periodicity(sp.sin(3 * t), t))
ts = np.linspace(-4, 4, 400)
plt.plot(ts, np.sin(3 * ts))

# %% 18.03_Question_21
print(sp.inverse_laplace_transform(1 / (s * (s - 3)), s, t))

# %% 18.03_Question_22
transform = (2 * s**3 - s**2) / (4 * s**2 - 4 * s + 5) ** 2
# The inverse is the sum of the residues at two double poles, which are conjugates.
pole, other = sp.solve(4 * s**2 - 4 * s + 5, s)
regular = (2 * s**3 - s**2) * sp.exp(s * t) / (4 * (s - other)) ** 2
assert sp.simplify(regular / (s - pole) ** 2 - transform * sp.exp(s * t)) == 0
residue = regular.diff(s).subs(s, pole).subs(t, sp.Symbol("t", real=True))
print(sp.expand(2 * sp.re(sp.expand_complex(residue))))

# %% 18.03_Question_23
print(sp.laplace_transform(t**2 * sp.cos(2 * t), t, s, noconds=True))

# %% 18.03_Question_24
roots = sp.solve(s**2 - 2 * sp.I * s + 3, s)
print(sum(c * sp.exp(root * x) for c, root in zip(sp.symbols("C1 C2"), roots, strict=True)))

# %% 18.03_Question_25
print(sp.diff(x**3 + 7, x))
