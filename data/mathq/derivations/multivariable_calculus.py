"""18.02. Each cell, run after these first lines, is a program of its own."""

import matplotlib.pyplot as plt
import numpy as np
import sympy as sp

x, y, z, t, theta = sp.symbols("x y z t theta")
n = sp.Symbol("n", integer=True, positive=True)

# %% 18.02_Question_01
angles = np.linspace(0, 2 * np.pi, 2001)
radii = (2 + 7 * np.sin(angles)) * np.cos(5 * angles)
plt.plot(radii * np.cos(angles), radii * np.sin(angles))
points = radii * np.exp(1j * angles)
for name, image in {"x-axis": points.conj(), "y-axis": -points.conj(), "origin": -points}.items():
    if all(np.abs(points - point).min() < 1e-6 for point in image[::20]):
        print("symmetric about the", name)

# %% 18.02_Question_02
f = x**2 + 2 * x + y**2 - 4
center = sp.solve([f.diff(x), f.diff(y)])
print("center:", (center[x], center[y]))
print("radius:", sp.sqrt(-f.subs(center)))

# %% 18.02_Question_03
angles = np.linspace(-4 * np.pi, 4 * np.pi, 1001)
points = 3 * angles * np.exp(1j * angles)
plt.plot(points.real, points.imag)
for name, image in {"x-axis": points.conj(), "y-axis": -points.conj(), "origin": -points}.items():
    if all(np.abs(points - point).min() < 1e-6 for point in image[::20]):
        print("symmetric about the", name)

# %% 18.02_Question_04
print(sp.integrate((2 * sp.cos(theta)) ** 2 / 2, (theta, 0, sp.pi)))

# %% 18.02_Question_05
print(sp.Eq(y, (4 * sp.exp(2 * t)).subs(t, sp.log(x))))
ts = np.linspace(-4, 1, 200)
plt.plot(np.exp(ts), 4 * np.exp(2 * ts))

# %% 18.02_Question_06
speed = sp.sqrt(sp.diff(2 * t, t) ** 2 + sp.diff(2 * t ** sp.Rational(3, 2) / 3, t) ** 2)
print(sp.integrate(speed, (t, 5, 12)))

# %% 18.02_Question_07
(p,) = sp.solve(4 * t - 12, t)
parabola = sp.Parabola(sp.Point(p, 0), sp.Line((-p, 0), (-p, 1)))
print("vertex:", tuple(parabola.vertex))
print("focus:", tuple(parabola.focus))
print("axis: y =", parabola.focus.y)
print("directrix: x =", -p)
ys = np.linspace(-9, 9, 200)
plt.plot(ys**2 / 12, ys)
plt.plot([0, float(p)], [0, 0], "o")
plt.axvline(-float(p), linestyle="--")
plt.axhline(0, linestyle=":")

# %% 18.02_Question_08
first, second = sp.Point(-2, 2), sp.Point(4, 2)
center, c = first.midpoint(second), first.distance(second) / 2
a = c / sp.Rational(1, 3)
print(sp.Eq((x - center.x) ** 2 / a**2 + (y - center.y) ** 2 / (a**2 - c**2), 1))

# %% 18.02_Question_09
xs, ys = np.meshgrid(np.linspace(-10, 10, 41), np.linspace(-10, 10, 41))
plt.axes(projection="3d").plot_surface(xs, ys, 10 - np.hypot(xs, ys))

# %% 18.02_Question_10
print("converges" if sp.Sum(2 * n - 1, (n, 1, sp.oo)).is_convergent() else "diverges")

# %% 18.02_Question_11
terms = [sp.exp(x).diff(x, k).subs(x, 1) * (x - 1) ** k / sp.factorial(k) for k in range(5)]
print("P4(x) =", sum(terms))
print("R4(x) =", sp.exp(x).diff(x, 5).subs(x, sp.Symbol("xi")) * (x - 1) ** 5 / sp.factorial(5))

# %% 18.02_Question_12
print(sp.sin(t).series(t, 0, 10).removeO().subs(t, 2 * x) + sp.O(x**10))

# %% 18.02_Question_13
print("converges" if sp.integrate(2**-x, (x, 1, sp.oo)).is_finite else "diverges")

# %% 18.02_Question_14
ratio = sp.limit(n**2 / (n**2 + n + 1), n, sp.oo)
print("converges" if (ratio * sp.summation(1 / n**2, (n, 1, sp.oo))).is_finite else "diverges")

# %% 18.02_Question_15
series = sp.Sum((-1) ** (n + 1) / n**2, (n, 1, sp.oo))
print("converges" if series.is_absolutely_convergent() else "diverges")

# %% 18.02_Question_16
polynomial = (sp.sin(x) / x).series(x, 0, 10).removeO()
print(round(float(sp.integrate(polynomial, (x, 0, 1))), 4))

# %% 18.02_Question_17
print(sp.Matrix([5, -1, -2]).cross(sp.Matrix([-3, 2, 4])))

# %% 18.02_Question_18
gap = sp.simplify((t * sp.sin(6 * t)) ** 2 + (t * sp.cos(6 * t)) ** 2 - t**2)
print("lies on the cone:", gap == 0)
ts = np.linspace(0, 6, 600)
axes = plt.axes(projection="3d")
axes.plot(ts * np.sin(6 * ts), ts * np.cos(6 * ts), ts)
xs, ys = np.meshgrid(np.linspace(-6, 6, 21), np.linspace(-6, 6, 21))
axes.plot_wireframe(xs, ys, np.hypot(xs, ys))

# %% 18.02_Question_19
print(sp.integrate(3 * x + 4 * y, (x, 0, 4), (y, 0, 2)))

# %% 18.02_Question_20
w = sp.log(x**2 + y**2 + z**2)
print("dw =", sum(w.diff(v) * sp.Symbol(f"d{v}") for v in (x, y, z)))

# %% 18.02_Question_21
print("converges to", sp.limit(2 * n / (5 * n - 3), n, sp.oo))

# %% 18.02_Question_22
radius = sp.limit(n / (n + 1), n, sp.oo)
# At either end the terms have the same size, so one test settles both.
ends_diverge = sp.limit(n * radius**n, n, sp.oo) != 0
print(sp.Interval(-radius, radius, ends_diverge, ends_diverge))

# %% 18.02_Question_23
for name, value in zip("xyz", sp.Line((0, 0, 0), (-6, 3, 5)).arbitrary_point(t), strict=True):
    print(name, "=", value)

# %% 18.02_Question_24
for v in (x, y, z):
    print(f"df/d{v} =", sp.diff(x**2 * y**3 * z**4, v))

# %% 18.02_Question_25
print([sp.diff(3 * x - 7 * y, v).subs({x: 17, y: 39}) for v in (x, y)])
