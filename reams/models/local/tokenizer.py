"""Load a model's tokenizer so that code survives the round trip."""

from pathlib import Path
from typing import Any

from reams.base.errors import InputError
from reams.models.hub import read_settings


def load_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    settings = read_settings(folder, "tokenizer_config.json")
    options: dict[str, Any] = {"clean_up_tokenization_spaces": False, "local_files_only": True}
    # CodeT5+ stores its sentinels as objects, which transformers 5 refuses.
    for source in (settings, read_settings(folder, "special_tokens_map.json")):
        extra = source.get("additional_special_tokens") or ()
        if any(isinstance(token, dict) for token in extra):
            options["additional_special_tokens"] = [
                token["content"] if isinstance(token, dict) else token for token in extra
            ]
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)
    # The tokenizers library raises plain Exception for a damaged file.
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The tokenizer in {folder} cannot be loaded ({cause}). Download or save it again."
        ) from error
    if "[INST]" in str(tokenizer.chat_template) and hasattr(tokenizer, "backend_tokenizer"):
        # Meta encodes each turn on its own, so a space comes before every [INST]: ids 1, 518.
        # transformers puts one only at the very start, where the template has BOS: ids 1, 29961.
        splitter = tokenizer.backend_tokenizer.pre_tokenizer
        if getattr(splitter, "prepend_scheme", None) == "first":
            splitter.prepend_scheme = "always"
    return tokenizer
