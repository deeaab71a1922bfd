"""The names that are mathematics. Any other run of letters is prose."""

import re
from fractions import Fraction


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These may also be applied without brackets, as in `sin 2x`.
ELEMENTARY = words(
    "sin cos tan cot sec csc asin acos atan acot sinh cosh tanh coth asinh acosh atanh"
    " exp log log10 log2 sqrt cbrt"
)
GREEK = words(
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi"
    " omega Gamma Delta Theta Lambda Sigma Phi Psi Omega hbar ell"
)
SPELLINGS = {
    **{"arc" + name[1:]: name for name in ELEMENTARY if name.startswith("a")},
    **dict.fromkeys(("inf", "Inf", "infty", "infinity", "Infinity"), "oo"),
    **dict.fromkeys(("NaN", "Nan"), "nan"),
    **dict.fromkeys(("true", "True_"), "True"),
    **dict.fromkeys(("false", "False_"), "False"),
    "ln": "log",
    "Abs": "abs",
    "Pi": "pi",
    "lamda": "lambda",
    "comb": "binomial",
    "ceil": "ceiling",
    "Order": "O",
}
UNITS = words(
    "mg kg km cm mm ml mL ft in lb lbs oz mi yd hr hrs min sec ms deg rad mph yr yrs am pm"
)
# After a plain number and a space these letters are units, and elsewhere symbols.
UNIT_LETTERS = words("m s g h J N W L K V C F")
SHORT_WORDS = words(
    "an as at be by do if in is it no of on or so to up we all and any are but can day for get has"
    " her his its max mod not now one our out per say see she sum the two use was way who yes you"
)
NUMBER_WORDS = {
    word: Fraction(value)
    for value, word in enumerate(
        re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven twelve")
    )
} | {"no": Fraction(0)}
SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_SYMBOL = re.compile(r"(?:[A-Za-z]|" + "|".join(GREEK) + r")(?:_?\d+|_[A-Za-z0-9])?'*|d[a-z]|_xi")


def is_symbol(name: str) -> bool:
    """A letter, Greek or Latin, with an index or primes; a constant; or a differential."""
    if name in SHORT_WORDS:
        return False
    return name in ("pi", "oo", "zoo", "nan", "True", "False") or bool(_SYMBOL.fullmatch(name))


def is_product(name: str) -> bool:
    """`xy` or `abc`. Factors are written in alphabetical order, and few words are."""
    is_word = name in UNITS or name in SHORT_WORDS
    return not is_word and 1 < len(name) <= 3 and name.islower() and list(name) == sorted(set(name))


def is_prose(name: str) -> bool:
    return not is_symbol(name) and name not in ELEMENTARY
