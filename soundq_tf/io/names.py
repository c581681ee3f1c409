"""Comparing, ordering and listing the names that people give to files, sounds and columns."""

import re
import unicodedata
from collections.abc import Iterable

_MAX_LISTED = 40


def folded(name: str) -> str:
    """Reduce a name to what identifies it: no letter case, stray spaces or difference in Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sort key that puts T2 before T10."""
    parts = re.split(r"0*([0-9]+)", folded(name))
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)], name


def listed(names: Iterable[str]) -> str:
    """Join names for a message, and count those that would not fit on a screen."""
    names = list(names)
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more
