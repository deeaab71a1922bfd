"""Measuring a running program from outside, and stopping it at a limit."""
