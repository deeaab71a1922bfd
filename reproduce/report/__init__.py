"""Writes a run's report. It loads no model, and the same records give the same bytes."""
