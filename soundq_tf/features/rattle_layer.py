"""A rattle model with its front end and its bounds as one Keras layer, so that an export takes sound."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import KerasTensor as Tensor
from keras import ops

from soundq_tf import acoustics
from soundq_tf.acoustics._filter_bank import BAND_COUNT
from soundq_tf.features import rattle_bands as bands
from soundq_tf.features import zwicker
from soundq_tf.features.frames import either, grouped
from soundq_tf.features.graph_array import unwrapped, wrapped
from soundq_tf.features.loudness import LoudnessFromBands
from soundq_tf.features.rattle import describe_bands
from soundq_tf.features.rattle_bounds import Evidence, seat_bounds, seat_loudness
from soundq_tf.features.rattle_subtraction import Background, Bounds, Fit, knocks_sone, subtracted
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.features.spectra import at_least, blocks
from soundq_tf.features.third_octaves import convolve, smoothed_powers

_RINGING_CYCLES = 6  # of the cut-off, after which the high-pass has died away by 120 dB
_SHAPES = dict.fromkeys(("n10_sone", "low", "high", "measured_sone"), ()) | {"loudness_sone": (None,)}
_CLIP = tf.TensorSpec([None])

Named = Mapping[str, Tensor]


@keras.saving.register_keras_serializable("soundq_tf")
class SeatLoudness(keras.layers.Layer):
    """Rate ``pressure_pa``, (batch, samples) at 48 kHz, given a ``background_pa`` of as many rows, or one.

    ``model`` takes the features of ``features.rattle``, and ``margin`` times its spread is its half-width.
    An N10 under ``least_share`` of the measured one has no lower bound.

    Gives ``n10_sone``, ``low``, ``high`` and ``measured_sone``, each (batch,), and the seat's own
    ``loudness_sone`` every 2 ms, (batch, frames).
    """

    def __init__(
        self,
        model: keras.Model,
        high_pass_hz: float,
        field: str,
        margin: float,
        least_share: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs)
        self.model, self.high_pass_hz, self.field = model, high_pass_hz, field
        self.margin, self.least_share, self.built = margin, least_share, True

    def call(self, pressure_pa: Tensor, background_pa: Tensor | None = None) -> dict[str, Tensor]:
        @tf.autograph.experimental.do_not_convert
        def one_clip(clips: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
            measured = self.measuring()(*clips)
            return self.bound(self.model(measured["features"]), measured)

        rows = tf.zeros((ops.shape(pressure_pa)[0], 1))
        clips = pressure_pa, rows[:, :0] if background_pa is None else rows + background_pa
        shapes = {name: tf.TensorSpec(shape) for name, shape in _SHAPES.items()}
        return tf.map_fn(one_clip, clips, fn_output_signature=shapes, parallel_iterations=1)

    def measuring(self) -> tf.types.experimental.ConcreteFunction:
        """Give what measures one clip and its background: the model's ``features``, and all for ``bound``."""
        return _measuring(self.high_pass_hz, self.field).get_concrete_function()

    def bound(self, answer: Named, measured: Named) -> dict[str, Tensor]:
        """Give the outputs for one clip, from the model's ``answer``."""
        found = SimpleNamespace(**{name: wrapped(value) for name, value in measured.items()})
        evidence = Evidence(*found.evidence)
        evidence = replace(evidence, all_steady=evidence.all_steady > 0)
        n10_sone, spread = wrapped(answer["n10_sone"][0]), wrapped(answer["spread"][0])
        drowned = n10_sone < self.least_share * evidence.measured_sone
        half_width = either(drowned, np.inf, self.margin * spread)
        bounds = seat_bounds(
            n10_sone, half_width, drowned, evidence, Bounds(*found.bounds), found.settled, found.knocks_sone
        )
        outputs = (
            bounds.n10_sone,
            np.where(found.heard, bounds.low, 0.0),
            np.where(found.heard, bounds.high, np.inf),
            evidence.measured_sone,
            seat_loudness(bounds.n10_sone, found.seat_sone, found.with_noise_sone),
        )
        return dict(zip(_SHAPES, unwrapped(outputs), strict=True))

    def compute_output_spec(
        self, pressure_pa: Tensor, background_pa: Tensor | None = None
    ) -> dict[str, Tensor]:
        return {name: Tensor((None, *shape)) for name, shape in _SHAPES.items()}

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("high_pass_hz", "field", "margin", "least_share")}
        return super().get_config() | own | {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SeatLoudness":
        return cls(keras.saving.deserialize_keras_object(config.pop("model")), **config)


@keras.saving.register_keras_serializable("soundq_tf")
class SeatModel(keras.Model):
    """The model of one ``SeatLoudness``. Keras's optional inputs would not take the pressure alone."""

    def __init__(self, layer: SeatLoudness, name: str = "rattle") -> None:
        pressure_pa = keras.Input((None,), name="pressure_pa")
        super().__init__(pressure_pa, layer(pressure_pa), name=name)

    def call(self, inputs: Tensor | Named, background_pa: Tensor | None = None) -> dict[str, Tensor]:
        if isinstance(inputs, Mapping):
            inputs, background_pa = inputs["pressure_pa"], inputs.get("background_pa")
        return self.layers[-1](inputs, background_pa)

    def get_config(self) -> dict[str, Any]:
        return {"layer": keras.saving.serialize_keras_object(self.layers[-1]), "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SeatModel":
        return cls(keras.saving.deserialize_keras_object(config["layer"]), config["name"])


@cache
def _measuring(high_pass_hz: float, field: str) -> tf.types.experimental.PolymorphicFunction:
    front_end = _traced(partial(_front_end, high_pass_hz), _CLIP)

    def powers_of(pressure_pa: Tensor) -> _Powers:
        steps, unevenness = map(wrapped, front_end(pressure_pa))
        short = np.mean(steps, axis=1) + bands.FLOOR_PA2
        long, (measured_sone,) = bands.frame_means(short, bands.SHORT_PER_LONG), _loudness(steps[None], field)
        return _Powers(short, long, measured_sone, unevenness, field, steps)

    def measure(pressure_pa: Tensor, background_pa: Tensor) -> dict[str, Tensor]:
        powers, background = powers_of(pressure_pa), Background.of(powers_of(background_pa))
        (features, own_sone), fit = describe_bands(powers), Fit.of(powers, background)
        evidence = Evidence.of(powers, features, SAMPLE_RATE_HZ).completed(powers)
        settled = fit.usable & (given := _is_sound(background_pa))
        # With no background to subtract, one frame is enough. A branch would double the time of an export.
        frames = np.where(settled, powers.steps.shape[0], 1)
        bounds, settled_sone = subtracted(replace(powers, steps=powers.steps[:frames]), background, fit)
        values = np.where(settled, own_sone.shape[0], 0)
        found = {
            "features": features[None],
            "evidence": np.stack([1.0 * value for name, value in vars(evidence).items() if name != "fault"]),
            "bounds": np.stack(list(vars(bounds).values())),
            "seat_sone": np.concatenate([settled_sone[:values], own_sone[values:]]),
            "with_noise_sone": powers.measured_sone,
            "knocks_sone": np.where(given, knocks_sone(background, fit), 0.0),
            "settled": settled,
            "heard": _is_sound(pressure_pa),
        }
        return {name: unwrapped(value) for name, value in found.items()}

    return _traced(measure, _CLIP, _CLIP)


def _is_sound(pressure_pa: Tensor) -> bool:
    """Tell whether a clip lasts 1 s and is not constant."""
    whole_pa = at_least(pressure_pa[None], SAMPLE_RATE_HZ)
    return wrapped((tf.size(pressure_pa) >= SAMPLE_RATE_HZ) & (ops.max(whole_pa) > ops.min(whole_pa)))


@dataclass(frozen=True, eq=False)
class _Powers(bands.BandPowers):
    """``BandPowers`` in a graph, from what ``ThirdOctaves`` and ``LoudnessFromBands`` compute."""

    steps: Any  # (short frames, steps, 28)

    def loudness(self, *gains: np.ndarray) -> list[np.ndarray]:
        return _loudness(self.steps * np.stack(gains)[:, : self.steps.shape[0], None], self.field)

    def steady_sone(self, power_pa2: np.ndarray) -> float:
        core = zwicker.core_loudness(unwrapped(power_pa2[None, :, None] + bands.FLOOR_PA2), self.field)
        return wrapped(ops.sum(zwicker.band_loudness(core)))


def _front_end(high_pass_hz: float, pressure_pa: Tensor) -> tuple[Tensor, Tensor]:
    """Give a clip's high-passed band powers and the unevenness of its spectrum."""
    whole_pa = at_least(pressure_pa[None], SAMPLE_RATE_HZ)
    impulse = np.eye(1, round(_RINGING_CYCLES * SAMPLE_RATE_HZ / high_pass_hz) | 1)[0]
    kernel = acoustics.high_pass(impulse, SAMPLE_RATE_HZ, high_pass_hz)[::-1]
    delayed_pa = ops.pad(whole_pa, ((0, 0), (len(kernel) // 2, 0)))  # ``convolve`` centres its kernel
    filtered_pa = convolve(delayed_pa, kernel, phases=32)[:, : ops.shape(whole_pa)[1]]

    size = round(bands.SPECTRUM_S * SAMPLE_RATE_HZ)
    real, imaginary = ops.rfft(blocks(filtered_pa, size)[0] * (np.hanning(size) / size).astype("float32"))
    unevenness = np.mean(bands.spectral_unevenness(wrapped(real * real + imaginary * imaginary)), axis=0)
    steps = grouped(wrapped(smoothed_powers(filtered_pa)[0]), bands.STEPS_PER_SHORT)
    return unwrapped((steps, unevenness))


def _loudness(power_pa2: np.ndarray, field: str) -> list[np.ndarray]:
    """Turn (shares, short frames, steps, 28) into the loudness of each share."""
    shares = power_pa2.shape[0]
    sone = _traced_loudness(field)(unwrapped(np.reshape(power_pa2, (shares, -1, BAND_COUNT))))
    return list(map(wrapped, tf.unstack(sone, shares)))


@cache
def _traced_loudness(field: str) -> Callable[[Tensor], Tensor]:
    return _traced(LoudnessFromBands(field).call, tf.TensorSpec([None, None, BAND_COUNT]))


def _traced(
    function: Callable[..., Any], *inputs: tf.TensorSpec
) -> tf.types.experimental.PolymorphicFunction:
    """Trace, optimise and convert a function once, however many graphs call it. Each takes seconds."""
    return tf.function(function, inputs, autograph=False, experimental_attributes={"_noinline": True})
