"""Problem templates: for each of the paper's 13 categories, two to train on and one to test on.

Each answer is worked out here by other means than its program, so the two check each other.
The programs run after the preamble, which imports SymPy and the symbols x and y.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Template:
    name: str
    question: str
    """With a {0}, {1} and so on for each of its numbers, which all differ."""
    expression: str
    """What the program prints."""
    answer: Callable[..., object]
    numbers: tuple[range, ...]
    trained: bool = True


SMALL = range(2, 13)
MEDIUM = range(2, 41)
LARGE = range(41, 100)

TEMPLATES: dict[str, tuple[Template, ...]] = {
    "18.01": (
        Template(
            "parabola-slope",
            "Find the slope of y = {0} x^2 where x is {1}.",
            "2 * {0} * {1}",
            lambda a, b: (a * (b + 1) ** 2 - a * (b - 1) ** 2) // 2,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "area-under-line",
            "Find the area under y = x between {0} and {1}.",
            "integrate(x, (x, {0}, {1}))",
            lambda a, b: Fraction(b * b - a * a, 2),
            (MEDIUM, LARGE),
        ),
        Template(
            "tangent-rise",
            "A tangent line has slope {0}. How far does it rise over a run of {1}?",
            "{0} * {1}",
            lambda slope, run: slope * run,
            (MEDIUM, MEDIUM),
            trained=False,
        ),
    ),
    "18.02": (
        Template(
            "mixed-partial",
            "Find the partial derivative of {0} xy + {1} x in x where y is {2}.",
            "{0} * {2} + {1}",
            lambda a, b, y: a * y + b,
            (SMALL, MEDIUM, SMALL),
        ),
        Template(
            "constant-over-rectangle",
            "Integrate the constant {0} over a {1} by {2} rectangle.",
            "{0} * {1} * {2}",
            lambda c, width, height: c * width * height,
            (SMALL, MEDIUM, SMALL),
        ),
        Template(
            "divergence",
            "Find the divergence of the field with components {0} x and {1} y.",
            "{0} + {1}",
            lambda a, b: a + b,
            (MEDIUM, MEDIUM),
            trained=False,
        ),
    ),
    "18.03": (
        Template(
            "constant-rate",
            "If y' = {0} and y starts at {1}, find y at time {2}.",
            "{1} + {0} * {2}",
            lambda rate, start, time: start + rate * time,
            (SMALL, MEDIUM, SMALL),
        ),
        Template(
            "equilibrium",
            "Find the equilibrium of y' + {0} y = {1}.",
            "{1} / {0}",
            lambda k, b: Fraction(b, k),
            (MEDIUM, LARGE),
        ),
        Template(
            "doubling",
            "A culture of {0} cells doubles hourly. How many are there after {1} hours?",
            "{0} * 2 ** {1}",
            lambda cells, hours: cells << hours,
            (LARGE, SMALL),
            trained=False,
        ),
    ),
    "18.05": (
        Template(
            "urn",
            "An urn holds {0} red balls among {1}. Find the chance of drawing red.",
            "{0} / {1}",
            Fraction,
            (MEDIUM, LARGE),
        ),
        Template(
            "scaled-variance",
            "X has variance {0}. Find the variance of {1} times X.",
            "{1} ** 2 * {0}",
            lambda variance, c: c * c * variance,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "uniform-mean",
            "X is uniform between {0} and {1}. Find its mean.",
            "({0} + {1}) / 2",
            lambda a, b: Fraction(a + b, 2),
            (MEDIUM, LARGE),
            trained=False,
        ),
    ),
    "18.06": (
        Template(
            "nullity",
            "A matrix of rank {0} has {1} columns. Find its nullity.",
            "{1} - {0}",
            lambda rank, columns: columns - rank,
            (MEDIUM, LARGE),
        ),
        Template(
            "shifted-eigenvalue",
            "A has eigenvalue {0}. Find the matching eigenvalue of A^2 + {1} I.",
            "{0} ** 2 + {1}",
            lambda value, shift: value * value + shift,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "determinant-from-eigenvalues",
            "The eigenvalues of A are {0}, {1} and {2}. Find its determinant.",
            "{0} * {1} * {2}",
            lambda *values: math.prod(values),
            (SMALL, SMALL, MEDIUM),
            trained=False,
        ),
    ),
    "6.042": (
        Template(
            "forest-edges",
            "A forest has {0} vertices and {1} trees. How many edges has it?",
            "{0} - {1}",
            lambda vertices, trees: vertices - trees,
            (LARGE, MEDIUM),
        ),
        Template(
            "functions",
            "Count the functions from a set of size {0} to a set of size {1}.",
            "{1} ** {0}",
            lambda domain, codomain: math.prod([codomain] * domain),
            (range(2, 9), range(2, 60)),
        ),
        Template(
            "bipartite-edges",
            "A complete bipartite graph has sides of {0} and {1} vertices. Count its edges.",
            "{0} * {1}",
            lambda left, right: left * right,
            (MEDIUM, MEDIUM),
            trained=False,
        ),
    ),
    "COMS3251": (
        Template(
            "dot-product",
            "Find the dot product of [ {0}, {1} ] and [ {2}, 1 ].",
            "{0} * {2} + {1}",
            lambda a, b, c: a * c + b,
            (SMALL, MEDIUM, SMALL),
        ),
        Template(
            "diagonal-trace",
            "A matrix has {0}, {1} and {2} on its diagonal. Find its trace.",
            "{0} + {1} + {2}",
            lambda *diagonal: sum(diagonal),
            (MEDIUM, MEDIUM, MEDIUM),
        ),
        Template(
            "squared-length",
            "Find the squared length of the vector [ {0}, {1} ].",
            "{0} ** 2 + {1} ** 2",
            lambda a, b: a * a + b * b,
            (MEDIUM, MEDIUM),
            trained=False,
        ),
    ),
    "Prealgebra": (
        Template(
            "change",
            "Mia buys {0} pens at {1} cents each and pays {2} cents. Find her change.",
            "{2} - {0} * {1}",
            lambda pens, price, paid: paid - pens * price,
            (range(2, 7), range(2, 8), LARGE),
        ),
        Template(
            "fence",
            "How long is the fence around a {0} by {1} yard?",
            "2 * ({0} + {1})",
            lambda a, b: a + b + a + b,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "seats-left",
            "A bus has {0} seats and {1} are taken. How many are free?",
            "{0} - {1}",
            lambda seats, taken: seats - taken,
            (LARGE, MEDIUM),
            trained=False,
        ),
    ),
    "Algebra": (
        Template(
            "undo-sum",
            "Adding {0} to a number gives {1}. Find the number.",
            "{1} - {0}",
            lambda added, total: total - added,
            (MEDIUM, LARGE),
        ),
        Template(
            "undo-quotient",
            "Dividing a number by {0} and adding {1} gives {2}. Find the number.",
            "({2} - {1}) * {0}",
            lambda divisor, added, total: divisor * total - divisor * added,
            (SMALL, MEDIUM, LARGE),
        ),
        Template(
            "undo-product",
            "Multiplying a number by {0} gives {1}. Find the number.",
            "{1} / {0}",
            lambda factor, product: Fraction(product, factor),
            (MEDIUM, LARGE),
            trained=False,
        ),
    ),
    "Number Theory": (
        Template(
            "left-over",
            "Pack {0} eggs in boxes of {1}. How many are left over?",
            "{0} % {1}",
            lambda eggs, box: divmod(eggs, box)[1],
            (LARGE, range(7, 41)),
        ),
        Template(
            "bells",
            "Bells ring every {0} and {1} minutes. How often do they ring together?",
            "lcm({0}, {1})",
            math.lcm,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "last-digit",
            "Which digit ends the product of {0} and {1}?",
            "{0} * {1} % 10",
            lambda a, b: str(a * b)[-1],
            (LARGE, MEDIUM),
            trained=False,
        ),
    ),
    "Counting and Probability": (
        Template(
            "team",
            "How many teams of {0} can be picked from {1} players?",
            "binomial({1}, {0})",
            lambda size, players: math.comb(players, size),
            (range(2, 10), range(12, 60)),
        ),
        Template(
            "outfits",
            "How many outfits come from {0} shirts and {1} hats?",
            "{0} * {1}",
            lambda shirts, hats: shirts * hats,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "raffle",
            "Of {0} raffle tickets, Sam holds {1}. Find the chance that Sam wins.",
            "{1} / {0}",
            lambda tickets, held: Fraction(held, tickets),
            (LARGE, MEDIUM),
            trained=False,
        ),
    ),
    "Intermediate Algebra": (
        Template(
            "sum-of-roots",
            "Find the sum of the roots of {0} x^2 - {1} x + {2}.",
            "{1} / {0}",
            lambda a, b, c: Fraction(b, a),
            (SMALL, LARGE, SMALL),
        ),
        Template(
            "geometric-term",
            "A geometric sequence starts at {0} with ratio {1}. Find its third term.",
            "{0} * {1} ** 2",
            lambda first, ratio: first * ratio * ratio,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "remainder-theorem",
            "Find the remainder of x^2 + {0} on division by x - {1}.",
            "{1} ** 2 + {0}",
            lambda c, root: root * root + c,
            (MEDIUM, MEDIUM),
            trained=False,
        ),
    ),
    "Precalculus": (
        Template(
            "sine-peak",
            "Find the largest value of {0} sin x + {1}.",
            "{0} + {1}",
            lambda amplitude, shift: amplitude + shift,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "tangent-ratio",
            "An angle has opposite side {0} and adjacent side {1}. Find its tangent.",
            "{0} / {1}",
            Fraction,
            (MEDIUM, MEDIUM),
        ),
        Template(
            "arc-length",
            "Find the arc that {0} radians cut from a circle of radius {1}.",
            "{0} * {1}",
            lambda angle, radius: angle * radius,
            (range(2, 7), range(7, 100)),
            trained=False,
        ),
    ),
}
