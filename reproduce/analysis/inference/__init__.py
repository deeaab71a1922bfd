"""Rates and differences, with their intervals and tests."""
