"""Judge a figure from its geometry, never from its pixels (docs/answers.md)."""
