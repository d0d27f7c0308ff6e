"""Benchmarks of time and memory. Each module is a command."""
