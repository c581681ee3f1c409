"""The search for the smallest cuts that reach a score. It needs only the model's answers."""

from dataclasses import dataclass

import numpy as np

from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.interior.cuts import Cuts
from soundq_tf.interior.predictor import Analysis, InteriorPredictor
from soundq_tf.parallel import ordered_map

_BAND_STEP_DB, _TONE_STEP_DB = 2.0, 6.0
_GROWTH = 0.3  # A deep cut's step is this share of it.
# If no step helps, long ones may leave a plateau, and short ones may come nearer to a limit.
_STRIDES = (1.0, 5.0, 0.5, 0.25)
_LEAST_GAIN = 5e-4  # of the scale, for a step to be worth listing
_TAKEN, _STILL_TRIED = 0.5, 0.1  # of the best step's merit
_MOST_ROUNDS, _BISECTIONS = 30, 6


@dataclass(frozen=True, eq=False)
class Design:
    """Cuts, and what the model makes of the sound with them. ``merit`` is the score, better when higher."""

    cuts_db: np.ndarray
    analysis: Analysis
    merit: float
    known: bool


class Search:
    """Tries a step in each cut, takes those that gain the most for their size, and starts again.

    No step may make the sound new to the model in any way, or newer than it was.
    """

    def __init__(self, predictor: InteriorPredictor, cuts: Cuts, score: float) -> None:
        self._predictor, self._cuts = predictor, cuts
        self._better = predictor.scale.better
        self._wanted, self._least = self._better * score, _LEAST_GAIN * predictor.scale.span
        analysis = predictor.analyse(cuts.sound)
        self._excess = predictor.domain.excess(analysis.sound)
        self.start = Design(np.zeros(len(cuts.widths)), analysis, self._better * analysis.rating.score, True)
        #: The points that each cut gained on the way, and whether a limit of the domain barred the last step.
        self.credit, self.barred = np.zeros(len(cuts.widths)), False

    def reaches(self, design: Design) -> bool:
        """Tell whether a design has the score."""
        return design.merit >= self._wanted

    def tried(self, cuts_db: np.ndarray) -> Design:
        """Rate the sound with these cuts."""
        analysis = self._predictor.analyse(self._cuts(cuts_db).read(SAMPLE_RATE_HZ))  # resampled once
        excess = self._predictor.domain.excess(analysis.sound)
        known = not excess[self._excess == 0].any() and excess.sum() <= self._excess.sum()
        return Design(cuts_db, analysis, self._better * analysis.rating.score, bool(known))

    def run(self) -> Design:
        """Give the design that just reaches the score, or else the best that was found."""
        now, promising = self.start, None
        for _ in range(_MOST_ROUNDS):
            if self.reaches(now) or not (steps := self._helpful_steps(now, promising)):
                break
            size = self._cuts.size(now.cuts_db)
            yields = {
                n: (step.merit - now.merit) / (self._cuts.size(step.cuts_db) - size)
                for n, step in steps.items()
            }
            ranked = sorted(steps, key=yields.__getitem__, reverse=True)
            promising = {n for n in ranked if yields[n] >= _STILL_TRIED * yields[ranked[0]]}
            now = self._advanced(now, [steps[n] for n in ranked if yields[n] >= _TAKEN * yields[ranked[0]]])
        return now

    def _helpful_steps(self, now: Design, promising: set[int] | None) -> dict[int, Design]:
        """Try the steps that were promising, and only if none of those helps, all at each stride."""
        self.barred = False
        for stride, among in [(1.0, promising)] * bool(promising) + [(stride, None) for stride in _STRIDES]:
            if stride < 1 and not self.barred:
                break
            steps = {
                n: cuts_db
                for n, cuts_db in enumerate(self._steps(now.cuts_db, stride))
                if (among is None or n in among) and (cuts_db > now.cuts_db).any()
            }
            designs = zip(steps, ordered_map(self.tried, steps.values()), strict=True)
            better = {n: design for n, design in designs if design.merit - now.merit > self._least}
            if known := {n: design for n, design in better.items() if design.known}:
                # A cut of all bands holds some that gain nothing, so it is for when no other helps.
                return {n: design for n, design in known.items() if n != len(now.cuts_db)} or known
            self.barred |= bool(better)
        return {}

    def _steps(self, cuts_db: np.ndarray, stride: float) -> list[np.ndarray]:
        """Deepen each cut alone, then all bands at once, then take each tone out whole."""
        cuts, alone = self._cuts, np.eye(len(cuts_db))
        is_band = np.arange(len(cuts_db)) < cuts.bands
        step_db = stride * np.maximum(np.where(is_band, _BAND_STEP_DB, _TONE_STEP_DB), _GROWTH * cuts_db)
        # A strong tone annoys little more than a moderate one, so its first decibels can gain nothing.
        whole = alone[~is_band] * cuts.deepest_db * (cuts.deepest_db > cuts_db + 2 * step_db)
        return [cuts.allowed(cuts_db + each) for each in [*alone * step_db, is_band * step_db.min(), *whole]]

    def _advanced(self, now: Design, steps: list[Design]) -> Design:
        """Take the steps together, or as many of the first as agree, and no further than the score."""
        while len(steps) > 1:
            joint = self.tried(np.max([step.cuts_db for step in steps], axis=0))
            if joint.known and joint.merit >= steps[0].merit:
                break
            steps = steps[: len(steps) // 2]
        else:
            joint = steps[0]
        joint = self._just_enough(now, joint) if self.reaches(joint) else joint
        deeper_db = np.array([step.cuts_db for step in steps]) - now.cuts_db
        parts = [step.merit - now.merit for step in steps] @ (deeper_db / deeper_db.sum(axis=1)[:, None])
        self.credit += (joint.merit - now.merit) * parts / parts.sum()
        return joint

    def _just_enough(self, short: Design, enough: Design) -> Design:
        low, high, way_db = 0.0, 1.0, enough.cuts_db - short.cuts_db
        for _ in range(_BISECTIONS):
            middle = self.tried(self._cuts.allowed(short.cuts_db + (low + high) / 2 * way_db))
            if self.reaches(middle) and middle.known:
                enough, high = middle, (low + high) / 2
            else:
                low = (low + high) / 2
        return enough
