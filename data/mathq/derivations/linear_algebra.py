"""18.06. Each cell, run after these first lines, is a program of its own."""

from collections import Counter
from itertools import count, product
from statistics import mean, variance

import matplotlib.pyplot as plt
import sympy as sp
from sympy import Matrix

a, b, x, y = sp.symbols("a b x y")

# %% 18.06_Question_01
total, difference = Matrix([5, 1]), Matrix([1, 5])
for name, vector in {"v": (total + difference) / 2, "w": (total - difference) / 2}.items():
    print(name, "=", tuple(vector))
    plt.arrow(0, 0, *map(float, vector), head_width=0.1, length_includes_head=True)

# %% 18.06_Question_02
(line,) = sp.solve(x + 2 * y - 5, y)
(nearest,) = sp.solve(sp.diff(x**2 + line**2, x), x)
print("shortest w:", (nearest, line.subs(x, nearest)))
plt.plot([-3, 7], [float(line.subs(x, end)) for end in (-3, 7)])

# %% 18.06_Question_03
print("b =", tuple(Matrix([[1, 1, 1], [0, 1, 1], [0, 0, 1]]).T * Matrix([3, 4, 5])))

# %% 18.06_Question_04
(kernel,) = Matrix([[1, 2, 3], [4, 5, 6], [7, 8, 9]]).T.nullspace()
print(tuple(kernel / kernel[0]))

# %% 18.06_Question_05
images = [unit * sp.exp(sp.I * sp.rad(45)) for unit in (1, sp.I)]
print(Matrix([image.as_real_imag() for image in images]).T)

# %% 18.06_Question_06
solution = Matrix([[1, at, at**2] for at in (1, 2, 3)]).solve(Matrix([4, 8, 14]))
print(dict(zip("abc", solution, strict=True)))

# %% 18.06_Question_07
matrices = (Matrix([[0, p, q], [0, 0, r], [0, 0, 0]]) for p, q, r in product((0, 1), repeat=3))
print(next(m for m in matrices if (m**3).is_zero_matrix and not (m**2).is_zero_matrix))

# %% 18.06_Question_08
for name, rows in {"A": [[0, 4], [3, 0]], "B": [[2, 0], [4, 2]], "C": [[3, 4], [5, 7]]}.items():
    print(f"{name}_inv =", Matrix(rows).inv())

# %% 18.06_Question_09
matrix = Matrix([[10, 20], [20, 50]])
values = [*matrix.solve(Matrix([1, 0])), *matrix.solve(Matrix([0, 1]))]
print(dict(zip("xytz", values, strict=True)))

# %% 18.06_Question_10
singular = [m for cells in product((0, 1), repeat=4) if (m := Matrix(2, 2, cells)).det() == 0]
first, second = next((p, q) for p, q in product(singular, repeat=2) if (p + q).det())
print("A =", first)
print("B =", second)

# %% 18.06_Question_11
matrices = (Matrix(2, 2, cells) for cells in product((0, 1), repeat=4))
print(next(m for m in matrices if m.rank() == 1 and (m * m).is_zero_matrix))

# %% 18.06_Question_12
# Any orthonormal columns will do: these come from Gram-Schmidt.
columns = sp.GramSchmidt([Matrix([1, 2, 2]), Matrix([1, 0, 1]), Matrix([0, 1, 5])], True)
matrix = Matrix.hstack(*columns)
print(sp.simplify(matrix.T * matrix))

# %% 18.06_Question_13
vector, onto = Matrix([1, 1]), Matrix([1, -1])
projection = vector.project(onto)
print("projection:", tuple(projection))
for arrow in (vector, onto):
    plt.arrow(0, 0, *map(float, arrow), head_width=0.05, length_includes_head=True)
plt.plot(*map(float, projection), "o")

# %% 18.06_Question_14
print(tuple(Matrix([[1, 2, -1], [1, 0, 1]]).T.solve_least_squares(Matrix([2, 1, 1]))))

# %% 18.06_Question_15
fit = Matrix([[1, at] for at in range(-2, 3)]).solve_least_squares(Matrix([4, 3, -1, 0, 0]))
print(dict(zip("CD", fit, strict=True)))

# %% 18.06_Question_16
print(abs(Matrix([[3, 2], [1, 4]]).det()))

# %% 18.06_Question_17
first, second = Matrix([[3, 0], [1, 1]]), Matrix([[1, 1], [0, 3]])
for name, matrix in {"A": first, "B": second, "A + B": first + second}.items():
    print(f"{name}:", sorted(matrix.eigenvals()))

# %% 18.06_Question_18
print("A:", (Matrix([[6, 2], [4, 8]]) / 10).eigenvects())
print("Ainf:", (Matrix([[1, 1], [2, 2]]) / 3).eigenvects())

# %% 18.06_Question_19
print(next(m for k in count() if min((m := Matrix([[1, k], [k, 1]])).eigenvals()) < 0))

# %% 18.06_Question_20
matrix = Matrix([[2, 1], [4, 2]])
print("eigenvalues:", list(matrix.eigenvals()))
print("singular values:", matrix.singular_values())

# %% 18.06_Question_21
samples = Matrix([[5, 4, 3, 2, 1], [-1, 1, 0, 1, -1]])
means = samples * sp.ones(5, 1) / 5
centered = samples - means * sp.ones(1, 5)
covariance = centered * centered.T / (5 - 1)
print("means:", tuple(means))
print("A =", centered)
print("S =", covariance)
print("eigenvalues:", list(covariance.eigenvals()))
print("direction:", tuple(max(covariance.eigenvects())[2][0]))

# %% 18.06_Question_22
transform = Matrix([[2, 2], [0, 0]]).T * Matrix([[1, 1], [2, 0]]).T.inv()
for vector in ((2, 2), (3, 1), (-1, 1), (a, b)):
    print(f"T{vector} =", tuple(transform * Matrix(vector)))

# %% 18.06_Question_23
print(sp.Rational(sum(k % 3 == 0 or k % 7 == 0 for k in range(3 * 7)), 3 * 7))

# %% 18.06_Question_24
for digit, times in sorted(Counter(k * k % 10 for k in range(1, 1001)).items()):
    print(f"p{digit} =", sp.Rational(times, 1000))

# %% 18.06_Question_25
print("mean:", mean([20] * 24))
print("variance:", variance([20] * 24))
