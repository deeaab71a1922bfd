"""COMS3251, varied. Each cell runs after these first lines."""

import sympy as sp
from sympy import Matrix, Rational

a, b, c, w, x, y, z = sp.symbols("a b c w x y z")


# %% COMS3251_Question_01
left = Matrix([[-2, 0, 1], [0, 3, 2]]).T * Matrix([-1, 2])
right = Matrix([[2, 1], [0, 0], [-3, -1]]) * (Matrix([4, -2]) + Matrix([-1, 3]))
print(left.dot(right))

# %% COMS3251_Question_02
print(Matrix([3, -2, 5, 7, -2]).norm() ** 2)

# %% COMS3251_Question_03
matrix = Matrix([[4, -2, 8, 1], [-8, 10, 0, 3], [3, -1, 10, 5], [2, 2, 9, -2]])
print(sp.solve(matrix * Matrix([x, y, z, w]) - Matrix([2, -3, -4, 9])))

# %% COMS3251_Question_04
print(sp.solve(x * Matrix([12, 110]) + y * Matrix([5, 150]) - Matrix([80, 1150])))

# %% COMS3251_Question_05
print(abs(360 * 25 / 60 - 360 * (2 + 25 / 60) / 12))

# %% COMS3251_Question_09
print(Matrix([[3, Rational(-1, 2)], [1, 1]]).T.solve(Matrix([4, 1])))

# %% COMS3251_Question_10
print(Matrix([-5, 6]).project(Matrix([4, 1])))

# %% COMS3251_Question_11
print(Matrix([[0, 1], [1, 1], [2, 1]]).solve_least_squares(Matrix([7, 2, 3])))

# %% COMS3251_Question_12
vector = Matrix([-684, 228]) / 721
print(*sp.solve(Matrix([[-7, 6], [4, 3]]) * vector - x * vector).values())

# %% COMS3251_Question_13
print(Matrix([[-2, -3], [-3, 0]]).inv())

# %% COMS3251_Question_14
print(Matrix([[2, -3, 4], [0, -2, -5], [3, -1, 4]]).det())

# %% COMS3251_Question_15
matrix = Matrix([[0, a + b, c + 3], [a, 2, c], [8, a + b, 4]])
print(sp.solve(matrix - matrix.T))
