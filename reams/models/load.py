"""Turn a profile's description of a model into its back end."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from reams.models.local.backend import LocalModel
from reams.models.local.embedding import embed
from reams.models.model import Model
from reams.models.spec import ModelSpec


def open_model(spec: ModelSpec, folder: Path | None, key: str | None = None) -> Model:
    """The model in `folder`, which `fetch_model` gave, or on the spec's server. Loads nothing."""
    if spec.server:
        from reams.models.server.backend import ServerModel

        return ServerModel(spec, key)
    assert folder
    return LocalModel(spec, folder)


def open_embedder(
    spec: ModelSpec, folder: Path | None, key: str | None = None, served: str | None = None
) -> Callable[[Sequence[str]], list[list[float]]]:
    """Likewise for the `embed` role: a function from texts to vectors of unit length."""
    if spec.server:
        from reams.models.server.backend import ServerModel

        def embed_there(texts: Sequence[str]) -> list[list[float]]:
            with closing(ServerModel(spec, key, served=served)) as model:
                return model.embed(texts)

        return embed_there
    assert folder
    return partial(embed, folder)
