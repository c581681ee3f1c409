"""The 47 overlapping auditory channels of Daniel & Weber (1997), which roughness and fluctuation share.

Channel i spans i/2 ± 0.5 Bark, and also hears the spectral lines on either side through their masking slopes.
The models take each channel back to 48 kHz and rectify it. But a channel is narrow: folding its lines into a
short transform gives exact samples of its analytic signal, whose magnitude is the same envelope. The
transform is just long enough for the lines that carry the channel's power. Eight frames go through at once.

The Bark axis is cut into half-Bark cells, so that channel i owns the cells i - 1 and i.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from soundq_tf.acoustics._compiled import any_less, bit_pattern, if_less, kernel, load, sqrt, store, zeros_for
from soundq_tf.acoustics._lane_fft import LANES, LARGEST_BITS, FftTables, fft_tables, inverse_fft
from soundq_tf.acoustics._stream import RATE_HZ, REFERENCE_PA, spectra
from soundq_tf.acoustics._tables_modulation import BARK, THRESHOLD_IN_QUIET

CHANNELS = 47
CHANNEL_BARK = np.arange(1, CHANNELS + 1) / 2

_CELLS = 49
_NEPERS_PER_DB = np.log(10) / 20
_LOWER_SLOPE = 27 * _NEPERS_PER_DB  # per Bark
# Powers here are multiples of (20 µPa)².
_EDGE_THRESHOLD = 10 ** (np.interp(np.arange(_CELLS + 1) / 2, *THRESHOLD_IN_QUIET) / 10)
_LOWEST_THRESHOLD = _EDGE_THRESHOLD.min()
_FALL_OVER_CELLS = np.exp(-_LOWER_SLOPE * np.arange(_CELLS) / 2)
_NEGLIGIBLE_SHARE = 1e-3  # of a channel's power, at either end, has no say in the transform's length
_SPARE_POINTS = 256  # keep aliases of the envelope away from its modulation band


class Lines(NamedTuple):
    """What is known of each spectral line before any sound arrives."""

    first_bin: int
    gain: np.ndarray  # from the frame's spectrum to an RMS amplitude at the inner ear
    threshold: np.ndarray
    upper_slope_db: np.ndarray  # per Bark, at a level of 0 dB
    to_cell_top_bark: np.ndarray
    fall_to_cell_foot: np.ndarray
    cell_start: np.ndarray  # the first line of each cell, and the end


def spectral_lines(length: int, window_mean: float, ear_gain: np.ndarray, margin_db: float = 0.0) -> Lines:
    """The lines from 20 Hz to 20 kHz of a frame, heard down to ``margin_db`` below the threshold in quiet."""
    first_bin = 20 * length // RATE_HZ
    frequency_hz = np.arange(first_bin, 20_000 * length // RATE_HZ) * RATE_HZ / length
    bark = np.interp(frequency_hz, *BARK)
    above_foot_bark = bark % 0.5
    columns = (
        np.sqrt(2) / (REFERENCE_PA * window_mean) * np.exp(_NEPERS_PER_DB * np.interp(bark, *ear_gain)),
        10 ** ((np.interp(bark, *THRESHOLD_IN_QUIET) - margin_db) / 10),
        24 + 230 / frequency_hz,
        0.5 - above_foot_bark,
        np.exp(-_LOWER_SLOPE * above_foot_bark),
    )
    gain, threshold, slope, to_top, fall = np.array(columns, np.float32)
    cell_start = np.searchsorted(bark, np.arange(_CELLS + 1) / 2)
    return Lines(first_bin, gain, threshold, slope, to_top, fall, cell_start)


@kernel
def _attenuation(nepers: Any) -> Any:
    """exp(-nepers), within 0.01 % up to 3 nepers."""
    x = nepers * -0.125
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    value *= value
    value *= value
    return value * value


@kernel
def _take_in(bins: np.ndarray, lines: Lines, state: np.ndarray, cell_peak: np.ndarray) -> None:
    """Fill ``state`` with each audible line's real part, imaginary part and upper slope in nepers/Bark."""
    for cell in range(_CELLS):
        peak = zeros_for(state)
        for line in range(lines.cell_start[cell], lines.cell_start[cell + 1]):
            for frame in range(LANES):
                value = bins[frame, np.uintp(lines.first_bin + line)] if frame < len(bins) else 0
                state[np.uintp(line), 0, frame], state[np.uintp(line), 1, frame] = value.real, value.imag
        for line in range(lines.cell_start[cell], lines.cell_start[cell + 1]):
            gain = lines.gain[line]
            real, imag = load(state, 3 * line) * gain, load(state, 3 * line + 1) * gain
            power = real * real + imag * imag
            store(state, 3 * line, if_less(lines.threshold[line], power, real, 0))
            store(state, 3 * line + 1, if_less(lines.threshold[line], power, imag, 0))
            peak = if_less(peak, power, if_less(lines.threshold[line], power, power, peak), peak)
            # A float32's bits give its level within 0.13 dB, and so the slope within 0.03 dB/Bark.
            level_db = (bit_pattern(if_less(power, 0.1, 0.1, power)) * 2.0**-23 - 126.957) * 3.0103
            slope_db = lines.upper_slope_db[line] - 0.2 * level_db
            store(state, 3 * line + 2, if_less(slope_db, 0, 0, slope_db) * _NEPERS_PER_DB)
        store(cell_peak, cell, peak)


