"""The ``Descriptors`` layer: what a jury responds to in a sound, in real units."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf.acoustics import REFERENCE_PA, THIRD_OCTAVES_HZ
from soundq_tf.acoustics._filter_bank import BAND_COUNT
from soundq_tf.acoustics._filters import weighting_gain
from soundq_tf.acoustics._loudness import _INAUDIBLE_SONE, _SHARPNESS_WEIGHTS
from soundq_tf.acoustics._zwicker import BARK, field_gain
from soundq_tf.errors import InputError
from soundq_tf.features import modulation, tonality, zwicker
from soundq_tf.features.a_weighting import a_weighted_level
from soundq_tf.features.modulation import ENVELOPE_RATE_HZ
from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.features.third_octaves import (
    STEP_SAMPLES,
    BandGroup,
    at_lower_rates,
    at_rate,
    envelope_power,
    smoothed,
)

_BANK = (
    BandGroup(range(8), 750, 125, 11),
    BandGroup(range(8, 14), 3000, 500, 11),
    BandGroup(range(14, 22), 12_000, 1000, 11),
    BandGroup(range(22, 28), 48_000, 2000, 10),
)
_COMPACT_BANK = (
    BandGroup(range(8), 750, 125, 8),
    BandGroup(range(8, 14), 3000, 250, 8),
    BandGroup(range(14, 22), 12_000, 500, 8),
    BandGroup(range(22, 28), 48_000, 1000, 7),
)
_LEAD_IN_MS = 64  # and as much after the end, for the filters to settle
_SEAM_STEPS = 8  # of an envelope. There the mirrored ends of a strong tone splash into empty channels
_LOUDNESS_STEP_MS = 4
_RISE_MS = 20
_FAINT_SONE = 0.3  # is added to both ends of the range, which silence would otherwise make endless
_LEAST_SHARE = 1e-4  # of the power: a weaker band is masked
_BOOM_BANDS = 2  # critical bands, which end at 180 Hz


@keras.saving.register_keras_serializable("soundq_tf", "HearingDescriptors")
class Descriptors(keras.layers.Layer):
    """Describe each clip of pascals at 48 kHz, (batch, samples), by ``names``, (batch, len(names)).

    ``names`` are keys of ``scales.DESCRIPTORS``, by default all. An export computes no others. ``field`` is
    ``free`` or ``diffuse``. ``compact`` gives up a little accuracy for speed. ``spectrum`` adds the columns
    ``scales.SPECTRUM``: each third octave's share of the A-weighted power, in dB from -40 to 0.

    A clip under 1 s, such as a door slam, is heard in the middle of 1 s of silence. A longer one is heard as
    if cut from a sound that goes on.

    >>> layer = Descriptors()
    >>> pandas.DataFrame(layer(pressure_pa), columns=layer.names)
    """

    def __init__(
        self,
        field: str = "free",
        compact: bool = False,
        names: Sequence[str] = tuple(DESCRIPTORS),
        spectrum: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)
        field_gain(field)
        if not names or not set(names) <= set(DESCRIPTORS):
            raise InputError(f"`names` must be some of {', '.join(DESCRIPTORS)}, not {names!r}.")
        self.field, self.compact, self.names, self.spectrum = field, compact, tuple(names), spectrum

    def call(self, pressure_pa: Tensor) -> Tensor:
        return _graph(self.field, self.compact, self.names, self.spectrum)(pressure_pa)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], len(self.names) + self.spectrum * len(SPECTRUM))

    def get_config(self) -> dict[str, Any]:
        own = ("field", "compact", "names", "spectrum")
        return super().get_config() | {name: getattr(self, name) for name in own}


@functools.cache
def _graph(field: str, compact: bool, names: tuple[str, ...], spectrum: bool) -> Callable[[Tensor], Tensor]:
    """Trace once. The graph has thousands of operations, and an export would trace them six times."""

    def descriptors(pressure_pa: Tensor) -> Tensor:
        return _describe(pressure_pa, field, compact, names, spectrum)

    return tf.function(descriptors, input_signature=[tf.TensorSpec((None, None))], autograph=False)


def _describe(pressure_pa: Tensor, field: str, compact: bool, names: Sequence[str], spectrum: bool) -> Tensor:
    missing = ops.maximum(SAMPLE_RATE_HZ - ops.shape(pressure_pa)[1], 0)
    pressure_pa = ops.pad(pressure_pa, ((0, 0), (missing // 2, missing - missing // 2)))
    milliseconds = ops.shape(pressure_pa)[1] // STEP_SAMPLES
    signals = at_lower_rates(_continued(pressure_pa))

    lead_in, steps = (ms * ENVELOPE_RATE_HZ // 1000 for ms in (_LEAD_IN_MS, _LEAD_IN_MS + milliseconds))
    bank = _COMPACT_BANK if compact else _BANK
    groups = [envelope_power(signals[group.rate_hz], group, ENVELOPE_RATE_HZ) for group in bank]
    power_pa2 = ops.concatenate([power[:, :steps] for power in groups], axis=-1)
    envelopes = modulation.channel_envelopes(signals, power_pa2)[:, lead_in + _SEAM_STEPS : -_SEAM_STEPS]
    envelopes = ops.pad(envelopes, ((0, 0), (_SEAM_STEPS, _SEAM_STEPS), (0, 0)), "reflect")
    roughness_asper = modulation.roughness(envelopes)
    tones = tonality.tonality(signals, _LEAD_IN_MS, milliseconds)
    values = {
        "laeq_db": a_weighted_level(signals, _LEAD_IN_MS, milliseconds),
        **_from_band_powers(power_pa2, field),
        "roughness_asper": _exceeded(roughness_asper, 10)[0],
        "mean_roughness_asper": ops.mean(roughness_asper, axis=1),
        "fluctuation_vacil": _exceeded(modulation.fluctuation(envelopes), 10)[0],
        "tonality_tu": _exceeded(tones.tonality_tu, 10)[0],
        "mean_tonality_tu": ops.mean(tones.tonality_tu, axis=1),
        "whine_db": _exceeded(tones.whine_db, 25)[0],
    }
    described = ops.stack([values[name] for name in names], axis=-1)
    return ops.concatenate([described, _shares_db(power_pa2[:, lead_in:])], axis=1) if spectrum else described


def _shares_db(power_pa2: Tensor) -> Tensor:
    """Turn (batch, steps, bands) into each band's share of the A-weighted power."""
    gains = (weighting_gain("A", THIRD_OCTAVES_HZ) / REFERENCE_PA**2).astype("float32")
    power = ops.relu(ops.mean(power_pa2, axis=1)) * gains
    return 10 * ops.log10(power / (ops.sum(power, axis=1, keepdims=True) + _LEAST_SHARE) + _LEAST_SHARE)


