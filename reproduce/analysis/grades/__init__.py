"""A run's records, with the verdicts that stand."""
