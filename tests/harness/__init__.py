"""What the end-to-end tests and the benchmarks share. Everything here stays on 127.0.0.1."""
