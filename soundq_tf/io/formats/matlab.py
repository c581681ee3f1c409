"""MATLAB files up to version 7: signals beside a sample rate or a time axis, loose or in a struct."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.formats.stored import (
    StoredChannel,
    StoredFile,
    array_blocks,
    check_fits_in_memory,
    doubted_by_name,
    doubted_by_shape,
    gain_in_pascals,
    other_quantity,
)
from soundq_tf.io.formats.uff import even_step, rate_of_step
from soundq_tf.io.names import listed

_MIN_SAMPLES = 64
_RATE = re.compile(r"(fs|sr|fsamp|rate|sampl(e|ing)_?(rate|freq(uency)?))(_?hz)?")
_STEP = re.compile(r"(dt|increment)(_s)?")
_TIME = re.compile(r"(t|time)(_s)?")
_UNIT = re.compile(r"units?")


def open_matlab(path: Path) -> StoredFile:
    """Describe the signals of a .mat file. They count as pascals only if a name or a ``unit`` says so."""
    variables = dict(_flattened(_load(path)))
    rate_hz = _sample_rate_hz(path, variables)
    unit = next((value for value in _named(variables, _UNIT) if isinstance(value, str)), "")
    channels, signals = [], []
    for name, value in variables.items():
        if not _is_signal(value) or _TIME.fullmatch(_leaf(name)):
            continue
        rows = np.atleast_2d(value.T if value.shape[0] > value.shape[-1] else value)
        if rows.dtype.kind == "i":
            rows = rows / -float(np.iinfo(rows.dtype).min)
        in_pascals = _leaf(name).endswith("_pa")
        for row in rows:
            signals.append(row)
            channel = StoredChannel(str(len(signals)), rate_hz, len(row), name)
            channel = channel if in_pascals else doubted_by_name(channel)  # `unit` is not for the tacho
            own_unit = "Pa" if in_pascals else unit
            if value.dtype.kind == "f":
                channel = replace(channel, gain_pa=gain_in_pascals(own_unit))
            channels.append(replace(channel, not_sound=channel.not_sound or other_quantity(own_unit)))
    if not channels:
        raise InputError(f"{path}: holds no signal. Its variables are: {listed(variables)}.")
    channels = doubted_by_shape(channels, signals)
    return StoredFile(
        channels,
        lambda indices, samples: array_blocks([signals[index] for index in indices], samples),
        needs_choice=len({c.name for c in channels if not c.not_sound and c.gain_pa is None}) > 1,
    )


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    check_fits_in_memory(path)
    try:
        return loadmat(path, simplify_cells=True, appendmat=False)
    except Exception as error:  # SciPy lets through whatever a damaged file provokes
        raise InputError(
            f"{path}: cannot be read as a MATLAB file. It is damaged, truncated or of version 7.3; "
            "save it again with save(..., '-v7')."
        ) from error


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _leaf(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _named(variables: dict[str, Any], pattern: re.Pattern[str]) -> list[Any]:
    return [value for name, value in variables.items() if pattern.fullmatch(_leaf(name))]


def _is_signal(value: Any) -> bool:
    is_real_array = isinstance(value, np.ndarray) and value.dtype.kind in "fi" and value.ndim in (1, 2)
    return is_real_array and max(value.shape) >= _MIN_SAMPLES


def _sample_rate_hz(path: Path, variables: dict[str, Any]) -> int:
    def positive(pattern: re.Pattern[str]) -> list[float]:
        return [x for x in _named(variables, pattern) if isinstance(x, int | float) and 0 < x < np.inf]

    steps_s = [1 / rate_hz for rate_hz in positive(_RATE)] or positive(_STEP)
    steps_s = steps_s or [even_step(x) for x in _named(variables, _TIME) if _is_signal(x) and x.ndim == 1]
    rates_hz = {rate_of_step(step_s) for step_s in steps_s} - {0}
    if len(rates_hz) != 1:
        raise InputError(
            f"{path}: holds {'several sample rates' if rates_hz else 'no sample rate'}. Save one, in hertz, "
            f"in a variable named fs. Its variables are: {listed(variables)}."
        )
    return rates_hz.pop()
