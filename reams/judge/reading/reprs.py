"""Sees through the constructors in the reprs of NumPy, SymPy and the standard library."""

import re
from fractions import Fraction

from reams.judge.reading.vocabulary import is_symbol
from reams.judge.values.tree import Apply, Dict, Node, Num, Seq, Sym, call

MAX_DIAGONAL = 20

_WRAPPER = re.compile(
    r"(?:float|u?int|complex|bool_?|longdouble|str_)\d*|(?:Imm|M)utable\w+|Matrix|Array|array|matrix"
    r"|tensor|Decimal|Float|Integer|mpf|mpz|Poly|dict_\w+|list|tuple|set|frozenset|Counter|S"
)
_RELATIONS = {"Eq": "=", "Ne": "!=", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}
_STEPS = ("theta", "u", "H", "heaviside")
_INTERVALS = {
    "Interval": "[]",
    "Interval.open": "()",
    "Interval.Lopen": "(]",
    "Interval.Ropen": "[)",
}


def construct(name: str, arguments: tuple[Node, ...]) -> Node:
    """The value that `name(arguments)` stands for."""
    args = tuple(a for a in arguments if not (isinstance(a, Apply) and a.name == "="))
    match name, args:
        case "Fraction" | "Rational" | "mpq", (Num(top, None), Num(bottom, None)) if bottom:
            return Num(top / bottom)
        case "mixed", (Num(whole), Num(top), Num(bottom)) if bottom:
            return Num(whole + top / bottom)
        case "mpc" | "complex", (real, imaginary):
            return call("+", real, call("*", imaginary, Sym("I")))
        case "diag", _ if len(args) <= MAX_DIAGONAL and all(isinstance(a, Num) for a in args):
            zeros = (Num(Fraction(0)),) * len(args)
            rows = (Seq("[]", (*zeros[:i], a, *zeros[i + 1 :])) for i, a in enumerate(args))
            return Seq("[]", tuple(rows))
        case "FiniteSet", _:
            return Seq("{}", args)
        case "Point" | "Point2D" | "Point3D" | "Tuple" | "Circle", _:
            return Seq("()", args)
        case "Derivative", (Sym(top) | Apply(top, (Sym(),)), Sym()) if is_symbol(top):
            return Sym(f"{top}'")
        case "Lambda", (_, body):
            return body
        case "defaultdict" | "OrderedDict", (*_, Dict() as entries):
            return entries
        case _, (_, _) if name in _INTERVALS:
            return call("Interval", Seq(_INTERVALS[name], args))
        case _, (first, *_) if _WRAPPER.fullmatch(name):
            return first
        case _, () if name.endswith("Result"):
            return Seq("()", arguments)  # A named tuple, such as NumPy's EigResult.
        case _, (_, _) if name in _RELATIONS:
            return Apply(_RELATIONS[name], args)
    return Apply("Heaviside" if name in _STEPS else name, arguments)
