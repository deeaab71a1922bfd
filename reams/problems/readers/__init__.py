"""Users' own problems: a file or folder becomes rows, and each row an entry (docs/problems.md)."""
