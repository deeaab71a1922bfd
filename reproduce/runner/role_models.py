"""The model behind each role of a run: opened on demand, cached, and one in memory at a time."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from reams.base.errors import InputError
from reams.models.cache import CompletionCache
from reams.models.load import open_embedder, open_model
from reams.models.model import Model, Origin
from reams.models.one_at_a_time import OneAtATime
from reams.models.spec import ModelSpec
from reams.problem import Entry
from reams.sandbox import Client
from reproduce.config.job import Job
from reproduce.config.profile import Profile
from reproduce.config.registry import uses_policy
from reproduce.store import provenance
from reproduce.store.folder import COMPLETIONS, TRAINING, read_manifest, write_manifest

if TYPE_CHECKING:
    from rl_codet5.ablation import Ablation


class RoleModels:
    def __init__(
        self,
        profile: Profile,
        job: Job,
        sandbox: Client,
        scored: Mapping[str, Sequence[Entry]],
        containerized: bool,
    ) -> None:
        self._profile, self._job, self._containerized = profile, job, containerized
        self._sandbox, self._scored = sandbox, scored
        self._cache = CompletionCache(job.out / COMPLETIONS)
        self._turns = OneAtATime()
        self._opened: dict[ModelSpec | tuple[str, int], Model] = {}
        # A method on served models runs in many threads.
        self._opening, self._embedding = Lock(), Lock()

    def model(self, role: str, seed: int) -> Model:
        key = (role, seed) if uses_policy(role, self._profile) else self._profile.models[role]
        with self._opening:
            if key not in self._opened:
                self._opened[key] = self._open(role, seed)
        return self._opened[key]

    def train(self, arm: str, seed: int) -> None:
        self._turns.close()  # Training needs the memory.
        self._ablation.train(arm, seed)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        spec = self._profile.models.get("embed")
        if spec is None or not (spec.server or spec.name in self._job.inputs):
            raise InputError('A method that calls tools.embed must list "embed" in its roles.')
        with self._embedding:
            return open_embedder(spec, *self._folder_and_key(spec), self._served("embed"))(texts)

    def close(self) -> None:
        self._turns.close()
        for spec, model in list(self._opened.items()):
            if isinstance(spec, ModelSpec) and spec.server:
                model.close()

    def _open(self, role: str, seed: int) -> Model:
        profile, job = self._profile, self._job
        is_policy = uses_policy(role, profile)
        spec = profile.models["codet5" if is_policy else role]
        folder, key = self._folder_and_key(spec)
        if spec.server:
            from reams.models.server.backend import ServerModel

            served = ServerModel(spec, key, partial(self._note_refusal, spec), self._served(role))
            origin = Origin(served.identity, "a server", False, job.commit)
            return self._cache.wrap(served, served.former_identities, origin)
        if not is_policy:
            model = open_model(self._mounted(spec), folder)
        elif own := profile.methods.get(role):
            model = self._ablation.adapter(job.inputs[str(own.adapter)], role)
        else:
            model = self._ablation.model(role, seed)
        # The manifest has the machine on which the run began, and this may be another.
        hardware = provenance.hardware(job.gpu)
        machine = hardware.get("gpu", "a GPU") if spec.device == "cuda" else hardware["processor"]
        origin = Origin(model.identity, str(machine), self._containerized, job.commit)
        return self._cache.wrap(self._turns.wrap(model), origin=origin)

    def _served(self, role: str) -> str | None:
        facts = read_manifest(self._job.out).models.get(role)
        return facts.served if facts else None

    def _note_refusal(self, spec: ModelSpec, field: str) -> None:
        """The manifest has it before the cache has a reply that went without the field."""
        from reams.models.server.backend import say_refused

        with self._opening:
            manifest = read_manifest(self._job.out)
            models = {
                role: facts.refusing([field] * (self._profile.models[role] == spec))
                for role, facts in manifest.models.items()
            }
            write_manifest(self._job.out, manifest.model_copy(update={"models": models}))
        say_refused(spec.name, field)

    def _folder_and_key(self, spec: ModelSpec) -> tuple[Path | None, str | None]:
        key = self._job.keys[spec.key_variable].get_secret_value() if spec.key_variable else None
        return None if spec.server else self._job.inputs[spec.name], key

    def _mounted(self, spec: ModelSpec) -> ModelSpec:
        if spec.adapter is None:
            return spec
        return spec.model_copy(update={"adapter": self._job.inputs[str(spec.adapter)]})

    @cached_property
    def _ablation(self) -> "Ablation":
        from rl_codet5.ablation import Ablation

        return Ablation(
            self._profile.rl,
            self._mounted(self._profile.models["codet5"]),
            self._job.inputs,
            self._job.out / TRAINING,
            self._sandbox,
            self._scored,
            self._profile.arms,
            self._profile.settings.prompts,
        )
