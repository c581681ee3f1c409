"""Tracing a network's graphs takes seconds, so a thread keeps its last ones."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

Traced = TypeVar("Traced")

_of_thread = threading.local()


def reused(key: Hashable, build: Callable[[], Traced]) -> Traced:
    """Give what this thread last built if that was for the same ``key``, and otherwise build anew."""
    if getattr(_of_thread, "key", None) != key:
        _of_thread.built, _of_thread.key = build(), key
    return _of_thread.built
