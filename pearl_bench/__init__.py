"""Benchmark suites: domains × methods × seeds, measured the same way wherever they run."""
