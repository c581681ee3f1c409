"""What a jury said, once the layout of its sheet no longer matters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.matching import without_suffix
from soundq_tf.io.names import folded

MAX_RATERS = 2000
MAX_SOUNDS = 5000
MAX_PAIRED_SOUNDS = 300


@dataclass(frozen=True)
class Names:
    """Distinct names in order of appearance, and for each response the index of its name."""

    names: list[str]
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Ratings:
    """One score for each response. A rater may skip a sound, or score it again."""

    raters: Names
    sounds: Names
    scores: np.ndarray


@dataclass(frozen=True)
class Means:
    """One score for each sound, with its spread over the raters or NaN."""

    sounds: list[str]
    scores: np.ndarray
    standard_deviation: np.ndarray
    standard_error: np.ndarray
    raters: np.ndarray


@dataclass(frozen=True)
class Comparisons:
    """Choices between two sounds, given as indices. ``first_won`` is 1, 0, or 0.5 for a tie."""

    raters: Names
    sounds: list[str]
    first: np.ndarray
    second: np.ndarray
    first_won: np.ndarray


@dataclass(frozen=True)
class Sheet:
    """The responses, a phrase that says how they were laid out, and notes on what was left out."""

    responses: Ratings | Means | Comparisons
    layout: str
    notes: Sequence[str] = ()


def name_raters(source: str, labels: Sequence[str]) -> Names:
    """Number the raters. "R1" and "r1" are one."""
    return _numbered(labels, _folded(source, labels, "raters", MAX_RATERS))


def name_sounds(source: str, labels: Sequence[str], limit: int = MAX_SOUNDS) -> Names:
    """Number the sounds. "T1", "t1" and "T1.wav" are one, unless there is a "T1.flac" as well."""
    keys = _folded(source, labels, "sounds", limit)
    files = defaultdict(set)
    for key in keys.values():
        if without_suffix(key) != key:
            files[without_suffix(key)].add(key)
    keys = {label: min(files[key]) if len(files[key]) == 1 else key for label, key in keys.items()}
    return _numbered(labels, keys)


def _folded(source: str, labels: Sequence[str], what: str, limit: int) -> dict[str, str]:
    """Give what identifies each distinct label, in order of appearance."""
    distinct = dict.fromkeys(labels)
    if len(distinct) > limit:
        raise InputError(f"{source}: {len(distinct)} {what} is above the limit of {limit}. Split the sheet.")
    return {label: folded(label) for label in distinct}


def _numbered(labels: Sequence[str], keys: dict[str, str]) -> Names:
    spellings: dict[str, str] = {}
    for label, key in keys.items():
        spellings.setdefault(key, label)
    numbers = {key: number for number, key in enumerate(spellings)}
    number_of = {label: numbers[key] for label, key in keys.items()}
    return Names(list(spellings.values()), np.fromiter(map(number_of.__getitem__, labels), int, len(labels)))
