"""The rattle task as one scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from soundq_tf.analysis.inputs import as_recordings
from soundq_tf.deploy.predictor import Predictor
from soundq_tf.deploy.regressor import TaskRegressor
from soundq_tf.deploy.run_folder import RunFolder
from soundq_tf.errors import InputError
from soundq_tf.evaluation.cross_validation import Comparison
from soundq_tf.evaluation.dataset import Dataset, spread_evenly
from soundq_tf.evaluation.estimator import Estimator
from soundq_tf.evaluation.evaluate import Evaluation
from soundq_tf.evaluation.results import Figures
from soundq_tf.evaluation.settings import checked
from soundq_tf.io.cache import checksum
from soundq_tf.io.recordings import AnyRecording, Source, find_recordings
from soundq_tf.progress import progress_bar
from soundq_tf.rattle.assessment import assess, paper_splits, sound_domain
from soundq_tf.rattle.backgrounds import load_backgrounds
from soundq_tf.rattle.data import Measurements, paper_inputs
from soundq_tf.rattle.from_audio import noisy_copies
from soundq_tf.rattle.from_table import frame_measurements, table_rows
from soundq_tf.rattle.front_end import AnyBackground, FrontEnd
from soundq_tf.rattle.mixing import NoiseSegment
from soundq_tf.rattle.predictor import RattlePredictor
from soundq_tf.rattle.probe import probe_values
from soundq_tf.rattle.quantities import MEASURED
from soundq_tf.rattle.ratings import check_limit
from soundq_tf.rattle.seats import CleanRecording, clean_recordings, copies_grouped
from soundq_tf.rattle.settings import RattleSettings

if TYPE_CHECKING:
    import keras

    from soundq_tf.deploy.export import ExportChecks
    from soundq_tf.rattle.baselines import RattleEstimator
    from soundq_tf.rattle.report import RattleReport

_CHECKED_ROWS = 7


@dataclass(kw_only=True, eq=False, repr=False)
class RattleRegressor(RattleSettings, TaskRegressor):
    """Tells a seat's clean Loudness N10 from a noisy measurement, and judges it against ``limit_sone``.

    ::

        model = RattleRegressor(limit_sone=4).fit(clean_recordings, groups=seats)
        model.rate(noisy_recordings, background=at_rest)

    With recordings, ``y`` is ignored: the target is measured, and noise is added, from the ``backgrounds`` if
    some are given. ``X`` may instead be a DataFrame of any predictors, with the clean N10 as ``y``. The other
    parameters are those of ``RattleSettings`` and ``TaskRegressor``.
    """

    PREDICTOR, SETTINGS, LEAST_GROUPS_TO_FIT = RattlePredictor, RattleSettings, 2

    limit_sone: float | None = None
    backgrounds: str | Path | Sequence[AnyRecording | Source] = ()

    __eq__, __hash__ = object.__eq__, object.__hash__

    def predict(self, X: object) -> np.ndarray:
        """Give the clean N10 of each row of a table, or of each recording's loudest microphone."""
        rows, estimator = self.features(X), self.estimator_
        return pd.Series(estimator.predict(rows)).groupby(rows.index).max().to_numpy()

    def score(self, X: object, y: object = None, sample_weight: np.ndarray | None = None) -> float:
        """Give R² against ``y`` or, for clean recordings without it, on noisy copies of them."""
        if y is not None:
            return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
        settings, recordings = checked(RattleSettings, self), as_recordings(X)
        clean = clean_recordings(recordings, range(len(recordings)), self._workspace)
        unaugmented = replace(settings, noise=replace(settings.noise, practice=0))
        data = noisy_copies(
            clean,
            [each.seat for each in clean],
            self._stored_backgrounds(),
            unaugmented,
            self.seed,
            self._workspace,
        )
        return float(r2_score(data.y, self.estimator_.predict(data.X)))

    def rate(self, X: object, background: AnyBackground | None = None, groups: object = None) -> pd.DataFrame:
        """Give the table of ``soundq predict``: a row for each microphone, with its interval and verdict.

        ``background`` is the same microphones with the seat at rest. ``groups`` names each recording's seat.
        """
        predictor = cast(RattlePredictor, self.predictor_)
        predictor.limit_sone = check_limit(self.limit_sone)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(predictor.frame_rows(X))
        return predictor.rate_all(as_recordings(X), background=background, groups=groups)

    def events(self, X: object, background: AnyBackground | None = None) -> pd.DataFrame:
        """Give a table of when each rattle happens, how loud, and where."""
        return self.predictor_.rate_all(as_recordings(X), background=background, events=True)

    def timeline(self, X: object, background: AnyBackground | None = None) -> pd.DataFrame:
        """Give a table of the seat's loudness every tenth of a second."""
        return self.predictor_.rate_all(as_recordings(X), background=background, timeline=True)

    def report(self) -> "RattleReport":
        """Give the results in words and tables."""
        from soundq_tf.rattle.report import RattleReport

        return RattleReport(self.evaluation_)

    def dataset(self, X: object, y: object, groups: object) -> Measurements:
        settings = checked(RattleSettings, self)
        check_limit(self.limit_sone)
        if isinstance(X, pd.DataFrame):
            data = frame_measurements(X, y, groups)
        else:
            clean = [each for each in X if isinstance(each, CleanRecording)] if isinstance(X, list) else []
            clean = clean or clean_recordings(as_recordings(X), groups, self._workspace)
            noises = self._stored_backgrounds()
            data = noisy_copies(clean, copies_grouped(clean), noises, settings, self.seed, self._workspace)
        if self.default_model in ("measured", "subtraction") and self.default_model not in _meters(data):
            raise InputError(f"default_model is {self.default_model}, which this table does not hold.")
        return replace(data, paper_inputs=paper_inputs(data.X, settings))

    def features(self, X: object) -> pd.DataFrame:
        """Give a row for each microphone, indexed by its item of ``X``."""
        estimator, covariates = self._estimator, self._data.covariates
        if isinstance(X, pd.DataFrame) != (covariates is not None):
            raise InputError(
                f"This model was fitted to {'a table' if covariates else 'recordings'}. Give the same."
            )
        if covariates:
            return table_rows(cast(pd.DataFrame, X), covariates)
        front_end = FrontEnd(self.high_pass_hz, self.field, estimator.inputs_)
        items, observed, measured = zip(
            *(
                (item, channel.observed, quantities)
                for item, recording in enumerate(as_recordings(X))
                for channel, quantities in front_end.channels(recording)
            ),
            strict=True,
        )
        return pd.DataFrame({"observed": observed, "quantities": measured}, items)

    def estimators(self, data: Dataset) -> dict[str, Estimator]:
        from soundq_tf.rattle.baselines import Measured, Regression, Subtraction
        from soundq_tf.rattle.networks import Dnn, Ensemble

        assert isinstance(data, Measurements)
        settings, (inputs, select) = checked(RattleSettings, self), data.paper_inputs
        meters = {"measured": Measured(), "subtraction": Subtraction()}
        return {name: meters[name] for name in _meters(data)} | {
            "linear": Regression(inputs=inputs, select=select),
            "power_law": Regression(inputs=inputs, select=select, power_law=True),
            "dnn": Dnn(inputs=inputs, select=select, **vars(settings.dnn)),
            "regressor": Ensemble(**vars(settings.regressor)),
        }

    def assess(self, evaluation: Evaluation, comparison: Comparison) -> None:
        assess(evaluation, self.limit_sone)
        if self.paper_protocol:
            paper_splits(evaluation, comparison, self.folds, self.seed)

    def card(self, name: str) -> Figures:
        data, margin = self._data, self.evaluation_.metrics["intervals"]["margin"]
        card = {"margin": margin, "limit_sone": self.limit_sone, "inputs": list(self._estimator.inputs_)}
        if data.covariates:
            return card | {"covariates": asdict(data.covariates)}
        front_end = {"high_pass_hz": self.high_pass_hz, "field": self.field, "probe": probe_values()}
        return card | {"covariates": {}} | front_end | asdict(sound_domain(data))

    def served_model(self, name: str, own: "keras.Model") -> "keras.Model":
        """A model of recordings gets its front end. The paper's ten quantities cannot be put in a graph."""
        from soundq_tf.models.rattle import on_pressure

        if self._estimator.inputs_:
            return own
        card = self.card(name)
        return on_pressure(own, self.high_pass_hz, self.field, card["margin"], card["least_share"])

    def export_checks(self, name: str) -> "ExportChecks":
        """Compare at two batch sizes: on the run's rows, or on its example and on silence at two lengths."""
        from soundq_tf.deploy.export import ExportChecks
        from soundq_tf.rattle.export import SeatExport

        data, card = self._data, self.card(name)
        about: Figures = {key: card[key] for key in ("margin", "high_pass_hz", "field") if key in card}
        about |= {"columns": card["inputs"], "simulated": data.simulated}
        if card["inputs"]:
            batch = self._estimator.features(data.X.iloc[spread_evenly(data.y, _CHECKED_ROWS)]).astype(
                np.float32
            )
            return ExportChecks(
                [{"features": batch[:1]}, {"features": batch}], {"n10_sone": data.y.max(), "spread": 1}, about
            )
        assert data.example
        loudest_sone = max(each.evidence.peak_sone for each in data.X["observed"])
        ranges = dict.fromkeys(("n10_sone", "low", "high", "measured_sone", "loudness_sone"), loudest_sone)
        return ExportChecks(
            data.example.batches(),
            ranges,
            about | {"sample_rate_hz": data.example.sample_rate_hz},
            SeatExport,
        )

    def options(self) -> Figures:
        noises = {each.name: checksum(each.path) for each in self._backgrounds() if isinstance(each, Source)}
        return super().options() | {"limit_sone": self.limit_sone, "backgrounds": noises}

    def complete(self, run: RunFolder, predictors: Mapping[str, Predictor]) -> Figures:
        with progress_bar("report", 1):
            self.report().write(replace(self._workspace, run=run.path))
        return {}

    @property
    def _data(self) -> Measurements:
        return cast(Measurements, self.data_)

    @property
    def _estimator(self) -> "RattleEstimator":
        return cast("RattleEstimator", self.estimator_)

    def _backgrounds(self) -> Sequence[AnyRecording | Source]:
        return (
            find_recordings(self.backgrounds)
            if isinstance(self.backgrounds, str | Path)
            else self.backgrounds
        )

    def _stored_backgrounds(self) -> list[NoiseSegment]:
        return load_backgrounds(self._backgrounds(), self._workspace.cache)


def _meters(data: Measurements) -> list[str]:
    """Name the answers that need no training, as far as the data allows."""
    return ["measured"] * (MEASURED in data.X["quantities"].iloc[0]) + ["subtraction"] * (
        "observed" in data.X
    )
