"""Benchmarks. Run one from the `tests` folder: `python -m benchmarks.speed FILES`."""
