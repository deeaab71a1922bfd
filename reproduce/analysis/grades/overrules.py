"""A reviewer's own verdicts, from overrules.toml in a run's folder."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, ValidationError, field_validator

from reams.base.config_table import ConfigTable
from reams.base.errors import InputError
from reams.base.progress import say
from reams.base.text import read_text
from reams.judge import Verdict
from reproduce.store.folder import SAVES, Run
from reproduce.store.records import Record

# Room for an overrule of every attempt in a full run.
LIMIT_BYTES = 10_000_000
# A browser numbers a download whose name is taken.
_SAVE = re.compile(r"overrules( ?\(\d+\)|-\d\d?)?")


class _Line(ConfigTable):
    model_config = ConfigDict(str_strip_whitespace=True)

    item: str
    verdict: Verdict
    reason: str = ""

    @field_validator("item", "verdict", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        return "_".join(value.lower().split()) if isinstance(value, str) else value


class _File(ConfigTable):
    format: Literal[1] = 1
    overrule: tuple[_Line, ...] = ()


@dataclass(frozen=True)
class Overrule:
    item: str
    set: str
    problem: str
    methods: tuple[str, ...]
    """Every method that gave this output."""
    judge: Verdict
    verdict: Verdict
    reason: str


def item_of(record: Record) -> str:
    """Names an output and hides its method. Methods that gave one output share its verdict.

    Where a program failed or showed nothing, a reviewer judges the program, so that is named too.
    """
    return _digest(record, [record.program] if is_judged_by_its_program(record) else [])


def is_judged_by_its_program(record: Record) -> bool:
    is_silent = not (record.output.strip() or record.figures)
    return record.program is not None and (record.status != "ok" or is_silent)


def overrule_of(record: Record, overrules: Mapping[str, Overrule]) -> Overrule | None:
    """An item from the first release names no program, and holds for all that it held for then."""
    if not overrules:
        return None
    return overrules.get(item_of(record)) or overrules.get(_digest(record, []))


def _digest(record: Record, more: Sequence[object]) -> str:
    figures = [figure.png or figure.data for figure in record.figures]
    shown = [record.set, record.problem, record.status, record.output, figures, *more]
    return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:12]


def _lines(path: Path) -> tuple[_Line, ...]:
    try:
        return _File.model_validate(tomllib.loads(read_text(path, LIMIT_BYTES))).overrule
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in fault["loc"])
        raise InputError(
            f"{path}, {place}: {fault['msg']}. Each [[overrule]] has an item, a verdict and, "
            "if you wish, a reason."
        ) from None


def read_overrules(run: Run) -> dict[str, Overrule]:
    saves = (path for path in sorted(run.folder.glob(SAVES)) if _SAVE.fullmatch(path.stem))
    files = {path: lines for path in saves if (lines := _lines(path))}
    if not files:
        return {}
    if len(files) > 1:
        raise InputError(
            f"{run.folder} holds several saves of the overrules: "
            f"{', '.join(path.name for path in files)}. Keep the latest, and delete the others."
        )
    [(path, lines)] = files.items()
    by_item: dict[str, list[Record]] = {}
    for record in run.records:
        for item in {item_of(record), _digest(record, [])}:
            by_item.setdefault(item, []).append(record)
    overrules = {}
    for number, line in enumerate(lines, 1):
        where = f"{path}, overrule {number}"
        if line.item in overrules:
            raise InputError(f"{where}: item {line.item!r} is overruled twice. Keep one.")
        if line.item not in by_item and run.manifest.regraded_from:
            # Such as a plot that another matplotlib drew, or a program that now ends in time.
            say(f"{where} is not applied: in this regraded run, no output is item {line.item!r}.")
            continue
        if line.item not in by_item:
            raise InputError(
                f"{where}: no output of this run is item {line.item!r}. Copy the item from "
                "`reams review` or from the report's explorer, or remove the overrule."
            )
        records = by_item[line.item]
        if len(programs := {item_of(record) for record in records}) > 1:
            say(
                f"{where} holds for {len(programs)} different programs that failed or showed "
                "nothing. To overrule one of them, copy its item from the report's explorer."
            )
        records.sort(key=lambda record: record.key)
        first, methods = records[0], tuple(sorted({record.method for record in records}))
        overrules[line.item] = Overrule(
            line.item, first.set, first.problem, methods, first.verdict, line.verdict, line.reason
        )
    return overrules
