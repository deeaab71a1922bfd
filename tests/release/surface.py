"""The kit's public surface, as lines of text. The release ran this too, for frozen/surface.txt.

A line says either what a user may rely on, or with `needs`, what a user must supply.
"""

import dataclasses
import inspect
import typing
from pathlib import Path

import typer.main
from pydantic import BaseModel

import reams
import rl_codet5

RELEASED = Path(__file__).with_name("frozen") / "surface.txt"
NEEDS = " needs "


def surface(app, profile, profiles, sets, methods):
    names = {"profile": profiles, "set": sets, "method": methods}
    lines = {f"{kind} named {name}" for kind in names for name in names[kind]}
    lines |= {*commands(app), *keys(profile.model_json_schema()), *python_names()}
    return sorted(lines)


def commands(app):
    for name, command in typer.main.get_command(app).commands.items():
        yield (here := f"command {name}")
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            labels = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts
            for label in labels:
                yield f"{here} {label}" + " (no value)" * getattr(each, "is_flag", False)
                if each.multiple or each.nargs == -1:
                    yield f"{here} {label} repeats"
                if each.required:
                    yield f"{here}{NEEDS}{label}"
                yield from (f"{here} {label} = {one}" for one in each.type_descriptor.choices or ())


def keys(schema, node=None, place="key profile"):
    """`*` stands for each name in a table, or each table in a list."""
    node = schema if node is None else node
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    for choice in node.get("anyOf", ()):
        yield from keys(schema, choice, place)
    if values := node.get("enum") or ([node["const"]] if "const" in node else []):
        yield from (f"{place} = {value}" for value in values)
    elif node.get("type") not in (None, "null"):
        yield f"{place} takes {node['type']}"
    yield from (f"{place}{NEEDS}{name}" for name in node.get("required", ()))
    inner = [*node.get("properties", {}).items(), ("*", node.get("items"))]
    inner += [("*", table) for table in node.get("patternProperties", {}).values()]
    for name, table in (*inner, ("*", node.get("additionalProperties"))):
        if isinstance(table, dict):
            yield from keys(schema, table, f"{place}.{name}")


def python_names():
    # The release had no reams.rewards.
    for package in (reams, rl_codet5, getattr(reams, "rewards", reams)):
        for name in package.__all__:
            yield from described(f"python {package.__name__}.{name}", getattr(package, name))


def described(here, thing):
    yield here
    if inspect.isfunction(thing):
        yield from parameters(here, thing)
    elif inspect.isclass(thing) and not issubclass(thing, Exception):
        is_protocol = typing.Protocol in thing.__bases__
        if not is_protocol:
            yield from parameters(here, thing)
        for name, member in vars(thing).items():
            if not name.startswith("_") and name not in fields(thing) and name not in INHERITED:
                yield from described(f"{here}.{name}", member)
                if is_protocol:
                    yield f"{here}{NEEDS}.{name}"
        for name, hint in fields(thing).items():
            yield f"{here}.{name}"
            # Such as Attempt.execution: a user reads its fields, though its class is not exported.
            for kind in classes_in(hint):
                if f"python reams.{kind.__name__}" not in listed(RELEASED):
                    yield from read_only(f"{here}.{name}", kind)


INHERITED = {*dir(BaseModel), "model_config"}


def read_only(here, kind):
    """Users are handed these, and do not make them."""
    return (
        line
        for line in described(here, kind)
        if not line.startswith(f"{here}(") and NEEDS not in line
    )


def fields(kind):
    if issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return (
        {f.name: f.type for f in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    )


def classes_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith(("reams.", "rl_codet5.")):
        yield hint
    for inner in typing.get_args(hint):
        yield from classes_in(inner)


def parameters(here, function):
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(found, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{here}({'*' if each.kind is each.VAR_POSITIONAL else '**'})"
            continue
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{here}({each.name}=)"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{here}({each.name} in place {place})"
        if each.default is each.empty:
            yield f"{here}{NEEDS}{each.name}"


def todays():
    from reproduce.cli import reams_app
    from reproduce.config.built_in import BUILT_IN
    from reproduce.config.profile import SET_NAMES, Profile, bundled_names

    return surface(reams_app(), Profile, bundled_names(), SET_NAMES, BUILT_IN)


def listed(path):
    return set(path.read_text("utf-8").splitlines())
