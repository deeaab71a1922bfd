"""COMS3251. Each cell, run after these first lines, is a program of its own."""

import sympy as sp
from sympy import Matrix, Rational

a, b, c, w, x, y, z = sp.symbols("a b c w x y z")

# %% COMS3251_Question_01
left = Matrix([[-1, 0, 2], [0, 1, 4]]).T * Matrix([-2, 1])
right = Matrix([[3, 1], [0, 0], [-2, -1]]) * (Matrix([5, -3]) + Matrix([-4, 2]))
print(left.dot(right))

# %% COMS3251_Question_02
print(Matrix([1, -4, 2, 8, -1]).norm() ** 2)

# %% COMS3251_Question_03
matrix = Matrix([[4, -2, 8, 1], [-8, 10, 0, 3], [3, -1, 10, 5], [2, 2, 9, -2]])
print(sp.solve(matrix * Matrix([x, y, z, w]) - Matrix([3, -2, -1, 8])))

# %% COMS3251_Question_04
print(sp.solve(x * Matrix([10, 120]) + y * Matrix([6, 140]) - Matrix([72, 1340])))

# %% COMS3251_Question_05
print(abs(360 * 15 / 60 - 360 * (1 + 15 / 60) / 12))

# %% COMS3251_Question_06
pascal = Matrix(5, 5, sp.binomial)
print(sp.diag(1, pascal[:4, :4]) * pascal.inv())

# %% COMS3251_Question_07
vector = Matrix([a, b, c])
print((vector * vector.T).rank())

# %% COMS3251_Question_08
print(len(Matrix([[1, 2, 0, -1], [-2, -3, 4, 5], [2, 4, 0, -2]]).nullspace()))

# %% COMS3251_Question_09
print(Matrix([[2, Rational(-1, 2)], [1, 1]]).T.solve(Matrix([2, 1])))

# %% COMS3251_Question_10
print(Matrix([-6, 4]).project(Matrix([3, 2])))

# %% COMS3251_Question_11
print(Matrix([[0, 1], [1, 1], [2, 1]]).solve_least_squares(Matrix([6, 0, 0])))

# %% COMS3251_Question_12
vector = Matrix([-684, 228]) / 721
print(*sp.solve(Matrix([[-6, 3], [4, 5]]) * vector - x * vector).values())

# %% COMS3251_Question_13
print(Matrix([[-1, -2], [-2, 0]]).inv())

# %% COMS3251_Question_14
print(Matrix([[3, -4, 5], [0, -1, -5], [5, -4, 3]]).det())

# %% COMS3251_Question_15
matrix = Matrix([[0, a + b, c + 2], [a, 2, c], [4, a + b, 4]])
print(sp.solve(matrix - matrix.T))

# %% COMS3251_Question_16
lower, upper, _ = Matrix([[-1, -1, 2], [2, 0, 3], [-3, 2, -1]]).LUdecomposition()
print("L =", lower)
print("U =", upper)

# %% COMS3251_Question_17
orthogonal, upper = Matrix([[1, 0, 2], [0, 2, 0], [0, -1, 1]]).QRdecomposition()
print("Q =", orthogonal)
print("R =", upper)

# %% COMS3251_Question_18
basis, diagonal = Matrix([[2, -3, 0], [0, -1, 0], [1, 3, 1]]).diagonalize()
print("P =", basis)
print("D =", diagonal)

# %% COMS3251_Question_19
print(Matrix([[3, 8, -2], [1, 0, 2], [-2, -1, 5]]).trace())

# %% COMS3251_Question_20
matrix = Matrix([[1, 2, -3], [-1, -1, 0], [-2, -3, 3]])
vectors = {"v": Matrix([3, -3, 1]), "u": Matrix([1, -2, 1])}
inside = [name for name, vector in vectors.items() if (matrix * vector).is_zero_matrix]
print(" and ".join(inside) or "neither")

# %% COMS3251_Question_21
print(len(Matrix([[3, -2, -1, 0, 2], [1, -2, 1, -2, 4], [-4, 4, 0, 2, -6]]).nullspace()))

# %% COMS3251_Question_22
print(Matrix([[-1, 2, 1, 0], [2, 1, 0, -1], [5, 0, -2, 6]]).rref(pivots=False))

# %% COMS3251_Question_23
matrix = Matrix([[0, 0, 1], [-1, 0, 0], [0, a, 0]])
print([solution[a] for solution in sp.solve(matrix.T * matrix - sp.eye(3), dict=True)])

# %% COMS3251_Question_24
print(Matrix([[2, Rational(-1, 2)], [1, 1], [4, 4]]).rank())

# %% COMS3251_Question_25
print(Matrix([[1, 2], [-2, -3]]) ** 4)
