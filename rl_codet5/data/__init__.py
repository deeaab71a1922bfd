"""The problems that a policy is trained on, and the sets that only this experiment scores."""
