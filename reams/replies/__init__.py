"""Reads a model's reply: its thoughts, its code and its final answer."""
