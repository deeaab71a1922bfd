"""A model whose weights are loaded into this process."""
