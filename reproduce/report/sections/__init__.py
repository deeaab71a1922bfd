"""The main text, a module for each section."""
