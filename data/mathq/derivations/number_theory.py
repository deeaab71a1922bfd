"""MATH, Number Theory. Each cell, run after these first lines, is a program of its own."""

from decimal import Decimal
from itertools import count
from math import gcd, prod

import sympy as sp

# %% MATH_Number_Theory_Question_01
print(pow(2, -1, 185))

# %% MATH_Number_Theory_Question_02
print(sum(k % 11 == 0 and sum(map(int, str(k))) == 9 for k in range(1000, 10000)))

# %% MATH_Number_Theory_Question_03
print(next(k for k in count(1) if prod(sp.divisors(k)) == 729))

# %% MATH_Number_Theory_Question_04
print(sum(digit * 8**place for place, digit in enumerate([1, 3])))

# %% MATH_Number_Theory_Question_05
print(sp.divisor_count(2002))

# %% MATH_Number_Theory_Question_06
print(*(k for k in range(100 // 10 + 1, 1000 // 10) if k % 3 == k % 4 == k % 5 == 1))

# %% MATH_Number_Theory_Question_07
print(Decimal(11) / Decimal(125))

# %% MATH_Number_Theory_Question_08
print(gcd(2**1998 - 1, 2**1989 - 1))

# %% MATH_Number_Theory_Question_09
print(int("1001", 2) * int("121", 3))

# %% MATH_Number_Theory_Question_10
print(pow(5, 207, 7))

# %% MATH_Number_Theory_Question_11
print(prod([1, 2, 3]) % 5)

# %% MATH_Number_Theory_Question_12
print(next(base for base in count(2) if base**3 > 62))

# %% MATH_Number_Theory_Question_13
print(*{5 * k % 3 for k in range(2, 100, 3)})

# %% MATH_Number_Theory_Question_14
numbers = (2**i * 3**j for i in range(1, 14) for j in range(1, 14))
print(*{sp.divisor_count(k) for k in numbers if sp.divisor_count(k * k) == 27})

# %% MATH_Number_Theory_Question_15
print(71 % 3)
