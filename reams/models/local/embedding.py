"""Sentence embeddings, which choose the few-shot baseline's examples."""

from collections.abc import Sequence
from pathlib import Path

from reams.base.errors import InputError
from reams.base.progress import progress
from reams.models.hub import POOLING, read_settings
from reams.models.local.tokenizer import load_tokenizer

# BERT's limit, for a model that states none.
DEFAULT_TOKENS = 512
# The tokens whose vectors are averaged, under each name that sentence-transformers has used.
POOLED = {
    **dict.fromkeys(("mean_tokens", "mean"), slice(None)),
    **dict.fromkeys(("cls_token", "cls"), slice(1)),
    "lasttoken": slice(-1, None),
}


def embed(folder: Path, texts: Sequence[str]) -> list[list[float]]:
    """Each text's vector at unit length, pooled as sentence-transformers would pool it."""
    if not texts:
        return []
    import torch

    from reams.models.local.weights import load_pretrained

    pooled, tokenizer = _pooled_tokens(folder), load_tokenizer(folder)
    network = load_pretrained("AutoModel", folder, dtype=torch.float32)
    stated = read_settings(folder, "sentence_bert_config.json").get("max_seq_length")
    limit = stated or min(tokenizer.model_max_length, DEFAULT_TOKENS)
    vectors = {}
    # One at a time: a text's vector, and so a resumed run's examples, cannot depend on the batch.
    with torch.inference_mode(), progress("  embeddings", len(set(texts))) as advance:
        for text in dict.fromkeys(texts):
            inputs = tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")
            mean = network(**inputs).last_hidden_state[0, pooled].mean(0)
            vectors[text] = torch.nn.functional.normalize(mean, dim=0).tolist()
            advance(1)
    return [vectors[text] for text in texts]


def _pooled_tokens(folder: Path) -> slice:
    stated = read_settings(folder, POOLING)
    flags = [key for key, on in stated.items() if on and key.startswith("pooling_mode_")]
    named = stated.get("pooling_mode") or "+".join(flags).replace("pooling_mode_", "") or "mean"
    if str(named) not in POOLED:
        raise InputError(f"{folder} pools by {named}, which the kit cannot. Serve that model.")
    return POOLED[named]
