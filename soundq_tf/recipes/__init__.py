"""The two recipes. Each only connects library calls, and reads top to bottom."""
