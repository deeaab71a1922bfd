"""What a program's text shows: that it draws random numbers, or only prints a literal."""

import ast
import os
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator

MAX_CHARACTERS = 100_000
_FILENAME = "<generated program>"
_MAY_DRAW = re.compile(r"random|\.rvs\(|default_rng")
# These only dress a value up.
_DRESSING = frozenset(
    {"print", "pprint", "display", "str", "repr", "int", "float", "round", "format", "latex"}
    | {"Fraction", "Rational", "Integer", "Float", "Decimal", "S", "array", "Matrix"}
)
_PRINTING = frozenset({"print", "pprint", "display"})
_BRANCHES = (ast.If, ast.For, ast.While, ast.Try, ast.Match, ast.IfExp, ast.comprehension)
_CONTAINERS = (ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr, ast.FormattedValue)

warnings.filterwarnings("ignore", module=_FILENAME)
# Python 3.11's ast.parse fails at random when threads share it.
_PARSING = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child that was forked while another thread held it would wait for ever.
    os.register_at_fork(
        before=_PARSING.acquire, after_in_parent=_PARSING.release, after_in_child=_PARSING.release
    )


def _parsed(program: str) -> ast.Module | None:
    if len(program) > MAX_CHARACTERS:
        return None
    try:
        with _PARSING:
            return ast.parse(program, _FILENAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_simulation(program: str) -> bool:
    """It calls something from a module named `random`, or samples one of SciPy's distributions."""
    tree = _parsed(program) if _MAY_DRAW.search(program) else None
    nodes = list(ast.walk(tree)) if tree else []
    drawn = {"random", "rvs", "default_rng"}
    for node in nodes:
        match node:
            case ast.ImportFrom(str(module), names) if "random" in module.split("."):
                if names[0].name == "*":
                    return True
                drawn |= {alias.asname or alias.name for alias in names}
            case ast.alias(name, str(other)) if "random" in name.split("."):
                drawn.add(other)
    calls = (node.func for node in nodes if isinstance(node, ast.Call))
    return any(
        _last_name(callee) != "seed" and drawn & {_last_name(part) for part in _path(callee)}
        for callee in calls
    )


def _path(callee: ast.expr) -> Iterator[ast.expr]:
    yield callee
    while isinstance(callee, ast.Attribute):
        callee = callee.value
        yield callee


def prints_only_literals(program: str) -> bool:
    """Nothing that it prints was computed, or chosen by a test. The program is not run."""
    tree = _parsed(program)
    try:
        return tree is not None and _Literals(tree).only()
    except RecursionError:
        return False


class _Literals:
    def __init__(self, tree: ast.Module) -> None:
        self.prints: list[ast.expr | None] = []
        # For each name, all that it may stand for. None is something that cannot be followed.
        self.sources: dict[str, list[ast.expr | None]] = defaultdict(list)
        self.known: dict[str, bool] = {}
        self._visit(tree, None, chosen=False)

    def only(self) -> bool:
        return bool(self.prints) and all(map(self._is_literal, self.prints))

    def _visit(self, node: ast.AST, function: str | None, chosen: bool) -> None:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self.sources[name].append(None if chosen else value)
                if value is not None:
                    self._visit(value, function, chosen)
                return
            case ast.Return(value) if function:
                self.sources[function].append(None if chosen else value)
            case ast.FunctionDef(name):
                function = name
            case ast.Call(callee) if _last_name(callee) in _PRINTING:
                self.prints.append(None if chosen else node)
            case (
                ast.Name(name, ast.Store())
                | ast.arg(name)
                | ast.Subscript(ast.Name(name), _, ast.Store())
            ):
                self.sources[name].append(None)
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method != "format":
                self.sources[name].append(None)  # A method may change its object.
        chosen = chosen or (isinstance(node, _BRANCHES) and not _is_main_guard(node))
        for child in ast.iter_child_nodes(node):
            self._visit(child, function, chosen)

    def _is_literal(self, node: ast.AST | None) -> bool:
        match node:
            case ast.Constant() | ast.Load():
                return True
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._is_literal(operand)
            case ast.Name(name):
                return self._is_literal_name(name)
            case ast.BinOp(ast.Constant(str()), ast.Mod() | ast.Add(), right):
                return self._is_literal(right)
            case ast.Call(ast.Name("int"), [_, _]):
                return False  # A change of base.
            case ast.Call(callee, args) if _last_name(callee) in _DRESSING:
                return all(map(self._is_literal, args))
            case ast.Call(ast.Name(name)):
                return self._is_literal_name(name)
            case _ if isinstance(node, _CONTAINERS):
                return all(map(self._is_literal, ast.iter_child_nodes(node)))
        return False

    def _is_literal_name(self, name: str) -> bool:
        if name not in self.known:
            self.known[name] = False  # A name that depends on itself is computed.
            sources = self.sources.get(name, [None])
            self.known[name] = all(map(self._is_literal, sources))
        return self.known[name]


def _last_name(callee: ast.expr) -> str:
    return callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", "")


def _is_main_guard(node: ast.AST) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"))):
            return True
    return False
