"""Training and judging the interior models."""
