"""Sentence embeddings, which choose the few-shot baseline's examples."""

from collections.abc import Sequence
from pathlib import Path

from reams.models.hub import read_settings
from reams.models.tokenizer import load_tokenizer
from reams.progress import progress

# BERT's limit, for a model that states none.
DEFAULT_TOKENS = 512


def embed(folder: Path, texts: Sequence[str]) -> list[list[float]]:
    """The mean of each text's token vectors, at unit length, as sentence-transformers takes it."""
    if not texts:
        return []
    import torch

    from reams.models.weights import load_pretrained

    tokenizer = load_tokenizer(folder)
    network = load_pretrained("AutoModel", folder, dtype=torch.float32)
    stated = read_settings(folder, "sentence_bert_config.json").get("max_seq_length")
    limit = stated or min(tokenizer.model_max_length, DEFAULT_TOKENS)
    vectors = {}
    # One at a time: a text's vector, and so a resumed run's examples, cannot depend on the batch.
    with torch.inference_mode(), progress("  embeddings", len(set(texts))) as advance:
        for text in dict.fromkeys(texts):
            inputs = tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")
            mean = network(**inputs).last_hidden_state[0].mean(0)
            vectors[text] = torch.nn.functional.normalize(mean, dim=0).tolist()
            advance(1)
    return [vectors[text] for text in texts]
