"""The paper's claims, against this run and against the paper's own tables."""
