"""Benchmarks, run from a clone as `python -m benchmarks.speed.NAME` or `python -m benchmarks.papers.NAME`."""
