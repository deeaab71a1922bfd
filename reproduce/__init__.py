"""Profiles, the pipeline, containers, statistics, the report and the command line."""
