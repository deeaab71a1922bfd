"""A model's settings and tokenizer from data/architectures.toml, where its own cannot be had."""

import json
import string
import tomllib
from pathlib import Path
from typing import Any

from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer

from reams.base.files import DATA
from reams.models.names import short_name
from reams.problems import bundled

VOCABULARY = 2000


def architecture_of(name: str, role: str) -> dict[str, Any]:
    with (DATA / "architectures.toml").open("rb") as file:
        known = tomllib.load(file)["architecture"]
    by_role = {each.get("role"): each for each in known}
    named = (each for each in known if short_name(name) in each["names"])
    return dict(next(named, by_role.get(role, by_role["reason"])))


def write_look_alike(architecture: dict[str, Any], folder: Path) -> None:
    """Everything but the weights, in the files that the real model has."""
    settings = architecture["tokenizer"]
    _write(folder / "config.json", architecture["config"])
    _write(folder / "tokenizer_config.json", settings)
    sentinels = [f"<extra_id_{n}>" for n in reversed(range(architecture.get("sentinels", 0)))]
    pieces = settings["tokenizer_class"] == "CodeLlamaTokenizer"
    tokenizer = SentencePieceBPETokenizer() if pieces else ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        [item[part] for item in bundled.items("starter") for part in ("question", "program")],
        vocab_size=VOCABULARY,
        special_tokens=[*architecture["control_tokens"], *sentinels],
        show_progress=False,
        **({"initial_alphabet": list(string.printable)} if pieces else {}),
    )
    if sentinels:
        # As CodeT5+ has them: no tokenizer.json, and the sentinels stored as objects.
        tokenizer.save_model(str(folder))
        stored = [{"content": text, "lstrip": True, "normalized": True} for text in sentinels]
        _write(folder / "special_tokens_map.json", {"additional_special_tokens": stored})
        return
    state = json.loads(tokenizer.to_str())
    if pieces:
        vocabulary = state["model"]["vocab"]
        vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    _write(folder / "tokenizer.json", state)


def _write(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content), "utf-8")
