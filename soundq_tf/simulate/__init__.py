"""Simulated cabins, seats and jurors for the built-in examples."""
