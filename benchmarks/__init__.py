"""Side-by-side measurements: the `mixopt-bench` command."""
