"""The benchmarks of `./run bench`. docs/benchmarks.md describes the method."""
