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
    return _numbered(source, labels, {label: folded(label) for label in set(labels)}, "raters", MAX_RATERS)


def name_sounds(source: str, labels: Sequence[str], limit: int = MAX_SOUNDS) -> Names:
    """Number the sounds. "T1", "t1" and "T1.wav" are one, unless there is a "T1.flac" as well."""
    keys = {label: folded(label) for label in set(labels)}
    files = defaultdict(set)
    for key in keys.values():
        if without_suffix(key) != key:
            files[without_suffix(key)].add(key)
    keys = {label: min(files[key]) if len(files[key]) == 1 else key for label, key in keys.items()}
    return _numbered(source, labels, keys, "sounds", limit)


def _numbered(source: str, labels: Sequence[str], keys: dict[str, str], what: str, limit: int) -> Names:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        spellings.setdefault(keys[label], label)
    if len(spellings) > limit:
        raise InputError(f"{source}: {len(spellings)} {what} is above the limit of {limit}. Split the sheet.")
    numbers = {key: number for number, key in enumerate(spellings)}
    return Names(list(spellings.values()), np.array([numbers[keys[label]] for label in labels], dtype=int))
