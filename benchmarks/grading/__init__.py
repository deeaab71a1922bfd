"""The judge on published benchmarks and under a fuzzer. requirements.txt has what these need."""
