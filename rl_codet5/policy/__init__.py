"""The model that is trained, and how it writes and scores programs."""
