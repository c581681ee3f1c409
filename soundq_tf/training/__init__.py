"""Folds, tuning, scoring and the run folder."""
