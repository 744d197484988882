"""The benchmarks. `tests/benchmark` runs them."""
