"""From any model's N10 to its verdict and its reasons. Evaluation and prediction share these rules."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from soundq_tf.features.rattle import QUIET_SONE
from soundq_tf.features.rattle_bounds import MOST_CHANGE_DB, Evidence, interval_end, seat_bounds
from soundq_tf.rattle.evidence import Subtraction

VERDICTS = ("pass", "retest", "fail")
"""From best to worst."""

_FULL_BAND_RATE_HZ = 28_000  # The last band of ISO 532-1 ends at 14 kHz,
LEAST_RATE_HZ = 24_000  # and from this rate on only half of that band is missing.
_BURST = 2.0  # times the N10

_GIVE_BACKGROUND = "give `background`, the same microphones with the seat at rest"


@dataclass(frozen=True)
class Estimate:
    """A model's clean N10, and the half-width of its 90 % interval in the logarithm.

    ``novelty`` says how the input lies outside the training data, if it does.
    """

    n10_sone: float
    half_width: float
    novelty: str = ""

    def end(self, side: int) -> float:
        """Give the lower (-1) or upper (1) end of the interval, in sone."""
        return float(interval_end(self.n10_sone, side * self.half_width))


@dataclass(frozen=True)
class Judgement:
    """A clean N10 with its interval. ``why`` says what is not ``familiar``, and what settles a retest."""

    n10_sone: float
    low: float
    high: float
    verdict: str
    familiar: bool
    why: str


def verdict(low: float, high: float, limit_sone: float | None) -> str:
    """Pass what is surely within the limit and fail what is surely over it. Empty with no limit."""
    if limit_sone is None:
        return ""
    return "pass" if high <= limit_sone else "fail" if low > limit_sone else "retest"


def worst(verdicts: Iterable[str]) -> str:
    """Give a seat's verdict from those of its microphones."""
    return max(filter(None, verdicts), key=VERDICTS.index, default="")


def judge_row(estimate: Estimate, limit_sone: float | None) -> Judgement:
    """Judge a table's row. Nothing in it bounds the N10, so a guess beyond the training rows never passes."""
    low, high = estimate.end(-1), estimate.end(1)
    found = verdict(low, high, limit_sone)
    found = "retest" if estimate.novelty and found == "pass" else found
    return Judgement(estimate.n10_sone, low, high, found, not estimate.novelty, estimate.novelty)


def judge_sound(
    estimate: Estimate, evidence: Evidence, subtraction: Subtraction | None, limit_sone: float | None
) -> Judgement:
    """Judge one microphone's recording. ``subtraction`` is None if no background was measured."""
    if evidence.fault:
        why = f"{evidence.fault}; check it, and measure again"
        return Judgement(estimate.n10_sone, 0.0, math.inf, verdict(0, math.inf, limit_sone), False, why)

    settled, novel = subtraction is not None and subtraction.usable, bool(estimate.novelty)
    hall = subtraction or Subtraction()
    bounds = seat_bounds(
        estimate.n10_sone, estimate.half_width, novel, evidence, hall, settled, hall.knocks_sone
    )
    n10_sone, low, high = float(bounds.n10_sone), float(bounds.low), float(bounds.high)
    doubts = [subtraction.doubt if subtraction else ""]
    if not settled:
        doubts.append(_all_steady(evidence) or estimate.novelty)
    if evidence.change_db > MOST_CHANGE_DB:
        doubts.append(f"the steady sound changes by {evidence.change_db:.0f} dB, which may be the hall")
    if evidence.sample_rate_hz < _FULL_BAND_RATE_HZ:
        high = high if evidence.sample_rate_hz >= LEAST_RATE_HZ else math.inf
        doubts.append(f"no sound above {evidence.sample_rate_hz / 2000:g} kHz at this sample rate")

    found = verdict(low, high, limit_sone)
    remarks = [*doubts, _burst(evidence, found, limit_sone)]
    if found == "retest":
        remarks.append(_remedy(high, subtraction))
    return Judgement(n10_sone, low, high, found, not any(doubts), "; ".join(filter(None, remarks)))


def _has_burst(evidence: Evidence) -> bool:
    return evidence.peak_sone > _BURST * (evidence.measured_sone + QUIET_SONE)


def _all_steady(evidence: Evidence) -> str:
    if not evidence.all_steady:
        return ""
    if _has_burst(evidence):
        return "N10 is that of a steady sound, which may be the seat or the background"
    return "nothing stands out from a steady sound, which may be the seat or the background"


def _burst(evidence: Evidence, found: str, limit_sone: float | None) -> str:
    """N10 is blind to what lasts under a tenth of the time, so name it where the result looks harmless."""
    passes_over_it = found == "pass" and limit_sone is not None and evidence.peak_sone > limit_sone
    if _has_burst(evidence) and (evidence.all_steady or passes_over_it):
        return f"a burst reaches {evidence.peak_sone:.1f} sone at {evidence.peak_s:.1f} s, too brief for N10"
    return ""


def _remedy(high: float, subtraction: Subtraction | None) -> str:
    if math.isinf(high):
        return "record at 32 kHz or more"
    if subtraction is None:
        return f"to tell the seat's steady sound from the hall's, {_GIVE_BACKGROUND}"
    if subtraction.doubt:
        return "record the background again, just before or after the test"
    return "too near the limit for this hall: measure in a quieter place"
