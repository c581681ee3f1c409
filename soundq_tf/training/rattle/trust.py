"""How far the default model can be trusted: its intervals, its verdicts, and where its errors lie."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from soundq_tf.features.rattle import to_log
from soundq_tf.models.rattle_interval import Intervals, intervals, nothing_stands_out
from soundq_tf.training import scoring
from soundq_tf.training.folds import OutOfFold
from soundq_tf.training.rattle.seat_set import SeatSet

VERDICTS = ("pass", "retest", "fail")

_SNR_STEP_DB = 5


@dataclass(frozen=True)
class SeatVerdict:
    """A seat's loudest microphone by prediction, and the worst verdict and true N10 of any of them."""

    seat: str
    file: str
    channel: str
    n10_sone: float
    low: float
    high: float
    verdict: str
    true_n10_sone: float


@dataclass(frozen=True)
class Trust:
    """Out-of-fold intervals and verdicts. ``margin`` times a new row's spread is its interval's reach."""

    margin: float
    intervals: Intervals
    covered: np.ndarray
    verdicts: np.ndarray
    seats: list[SeatVerdict]


def assess(data: SeatSet, result: OutOfFold, spread: np.ndarray, limit_sone: float | None) -> Trust:
    """Give each row the interval that the other folds' errors set, so that its coverage is a fair test."""
    errors = np.abs(to_log(data.truth_sone) - to_log(result.predicted)) / spread
    # Rows in which nothing stands out get their interval by rule, so the others alone set the margin.
    clear = np.full(len(errors), True) if data.described is None else ~nothing_stands_out(data.described)
    if len(set(result.fold[clear])) < 2:
        clear[:] = True
    reach = np.zeros(len(errors))
    reach[clear] = scoring.margins_from_other_folds(errors[clear], result.fold[clear]) * spread[clear]
    bounds = intervals(result.predicted, reach, data.described)
    covered = (bounds.low <= data.truth_sone) & (data.truth_sone <= bounds.high)
    verdicts = bounds.verdicts(limit_sone)

    rows_of: dict[str, list[int]] = {}
    for row in data.first_copies:
        rows_of.setdefault(str(data.seats[row]), []).append(row)
    seats = []
    for seat, rows in rows_of.items():
        worst = rows[result.predicted[rows].argmax()]
        verdict = next((verdict for verdict in reversed(VERDICTS) if verdict in verdicts[rows]), "")
        sone = (float(values[worst]) for values in (result.predicted, bounds.low, bounds.high))
        n10_sone, low, high = sone
        truth = float(data.truth_sone[rows].max())
        seats.append(
            SeatVerdict(seat, data.names[worst], data.channels[worst], n10_sone, low, high, verdict, truth)
        )
    return Trust(scoring.margin(errors[clear]), bounds, covered, verdicts, seats)


def trust_metrics(
    data: SeatSet, results: Mapping[str, OutOfFold], trust: Trust, limit_sone: float | None
) -> dict[str, Any]:
    """Give the entries of ``metrics.json`` on intervals, verdicts and kinds of recording."""

    def among(rows: np.ndarray) -> dict[str, Any]:
        return {
            "rows": int(rows.sum()),
            "mae": {name: np.abs(r.predicted - data.truth_sone)[rows].mean() for name, r in results.items()},
            "coverage": trust.covered[rows].mean(),
            "median_width_sone": np.median((trust.intervals.high - trust.intervals.low)[rows]),
        }

    def by(labels: np.ndarray) -> dict[Any, dict[str, Any]]:
        return {label.item(): among(labels == label) for label in np.unique(labels)}

    metrics: dict[str, Any] = {
        "intervals": among(np.full(len(trust.covered), True)) | {"margin": trust.margin}
    }
    if limit_sone is not None:
        seats = [seat.verdict for seat in trust.seats], [seat.true_n10_sone for seat in trust.seats]
        metrics["verdicts"] = {
            "limit_sone": limit_sone,
            "microphones": _tally(trust.verdicts, data.truth_sone > limit_sone),
            "seats": _tally(np.array(seats[0]), np.array(seats[1]) > limit_sone),
        }
    if mixes := data.mixes:
        steps = by(mixes.snr_db // _SNR_STEP_DB * _SNR_STEP_DB)
        metrics["by_snr"] = [{"snr_db": [low, low + _SNR_STEP_DB]} | part for low, part in steps.items()]
        metrics["by_noise"] = by(mixes.noise)
        metrics["by_sound"] = by(np.where(mixes.steady, "steady", "intermittent"))
        metrics["nothing_stands_out"] = int(nothing_stands_out(data.features).sum())
    return metrics


def _tally(verdicts: np.ndarray, over: np.ndarray) -> dict[str, int]:
    counts = Counter(verdicts.tolist())
    return {verdict: counts[verdict] for verdict in VERDICTS} | {
        "false_pass": int(np.sum((verdicts == "pass") & over)),
        "false_fail": int(np.sum((verdicts == "fail") & ~over)),
    }
