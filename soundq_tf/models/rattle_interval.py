"""From a predicted N10 to its 90 % interval and its verdict. Scoring and prediction share these rules."""

from dataclasses import dataclass

import numpy as np

from soundq_tf.features import rattle as features
from soundq_tf.features.rattle import to_log, to_sone

_LEAST_KEPT = 0.3  # Of noise alone, subtraction leaves a sixth to a third of the loudness.
_CEILING = 1.02  # Noise adds loudness, but for chance.


@dataclass(frozen=True)
class Intervals:
    """The ends of each row's interval, in sone."""

    low: np.ndarray
    high: np.ndarray

    def verdicts(self, limit_sone: float | None) -> np.ndarray:
        """Pass what is surely within the limit and fail what is surely over it. Empty with no limit."""
        if limit_sone is None:
            return np.full(len(self.low), "")
        return np.select([self.high <= limit_sone, self.low > limit_sone], ["pass", "fail"], "retest")


def nothing_stands_out(described: np.ndarray) -> np.ndarray:
    """Tell which rows of (rows, FEATURES) are all steady sound, which could as well be seat as background."""
    kept = described[:, [features.LOG_KEPT, features.LOG_KEPT_TRACKING]].min(axis=1)
    return kept < np.log(_LEAST_KEPT)


def intervals(
    n10_sone: np.ndarray, reach: np.ndarray, described: np.ndarray | None, familiar: bool = True
) -> Intervals:
    """Give intervals that extend by ``reach`` each way in the logarithm. ``described`` is None for a table.

    Where nothing stands out, the truth can lie anywhere from silence to the N10 as measured. The run's errors
    say nothing of a sound that is not ``familiar``, so its interval also reaches up to the N10 as measured.
    """
    low, high = to_sone(to_log(n10_sone) - reach), to_sone(to_log(n10_sone) + reach)
    if described is not None:
        steady = nothing_stands_out(described)
        ceiling = np.maximum(n10_sone, _CEILING * described[:, features.MEASURED_SONE])
        low = np.where(steady, 0, low)
        high = np.where(steady | (not familiar), ceiling, np.minimum(high, ceiling))
    return Intervals(low, high)
