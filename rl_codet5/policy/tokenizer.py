"""Make a T5 tokenizer able to write Python."""

import json
import string
from typing import Any

from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from reams.base.errors import InputError

CODE_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + "\n\t"
PROBE = f"if x:\n    y = 1\n{CODE_CHARACTERS}end"


def keeps_code(tokenizer: Any) -> bool:
    ids = tokenizer.encode(PROBE, add_special_tokens=False)
    return bool(tokenizer.decode(ids, clean_up_tokenization_spaces=False) == PROBE)


def keeping_code(tokenizer: Any) -> Any:
    """Return a tokenizer that round-trips code: this one, if it does.

    T5's vocabulary has no newline, tab, backtick or any of { } < ^ \\ ~, and its normalizer
    squeezes spaces. The missing characters take over the ids of the rarest word pieces, whose
    words are then spelled in smaller ones. Pretraining has made those rows distinct already, so
    no embedding is resized or trained, and a plain LoRA adapter holds all that was learned.
    """
    if keeps_code(tokenizer):
        return tokenizer
    state = json.loads(tokenizer.backend_tokenizer.to_str())
    if state["model"]["type"] != "Unigram":
        raise InputError(
            f"The tokenizer of {tokenizer.name_or_path} changes Python code, and only T5's kind "
            "can be adapted. Choose a policy whose tokenizer keeps every ASCII character."
        )
    vocabulary = state["model"]["vocab"]
    known = {piece for piece, _ in vocabulary}
    words = [row for row in vocabulary if len(row[0]) > 2 and row[0].lstrip("▁").isalpha()]
    words.sort(key=lambda row: row[1])
    missing = [character for character in CODE_CHARACTERS if character not in known]
    for row, character in zip(words, missing, strict=False):
        row[0] = character

    backend = Tokenizer.from_str(json.dumps(state))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    backend.decoder = decoders.Metaspace(prepend_scheme="first")
    # T5's own class would build its normalizer again when the saved tokenizer is loaded.
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token=tokenizer.eos_token,
        pad_token=tokenizer.pad_token,
        unk_token=tokenizer.unk_token,
        model_max_length=tokenizer.model_max_length,
        model_input_names=["input_ids", "attention_mask"],
        clean_up_tokenization_spaces=False,
    )