@kernel
def _move_up(channel: int, lines: Lines, state: np.ndarray, cell_peak: np.ndarray) -> None:
    """Take the lines below ``channel`` down their upper slopes, to its lower edge.

    A line that has just dropped below the channel swaps its slope for its attenuation over one cell.
    """
    for cell in range(channel - 1):
        if not any_less(_LOWEST_THRESHOLD, load(cell_peak, cell)):
            continue
        peak = zeros_for(state)
        for line in range(lines.cell_start[cell], lines.cell_start[cell + 1]):
            factor = load(state, 3 * line + 2)
            if cell == channel - 2:
                store(state, 3 * line + 2, _attenuation(factor * 0.5))
                factor = _attenuation(factor * lines.to_cell_top_bark[line])
            real, imag = load(state, 3 * line) * factor, load(state, 3 * line + 1) * factor
            power = real * real + imag * imag
            store(state, 3 * line, if_less(_LOWEST_THRESHOLD, power, real, 0))
            store(state, 3 * line + 1, if_less(_LOWEST_THRESHOLD, power, imag, 0))
            peak = if_less(peak, power, power, peak)
        store(cell_peak, cell, peak)


@kernel
def _hear(
    channel: int,
    lines: Lines,
    state: np.ndarray,
    cell_peak: np.ndarray,
    heard: np.ndarray,
    cell_power: np.ndarray,
) -> None:
    """Fill ``heard`` with the channel's lines, in those cells that get a ``cell_power`` above 0."""
    for cell in range(_CELLS):
        above = cell > channel
        fall = np.float32(_FALL_OVER_CELLS[cell - channel - 1] if above else 1)
        edge = channel + 1 if above else channel - 1
        threshold = np.float32(_EDGE_THRESHOLD[edge] if above or cell < edge else 0)
        total = zeros_for(state)
        if any_less(threshold / np.float64(fall) ** 2, load(cell_peak, cell)):
            for line in range(lines.cell_start[cell], lines.cell_start[cell + 1]):
                gain = fall * lines.fall_to_cell_foot[np.uintp(line)] if above else fall
                real, imag = load(state, 3 * line) * gain, load(state, 3 * line + 1) * gain
                power = real * real + imag * imag
                store(heard, 2 * line, if_less(threshold, power, real, 0))
                store(heard, 2 * line + 1, if_less(threshold, power, imag, 0))
                total += if_less(threshold, power, power, 0)
        store(cell_power, cell, total)


@kernel
def _carrying_cells(cell_power: np.ndarray) -> tuple[int, int]:
    """The range of cells outside which no frame has more than a negligible share of its power."""
    negligible = zeros_for(cell_power)
    for cell in range(_CELLS):
        negligible += load(cell_power, cell) * _NEGLIGIBLE_SHARE
    start, skipped = 0, load(cell_power, 0)
    while start < _CELLS - 1 and not any_less(negligible, skipped):
        start += 1
        skipped += load(cell_power, start)
    stop, skipped = _CELLS, load(cell_power, _CELLS - 1)
    while stop > start + 1 and not any_less(negligible, skipped):
        stop -= 1
        skipped += load(cell_power, stop - 1)
    return start, stop


@kernel
def _envelope(
    lines: Lines,
    heard: np.ndarray,
    cell_power: np.ndarray,
    rectified_bins: int,
    fft: FftTables,
    work: np.ndarray,
) -> int:
    """Leave the channel's envelope in the real parts of ``work``, and return log2 of its length."""
    start, stop = _carrying_cells(cell_power)
    lowest, highest = lines.first_bin + lines.cell_start[start], lines.first_bin + lines.cell_start[stop]
    # Rectifying a low carrier makes ripple slow enough to count as modulation. That needs the waveform.
    rectify = lowest < rectified_bins
    needed = min(6 * highest, 8192) if rectify else highest - lowest + _SPARE_POINTS
    bits = 9
    while 1 << bits < needed:
        bits += 1
    for index in range(2 << bits):
        store(work, index, zeros_for(work))
    for cell in range(_CELLS):
        if any_less(0, load(cell_power, cell)):
            for line in range(lines.cell_start[cell], lines.cell_start[cell + 1]):
                folded = (lines.first_bin + line) & ((1 << bits) - 1)
                place = 2 * (np.intp(fft.bit_reversed[np.uintp(folded)]) >> (LARGEST_BITS - bits))
                store(work, place, load(work, place) + load(heard, 2 * line))
                store(work, place + 1, load(work, place + 1) + load(heard, 2 * line + 1))
    inverse_fft(work, bits, fft.twiddles)
    for point in range(1 << bits):
        real, imag = load(work, 2 * point), load(work, 2 * point + 1)
        store(work, 2 * point, sqrt(real * real + imag * imag * (0 if rectify else 1)))
    return bits


