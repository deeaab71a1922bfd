"""18.06, varied. Each cell runs after these first lines."""

from itertools import count

import matplotlib.pyplot as plt
import sympy as sp
from sympy import Matrix

a, b, x, y = sp.symbols("a b x y")


# %% 18.06_Question_01
total, difference = Matrix([7, 1]), Matrix([1, 7])
for name, vector in {"v": (total + difference) / 2, "w": (total - difference) / 2}.items():
    print(name, "=", tuple(vector))
    plt.arrow(0, 0, *map(float, vector), head_width=0.1, length_includes_head=True)

# %% 18.06_Question_02
(line,) = sp.solve(x + 3 * y - 10, y)
(nearest,) = sp.solve(sp.diff(x**2 + line**2, x), x)
print("shortest w:", (nearest, line.subs(x, nearest)))
plt.plot([-3, 7], [float(line.subs(x, end)) for end in (-3, 7)])

# %% 18.06_Question_04
(kernel,) = Matrix([[1, 3, 5], [3, 5, 7], [4, 6, 8]]).T.nullspace()
print(tuple(kernel / kernel[0]))

# %% 18.06_Question_06
solution = Matrix([[1, at, at**2] for at in (1, 2, 3)]).solve(Matrix([6, 11, 18]))
print(dict(zip("abc", solution, strict=True)))

# %% 18.06_Question_09
matrix = Matrix([[50, 30], [30, 20]])
values = [*matrix.solve(Matrix([1, 0])), *matrix.solve(Matrix([0, 1]))]
print(dict(zip("xytz", values, strict=True)))

# %% 18.06_Question_14
print(tuple(Matrix([[1, 2, -1], [1, 0, 1]]).T.solve_least_squares(Matrix([4, 3, 1]))))

# %% 18.06_Question_16
print(abs(Matrix([[5, 2], [1, 3]]).det()))

# %% 18.06_Question_18
print("A:", (Matrix([[7, 1], [3, 9]]) / 10).eigenvects())
print("Ainf:", (Matrix([[1, 1], [3, 3]]) / 4).eigenvects())

# %% 18.06_Question_19
print(next(m for k in count() if min((m := Matrix([[3, k], [k, 3]])).eigenvals()) < 0))

# %% 18.06_Question_20
matrix = Matrix([[3, 1], [9, 3]])
print("eigenvalues:", list(matrix.eigenvals()))
print("singular values:", matrix.singular_values())

# %% 18.06_Question_22
transform = Matrix([[3, 3], [0, 0]]).T * Matrix([[1, 1], [2, 0]]).T.inv()
for vector in ((2, 2), (3, 1), (-1, 1), (a, b)):
    print(f"T{vector} =", tuple(transform * Matrix(vector)))

# %% 18.06_Question_23
print(sp.Rational(sum(k % 5 == 0 or k % 11 == 0 for k in range(5 * 11)), 5 * 11))
