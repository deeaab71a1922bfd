"""Keep every completion, so that nothing is generated twice.

The file has a JSON line for each completion: `format`, `key` and `completion`.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from threading import Lock

from pydantic import TypeAdapter

from reams.base.errors import InputError, MachineryError
from reams.base.files import whole_lines
from reams.models.model import Completion, Model, Origin, Request
from reams.models.wrapped import Wrapped

FORMAT = 1

_COMPLETION = TypeAdapter(Completion)

# A model's identities in earlier releases, each with the test that a reply under it must pass.
Formerly = Mapping[str, Callable[[Completion], bool]]


class CompletionCache:
    """One process at a time may write to it: the run's lock sees to that. Its threads may."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._kept: dict[str, Completion] = {}
        self._end = 0
        self._lock = Lock()
        # The next write replaces a torn line.
        for number, line in enumerate(whole_lines(path), 1):
            if line.strip():
                self._kept.update([self._parse(line, number)])
            self._end += len(line)

    def wrap(
        self, model: Model, formerly: Formerly | None = None, origin: Origin | None = None
    ) -> Model:
        """Each new reply is stored with `origin`."""
        return _CachedModel(model, self, formerly or {}, origin)

    def __iter__(self) -> Iterator[Completion]:
        return iter(self._kept.values())

    def get(self, key: str) -> Completion | None:
        return self._kept.get(key)

    def put(self, key: str, completion: Completion) -> Completion:
        """Returns the one that is kept. Of two threads that asked the same, the first decides."""
        entry = {"format": FORMAT, "key": key, "completion": asdict(completion)}
        line = json.dumps(entry).encode() + b"\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                with self._lock:
                    if earlier := self.get(key):
                        return earlier
                    file.truncate(self._end)
                    file.write(line)
                    file.flush()
                    self._kept[key] = completion
                    self._end += len(line)
                os.fsync(file.fileno())
        except OSError as error:
            raise MachineryError(
                f"Cannot write {self.path}: {error.strerror}. Fix that, then run again to resume."
            ) from error
        return completion

    def _parse(self, line: bytes, number: int) -> tuple[str, Completion]:
        try:
            entry = json.loads(line)
            if entry["format"] > FORMAT:
                raise InputError(
                    f"{self.path} has format {entry['format']}, and this kit reads up to "
                    f"{FORMAT}. Upgrade the kit."
                )
            return str(entry["key"]), _COMPLETION.validate_python(entry["completion"])
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{self.path}, line {number}, is damaged. Delete it, and it is generated again."
            ) from None


@dataclass(frozen=True)
class _CachedModel(Wrapped):
    cache: CompletionCache
    formerly: Formerly = field(compare=False)
    origin: Origin | None

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        askers = defaultdict(list)
        for index, request in enumerate(requests):
            askers[self._key(request, self.identity)].append(index)
        missing = []
        for key, indexes in askers.items():
            if completion := self.cache.get(key) or self._former(requests[indexes[0]]):
                yield from ((index, completion) for index in indexes)
            else:
                missing.append(key)
        if not missing:
            return
        for place, completion in self.model.complete([requests[askers[k][0]] for k in missing]):
            kept = self.cache.put(missing[place], replace(completion, origin=self.origin))
            yield from ((index, kept) for index in askers[missing[place]])

    def _former(self, request: Request) -> Completion | None:
        for identity, will_do in self.formerly.items():
            if (found := self.cache.get(self._key(request, identity))) and will_do(found):
                return found
        return None

    def _key(self, request: Request, identity: str) -> str:
        """Stored caches depend on these names and their order. A new one joins only when set."""
        prompt = request.prompt
        asked = {
            "prompt": {
                "request": prompt.request,
                "examples": prompt.examples,
                "prefill": prompt.prefill,
                "system": prompt.system,
            },
            "max_tokens": request.max_tokens,
            "temperature": float(request.temperature),
            "seed": request.seed if request.temperature else 0,
            "stop": request.stop,
        }
        return hashlib.sha256(json.dumps([identity, asked]).encode()).hexdigest()