@kernel
def _average_down(work: np.ndarray, bits: int, out: np.ndarray) -> None:
    """The envelope, averaged to the length of ``out``."""
    run = (1 << bits) // len(out)
    for index in range(len(out)):
        total = zeros_for(work)
        for point in range(index * run, (index + 1) * run):
            total += load(work, 2 * point)
        store(out, index, total)


@kernel
def _lowest_bins(work: np.ndarray, bits: int, fft: FftTables, packed: np.ndarray, out: np.ndarray) -> None:
    """The start of the envelope's spectrum, from a complex transform of half its length."""
    half = 1 << (bits - 1)
    for point in range(half):
        index = 2 * (np.intp(fft.bit_reversed[point]) >> (LARGEST_BITS - bits + 1))
        store(packed, index, load(work, 4 * point))
        store(packed, index + 1, load(work, 4 * point + 2))
    inverse_fft(packed, bits - 1, fft.twiddles)
    for k in range(len(out) // 2):
        mirror = (half - k) % half
        real, imag = load(packed, 2 * k), load(packed, 2 * k + 1)
        mirror_real, mirror_imag = load(packed, 2 * mirror), load(packed, 2 * mirror + 1)
        odd_real, odd_imag = imag + mirror_imag, mirror_real - real
        cos, sin = fft.twiddles[half + k, 0], fft.twiddles[half + k, 1]
        store(out, 2 * k, real + mirror_real + odd_real * cos - odd_imag * sin)
        store(out, 2 * k + 1, imag - mirror_imag + odd_real * sin + odd_imag * cos)


@kernel
def _channels(
    lines: Lines,
    state: np.ndarray,
    cells: np.ndarray,
    rectified_bins: int,
    fft: FftTables,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    cell_peak, cell_power, heard, work = cells[0], cells[1], scratch[0], scratch[1]
    for channel in range(1, CHANNELS + 1):
        _move_up(channel, lines, state, cell_peak)
        _hear(channel, lines, state, cell_peak, heard, cell_power)
        audible = False
        for cell in range(_CELLS):
            audible |= any_less(0, load(cell_power, cell))
        if audible:
            bits = _envelope(lines, heard, cell_power, rectified_bins, fft, work)
            if rectified_bins:
                _lowest_bins(work, bits, fft, heard, out[channel - 1])
            else:
                _average_down(work, bits, out[channel - 1])


def _aligned(*shape: int) -> np.ndarray:
    """An empty float32 array that starts on a cache line, as a complex vector then fills exactly one."""
    size = math.prod(shape)
    buffer = np.empty(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _analyse(frames: np.ndarray, lines: Lines, rows: int, rectified_bins: int) -> np.ndarray:
    state, cells = _aligned(len(lines.gain), 3, LANES), _aligned(2, _CELLS, LANES)
    _take_in(spectra(frames), lines, state, cells[0])
    scratch = _aligned(2, 2 ** (frames.shape[1].bit_length() - 1), 2, LANES)
    out = np.zeros((CHANNELS, rows, LANES), np.float32)
    _channels(lines, state, cells, rectified_bins, fft_tables(), scratch, out)
    return out


def envelopes(frames: np.ndarray, lines: Lines, points: int) -> np.ndarray:
    """Channel envelopes ``(47, points, 8)`` of up to eight windowed frames, each to a scale of its own.

    ``points`` is a power of two, up to 512.
    """
    return _analyse(frames, lines, points, 0)


def modulation_spectra(frames: np.ndarray, lines: Lines, bins: int) -> np.ndarray:
    """The first ``bins``, under 256, of their spectra: ``(47, 2·bins, 8)``, real and imaginary in turn."""
    return _analyse(frames, lines, 2 * bins, rectified_bins=bins)


@kernel
def _products(rows: np.ndarray, out: np.ndarray) -> None:
    length = rows.shape[1]
    for channel in range(CHANNELS):
        own = shared = zeros_for(rows)
        for row in range(length):
            value = load(rows, channel * length + row)
            own += value * value
            shared += value * load(rows, min(channel + 2, CHANNELS - 1) * length + row)
        store(out, channel, own)
        store(out, CHANNELS + channel, shared)


class Modulation(NamedTuple):
    norm: np.ndarray  # (47, 8): the root of each channel's sum of squares
    correlation: np.ndarray  # (45, 8): of each channel with the one 1 Bark above, or 0 if either is silent


def modulation(rows: np.ndarray) -> Modulation:
    """Compare filtered envelopes ``(47, points, 8)`` that have no mean, or their spectra."""
    products = np.empty((2, CHANNELS, LANES), np.float32)
    _products(rows, products)
    norm = np.sqrt(products[0], dtype=float)
    return Modulation(norm, ratio(products[1, :-2], norm[:-2] * norm[2:]))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where the denominator is 0."""
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
