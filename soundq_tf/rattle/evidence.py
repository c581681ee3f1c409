"""What one microphone's recording shows by measurement alone, whichever model then rates it."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from soundq_tf import acoustics
from soundq_tf.acoustics._stream import Framer
from soundq_tf.evaluation.familiarity import COARSE_FRAME_S, coarse_spectra
from soundq_tf.features.rattle import describe_bands
from soundq_tf.features.rattle_bands import BandMeter, BandPowers
from soundq_tf.features.rattle_bounds import Evidence
from soundq_tf.features.rattle_subtraction import Background, Bounds, Fit, knocks_sone, subtracted
from soundq_tf.io.faults import find_faults
from soundq_tf.io.recordings import AnyRecording


@dataclass(frozen=True)
class Subtraction(Bounds):
    """``doubt`` says how the background does not fit. Unless ``usable``, the bounds are NaN."""

    doubt: str = ""
    knocks_sone: float = 0.0

    @property
    def usable(self) -> bool:
        """Whether the bounds hold."""
        return not np.isnan(self.high)


@dataclass(frozen=True, eq=False)
class Observation:
    """All that is measured of one channel. ``subtraction`` is None if it came with no background.

    ``features`` are for the model, and ``spectrum`` is to compare the sound with those that it learnt from.
    """

    features: np.ndarray
    spectrum: np.ndarray
    evidence: Evidence
    subtraction: Subtraction | None


@dataclass(frozen=True, eq=False)
class Channel:
    """An observation with its course over time. ``subtracted_sone`` is less the hall, every 2 ms."""

    observed: Observation
    powers: BandPowers
    subtracted_sone: np.ndarray


class ChannelMeter:
    """Takes one high-passed channel in blocks. Training and prediction both measure with it."""

    def __init__(self, sample_rate_hz: float, field: str) -> None:
        self._rate_hz, self.bands = sample_rate_hz, BandMeter(sample_rate_hz, field)
        self._frames = Framer(*[round(COARSE_FRAME_S * sample_rate_hz)] * 2)
        self._spectra: list[np.ndarray] = []
        self._samples: list[int] = []

    def feed(self, filtered_pa: np.ndarray) -> None:
        """Take the next (samples,)."""
        self.bands.feed(filtered_pa)
        if len(span_pa := self._frames.span(filtered_pa, last=False)):
            self._spectra.append(coarse_spectra(span_pa[None].astype(np.float32), round(self._rate_hz))[0])
            self._samples.append(len(span_pa))

    def channel(self, background: Background | None = None, fault: str = "") -> Channel:
        """End the channel."""
        powers, subtraction = self.bands.powers(), None
        features, own_sone = describe_bands(powers)
        values = astuple(Evidence.of(powers, features, self._rate_hz, fault))
        evidence = Evidence(*(np.asarray(value).item() for value in values))
        if background:
            fit = Fit.of(powers, background)
            bounds, knocks = Bounds(), 0.0 if background.fault else float(knocks_sone(background, fit))
            if fit.usable and not background.fault:
                bounds, own_sone = subtracted(powers, background, fit)
            n10_sone, low, high = map(float, astuple(bounds))
            subtraction = Subtraction(n10_sone, low, high, _doubt(fit, background), knocks)
        spectrum = np.average(self._spectra, axis=0, weights=self._samples)
        evidence = replace(evidence, peak_s=round(evidence.peak_s, 3))
        return Channel(Observation(features, spectrum, evidence, subtraction), powers, own_sone)


def channel_faults(recording: AnyRecording) -> list[str]:
    """Say what is wrong with each channel as it was recorded. Empty for one that works."""
    causes = {fault.index: fault.cause for fault in find_faults(recording, continuous=True)}
    return [causes.get(index, "") for index in range(len(recording.channels))]


def observe(
    filtered_pa: np.ndarray,
    sample_rate_hz: float,
    field: str,
    background: Background | None = None,
    fault: str = "",
) -> Observation:
    """Measure one high-passed channel, (samples,)."""
    meter = ChannelMeter(sample_rate_hz, field)
    meter.feed(filtered_pa)
    channel = meter.channel(background, fault)
    return replace(channel.observed, evidence=channel.observed.evidence.completed(channel.powers))


def _doubt(fit: Fit, background: Background) -> str:
    if background.fault:
        return f"in the background, {background.fault}"
    if fit.same_recording:
        return "the background is this same recording, and not the seat at rest"
    if not fit.usable:
        band = fit.shortfalls_db.argmax()
        return (
            f"the background does not fit: at {acoustics.THIRD_OCTAVES_HZ[band]:g} Hz it is "
            f"{-fit.excess_db[band]:.0f} dB louder than the recording"
        )
    if fit.hall_has_risen:
        louder = f"{fit.rise_db:.0f} dB louder"
        return f"the background may not fit: the steady sound has its spectrum, but is {louder}"
    return ""
