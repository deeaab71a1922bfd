"""Rivals and controls for REAMS, one to a file."""
