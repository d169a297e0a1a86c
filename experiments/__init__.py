"""Benchmarks and experiments. A node never imports them."""
