"""The plain baseline and the clocks that the speed benchmarks use."""
