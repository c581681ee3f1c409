"""Statistics of (frames, bands) over time, of NumPy's arrays and of a ``GraphArray`` alike."""

from collections.abc import Sequence
from functools import singledispatch
from typing import cast

import numpy as np


def either(condition: bool, chosen: float, otherwise: float) -> float:
    """Choose between two numbers as a graph can, with no ``if``."""
    return cast(float, np.where(condition, chosen, otherwise))


def grouped(values: np.ndarray, size: int) -> np.ndarray:
    """Give (groups, size, bands). An incomplete last group is dropped."""
    return np.reshape(values[: values.shape[0] // size * size], (-1, size, values.shape[1]))


@singledispatch
def sliding(values: np.ndarray, frames: int, combine: np.ufunc) -> np.ndarray:
    """Give the sum, minimum or maximum of every run of so many frames, by doubling their span."""
    if frames == 1:
        return values
    halves = sliding(values, frames // 2, combine)
    whole = combine(halves[: -(frames // 2)], halves[frames // 2 :])
    return combine(whole[:-1], values[frames - 1 :]) if frames % 2 else whole


def smoothed(values: np.ndarray, frames: int) -> np.ndarray:
    """Give the running mean over an odd number of frames."""
    padded = np.concatenate([values[:1]] * (frames // 2) + [values] + [values[-1:]] * (frames // 2))
    return sliding(padded, frames, np.add) / frames


def opened(values: np.ndarray, frames: int) -> np.ndarray:
    """Follow whatever holds its level for so many frames, through a step too, and ignore anything briefer."""
    held = sliding(values, frames, np.minimum)
    return sliding(np.pad(held, ((frames - 1, frames - 1), (0, 0))), frames, np.maximum)


def quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Give ``numpy.quantile`` along the first axis, by one sort, which is faster for several."""
    ordered, position = np.sort(values, axis=0), np.multiply(shares, values.shape[0] - 1)
    lower, upper = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    return lower + ((upper - lower).T * (position - np.floor(position))).T


def exceeded(values: np.ndarray, percents: Sequence[int]) -> np.ndarray:
    """Give what (frames,) exceeds for these shares of the time, by the rule of ISO 532-1: 10 gives N10."""
    ordered, ranks = np.sort(values, axis=0), (100 - np.array(percents)) * values.shape[0] // 100
    return (ordered[ranks - 1] + ordered[ranks]) / 2
