"""Listening tests: cutting the sounds, writing the jurors' page, and reading the files that it saves."""
