"""Functional Keras models and classical baselines."""
