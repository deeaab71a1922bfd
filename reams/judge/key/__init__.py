"""The expected answer: its stored form, its kind, and the checks on it."""
