"""The data, learners and scoring of the rattle recipe."""