def _continued(pressure_pa: Tensor) -> Tensor:
    """Mirror both ends through their last sample, so that neither a step nor a kink makes a click there."""
    before = ops.flip(pressure_pa[:, 1 : _LEAD_IN_MS * STEP_SAMPLES + 1], axis=1)
    after = ops.flip(pressure_pa[:, -_LEAD_IN_MS * STEP_SAMPLES - 1 : -1], axis=1)
    return ops.concatenate(
        [2 * pressure_pa[:, :1] - before, pressure_pa, 2 * pressure_pa[:, -1:] - after], axis=1
    )


def _from_band_powers(power_pa2: Tensor, field: str) -> dict[str, Tensor]:
    """Give what comes from ISO 532-1, which runs here in longer steps than in ``Loudness``."""
    rate_hz, lead_in = 1000 // _LOUDNESS_STEP_MS, _LEAD_IN_MS // _LOUDNESS_STEP_MS
    power_pa2 = at_rate(power_pa2, ENVELOPE_RATE_HZ, rate_hz)
    power_pa2 = ops.transpose(smoothed(power_pa2, range(BAND_COUNT), rate_hz), (0, 2, 1))
    core = zwicker.decay(zwicker.core_loudness(power_pa2, field), 1 / rate_hz)
    sums = zwicker.mix_bands(_band_weights(), zwicker.band_loudness(core[:, :, lead_in:]))
    instant, moment, boom = ops.unstack(sums, axis=1)
    lag = _RISE_MS // _LOUDNESS_STEP_MS
    start = ops.mean(
        instant[:, :lag], axis=1, keepdims=True
    )  # the low-passes start settled, not from silence
    sone = ops.relu(start + zwicker.weight_in_time(instant - start, 1 / rate_hz))

    n1, n5, n10, n50, n90 = _exceeded(sone, 1, 5, 10, 50, 90)
    mean = ops.mean(sone, axis=1)
    whole = ops.sum(instant, axis=1) + _INAUDIBLE_SONE
    return {
        "loudness_sone": n10,
        "peak_loudness_sone": n1,
        "mean_loudness_sone": mean,
        "median_loudness_sone": n50,
        "loudness_range": ops.log((n5 + _FAINT_SONE) / (n90 + _FAINT_SONE)) / float(np.log(2)),
        "loudness_variation": _rms(sone - mean[:, None]) / (mean + 0.01),
        "impulsiveness": _rms(ops.relu(sone[:, lag:] - sone[:, :-lag])) / (mean + 0.01),
        "sharpness_acum": _exceeded(moment / (instant + _INAUDIBLE_SONE), 10)[0],
        "mean_sharpness_acum": ops.sum(moment, axis=1) / whole,
        "boom": ops.sum(boom, axis=1) / whole,
    }


def _exceeded(values: Tensor, *percents: float) -> list[Tensor]:
    """Give the values that (batch, frames) exceeds for these shares of the time, between the nearest two."""
    frames = ops.shape(values)[1]
    rank = ops.cast(frames - 1, "float32") * (np.array(percents, "float32") / 100)
    above = ops.cast(rank, "int32")
    below = ops.minimum(above + 1, frames - 1)
    falling = ops.top_k(values, ops.max(below) + 1)[0]
    higher, lower = ops.take(falling, above, axis=1), ops.take(falling, below, axis=1)
    return ops.unstack(higher + (rank - ops.cast(above, "float32")) * (lower - higher), len(percents), axis=1)


def _rms(values: Tensor) -> Tensor:
    return ops.sqrt(ops.mean(ops.square(values), axis=1) + 1e-12)


def _band_weights() -> np.ndarray:
    """Give (3, 21): what each band adds to loudness, to DIN 45692's moment of it, and to boom."""
    band = np.searchsorted(zwicker.BAND_EDGES_BARK, BARK) - 1
    moment = 0.11 * np.bincount(band, _SHARPNESS_WEIGHTS["din"]) / np.bincount(band)
    return np.array([np.ones(len(moment)), moment, np.arange(len(moment)) < _BOOM_BANDS])
