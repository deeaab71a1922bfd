"""Each benchmark runs as `python -m benchmarks.NAME`."""
