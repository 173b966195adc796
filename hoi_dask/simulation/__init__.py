"""Generated input, for demos, tests and benchmarks."""
