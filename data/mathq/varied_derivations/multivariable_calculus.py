"""18.02, varied. Each cell runs after these first lines."""

import sympy as sp

x, y, z, t, theta = sp.symbols("x y z t theta")


# %% 18.02_Question_02
f = x**2 + 6 * x + y**2 - 2
center = sp.solve([f.diff(x), f.diff(y)])
print("center:", (center[x], center[y]))
print("radius:", sp.sqrt(-f.subs(center)))

# %% 18.02_Question_04
print(sp.integrate((6 * sp.cos(theta)) ** 2 / 2, (theta, 0, sp.pi)))

# %% 18.02_Question_06
speed = sp.sqrt(sp.diff(3 * t, t) ** 2 + sp.diff(2 * t ** sp.Rational(3, 2) / 3, t) ** 2)
print(sp.integrate(speed, (t, 7, 16)))

# %% 18.02_Question_08
first, second = sp.Point(-1, 3), sp.Point(5, 3)
center, c = first.midpoint(second), first.distance(second) / 2
a = c / sp.Rational(1, 2)
print(sp.Eq((x - center.x) ** 2 / a**2 + (y - center.y) ** 2 / (a**2 - c**2), 1))

# %% 18.02_Question_16
polynomial = (sp.sin(x) / x).series(x, 0, 14).removeO()
print(round(float(sp.integrate(polynomial, (x, 0, 2))), 4))

# %% 18.02_Question_17
print(sp.Matrix([4, -2, -1]).cross(sp.Matrix([-1, 3, 5])))

# %% 18.02_Question_19
print(sp.integrate(5 * x + 2 * y, (x, 0, 2), (y, 0, 3)))

# %% 18.02_Question_23
for name, value in zip("xyz", sp.Line((0, 0, 0), (-4, 7, 2)).arbitrary_point(t), strict=True):
    print(name, "=", value)

# %% 18.02_Question_24
for v in (x, y, z):
    print(f"df/d{v} =", sp.diff(x**3 * y**5 * z**2, v))

# %% 18.02_Question_25
print([sp.diff(5 * x - 4 * y, v).subs({x: 23, y: 31}) for v in (x, y)])
