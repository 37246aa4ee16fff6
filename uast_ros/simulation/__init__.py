"""A rendered park and a drone that flies over it, with exact truth, for the demo and benchmarks."""
