"""6.042. Each cell, run after these first lines, is a program of its own."""

from collections import Counter
from fractions import Fraction
from itertools import count, product
from math import comb, factorial, perm, prod
from statistics import mean, pvariance

import networkx as nx
import sympy as sp

n = sp.Symbol("n")

# %% 6.042_Question_01
print(pow(17, -1, 72))

# %% 6.042_Question_02
print(pow(11, -1, 113))

# %% 6.042_Question_03
ill, well = Fraction(1, 100) * Fraction(9, 10), Fraction(99, 100) * Fraction(1, 20)
print(ill / (ill + well))

# %% 6.042_Question_04
print(Fraction(perm(6, 5), 6**5))

# %% 6.042_Question_05
print(3 * (1 * Fraction(2, 3) + 2 * Fraction(1, 3)))

# %% 6.042_Question_06
print(*sp.solve(n - sp.Rational(5, 6) * (1 + n), n))

# %% 6.042_Question_07
print(mean(Fraction(a * b) for a, b in product(range(1, 7), repeat=2)))

# %% 6.042_Question_08
print((12 - 1) * Fraction(6, comb(12, 2)))

# %% 6.042_Question_09
print(mean(range(50, 99)))

# %% 6.042_Question_10
print(pvariance(range(50, 99)))

# %% 6.042_Question_11
print(Fraction(pvariance(range(50, 99)), 128))

# %% 6.042_Question_12
print(1 / (1 - Fraction(13 * 48, comb(52, 5))))

# %% 6.042_Question_13
print(nx.diameter(nx.Graph(map(tuple, ["AB", "BC", "BH", "CD", "CE", "DE", "EF", "EH", "FG"]))))

# %% 6.042_Question_14
letters = Counter("BANANARAMA")
print(factorial(letters.total()) // prod(map(factorial, letters.values())))

# %% 6.042_Question_15
print(1 - Fraction(comb(48, 4), comb(51, 4)))

# %% 6.042_Question_16
edges = ["AB", "BC", "BH", "CD", "CE", "DE", "EF", "EH", "FG"]
for colours in count(1):
    choices = (dict(zip("ABCDEFGH", c, strict=True)) for c in product(range(colours), repeat=8))
    if any(all(choice[u] != choice[v] for u, v in edges) for choice in choices):
        print(colours)
        break

# %% 6.042_Question_17
print(36 * pvariance([Fraction(0), Fraction(1)]))

# %% 6.042_Question_18
print(sum(Fraction(chance, 6) * Fraction(armed, 8) for chance, armed in [(1, 4), (2, 3), (3, 1)]))

# %% 6.042_Question_19
print(comb(12 + 24 + 36, 12) * comb(24 + 36, 24))

# %% 6.042_Question_21
positive_if_ill = Fraction(2, 3) * Fraction(3, 4) + Fraction(1, 3)
positive_if_well = Fraction(2, 3) * Fraction(1, 4) + Fraction(1, 3) * Fraction(1, 2)
ill, well = Fraction(1, 5) * positive_if_ill, Fraction(4, 5) * positive_if_well
print(ill / (ill + well))

# %% 6.042_Question_22
ways = [1] + [0] * 100
for _ in range(8):
    ways = [sum(ways[: total + 1]) for total in range(101)]
print(ways[100])

# %% 6.042_Question_23
first, second = Fraction(1, 6), Fraction(1, 4)
print(second * (1 - first) / (1 - first * second))

# %% 6.042_Question_24
print(sp.expand((n + 1 / n) ** 100).coeff(n, 10))
