"""The interior task as one scikit-learn regressor."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

import numpy as np
import pandas as pd

from soundq_tf.deploy.predictor import Predictor
from soundq_tf.deploy.regressor import TaskRegressor
from soundq_tf.deploy.run_folder import RunFolder
from soundq_tf.errors import InputError
from soundq_tf.evaluation.cross_validation import Comparison
from soundq_tf.evaluation.dataset import Dataset, with_column
from soundq_tf.evaluation.estimator import Estimator
from soundq_tf.evaluation.evaluate import Evaluation
from soundq_tf.evaluation.results import Figures
from soundq_tf.evaluation.settings import checked
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior import assessment
from soundq_tf.interior.baselines import LevelLine, MetricRegression
from soundq_tf.interior.columns import COLUMNS
from soundq_tf.interior.combined import LEAST_RECORDINGS, Combined, Pretrained
from soundq_tf.interior.data import RatedRecordings, rated_recordings, recording_table, split_predictors
from soundq_tf.interior.estimator import InteriorEstimator
from soundq_tf.interior.perceptual import Compact, Perceptual
from soundq_tf.interior.predictor import InteriorPredictor
from soundq_tf.interior.ranking import ranked_recordings
from soundq_tf.interior.settings import InteriorSettings, NetworkName, NetworkSettings
from soundq_tf.interior.warm_start import save_fingerprints, warm_started
from soundq_tf.jury.scale import Scale
from soundq_tf.progress import notify, progress_bar, tracked

if TYPE_CHECKING:
    import keras

    from soundq_tf.deploy.export import ExportChecks
    from soundq_tf.interior.report import InteriorReport


@dataclass(kw_only=True, eq=False, repr=False)
class InteriorRegressor(InteriorSettings, TaskRegressor):
    """Rates cabin sound as your jury did.

    ::

        model = InteriorRegressor(scale=(1, 10)).fit(recordings, scores, groups=vehicles)
        model.rate(new_recordings)

    ``X`` is a list of recordings, or a DataFrame with the column ``recording`` and predictors of your own.
    ``y`` is a score for each, or the result of ``judge_sheet``, which brings its own ``scale`` (worst, best).
    ``groups`` is a label for each, or the path of a table, of which ``predictors`` names further columns.

    ``init`` is an earlier run to fine-tune, and ``compact`` also keeps a smaller model. The report sets every
    recording against ``target_score``. The other parameters are those of ``InteriorSettings`` and
    ``TaskRegressor``.
    """

    PREDICTOR, SETTINGS = InteriorPredictor, InteriorSettings

    scale: tuple[float, float] | Scale | None = None
    predictors: Sequence[str] = ()
    init: str | Path | None = None
    compact: bool = False
    target_score: float | None = None

    __eq__, __hash__ = object.__eq__, object.__hash__

    def rate(self, X: object, timeline: bool = False) -> pd.DataFrame:
        """Give the table of ``soundq predict``: score, interval, grade, and whether the sound is familiar."""
        recordings, predictors = split_predictors(X)
        return self.predictor_.rate_all(
            recordings, timeline=timeline, predictors=predictors.to_dict("index").values()
        )

    def report(self) -> "InteriorReport":
        """Give the results in words and tables."""
        from soundq_tf.interior.report import InteriorReport

        return InteriorReport(self.evaluation_)

    def dataset(self, X: object, y: object, groups: object) -> RatedRecordings:
        if (self.compact or self.init) and self.default_model not in ("perceptual", "compact"):
            option = "compact" if self.compact else "init"
            raise InputError(
                f"`{option}` needs the perceptual model, but default_model is {self.default_model}."
            )
        scale = self.scale if isinstance(self.scale, Scale | None) else Scale(*map(float, self.scale))  # type: ignore[arg-type]
        data = rated_recordings(X, y, groups, scale, self.predictors, self._workspace, self.field)
        if data.covariates.names and self.default_model not in ("perceptual", "compact", "metric_regression"):
            raise InputError(
                f"{self.default_model} takes no `predictors`. Keep perceptual or metric_regression."
            )
        if self.target_score is not None:
            data.scale.check(self.target_score, "A `target_score`")
        data = warm_started(data, Path(self.init)) if self.init else data
        settings = checked(InteriorSettings, self)
        named = {*settings.networks, settings.default_model} & set(get_args(NetworkName))
        if named and all(map(settings.is_pretrained, named)) and settings.network != NetworkSettings():
            notify(
                "note: cnn_bilstm is pretrained, so the network settings need 'pretrained: false' to apply."
            )
        for note in data.notes:
            notify(f"note: {note}")
        return replace(data, inputs={**data.inputs, "init": data.warm_start.checksums})

    def features(self, X: object) -> pd.DataFrame:
        return recording_table(
            *split_predictors(X), self._data.covariates, self._workspace, self._data.sound_field
        )

    def estimators(self, data: Dataset) -> dict[str, Estimator]:
        from soundq_tf.interior.network import Network

        assert isinstance(data, RatedRecordings)
        settings = checked(InteriorSettings, self)
        shared: Figures = {"scale": data.scale, "field": data.sound_field}
        perceptual: Figures = shared | vars(settings.perceptual) | {"prior": data.warm_start.prior}
        combined = settings.combine and len(data.y) >= LEAST_RECORDINGS
        found: dict[str, Estimator] = {
            "level_line": LevelLine(**shared),
            "metric_regression": MetricRegression(**shared),
            "perceptual": (Combined if combined else Perceptual)(**perceptual),
        }
        if "compact" in self.kept():
            found["compact"] = Compact(**perceptual)
        for name in (*settings.networks, settings.default_model):
            if settings.is_pretrained(name):
                found[name] = Pretrained(**shared, **vars(settings.perceptual))
            found.setdefault(name, Network(**vars(settings.network), architecture=name, **shared))
        return found

    def kept(self) -> list[str]:
        return list(dict.fromkeys([self.default_model, *["compact"] * self.compact]))

    def measured(self, X: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
        workspace = self._workspace
        for name in (name for name in columns if name not in X):
            cells = workspace.map(partial(COLUMNS[name], workspace.cache), list(X["checked"]))
            X = with_column(X, name, tracked(name.replace("_", " "), cells, len(X)))
        return X

    def assess(self, evaluation: Evaluation, comparison: Comparison) -> None:
        data, models = cast(RatedRecordings, evaluation.data), evaluation.metrics["models"]
        scale, grades = data.scale, data.scale.grade(data.y)
        for name, result in evaluation.results.items():
            estimator = comparison.estimators[name]
            models[name] |= assessment.grade_summary(grades, scale.grade(result.predicted), scale)
            if name in comparison.kept:
                described, errors = list(data.X[estimator.reads[0]]), result.predicted - data.y
                models[name] |= asdict(assessment.calibrate(described, data.groups, errors, result.folds))
            if (counts := result.outputs.get("seconds_by_grade")) is not None:
                models[name]["segment_accuracy"] = counts[np.arange(len(grades)), grades].sum() / counts.sum()
            if estimator.IS_NETWORK and self.paper_protocol:
                models[name]["paper_protocol"] = self._as_the_paper(name, comparison)
        evaluation.tables["ranking"] = ranked_recordings(
            data.X, data.y, evaluation.results[evaluation.default].predicted, scale, self.target_score
        )
        evaluation.metrics |= {
            "target_score": self.target_score,
            "recordings": len(data.y),
            "scale": asdict(scale),
            "noise_ceiling": data.jury and data.jury.noise_ceiling,
            "doubts": assessment.doubts(
                data.y, scale, assessment.points_per_db(data.X["descriptors"], data.y)
            ),
            "drivers": models[evaluation.default].get("drivers"),
        }

    def card(self, name: str) -> Figures:
        data, estimator = self._data, self._fitted(name)
        return {
            "scale": asdict(data.scale),
            "margin": self.evaluation_.metrics["models"][name]["margin"],
            "descriptors": list(DESCRIPTORS),
            "domain": asdict(assessment.domain_of(list(data.X[estimator.reads[0]]), data.groups)),
            "covariates": asdict(data.covariates),
            "predictors": list(estimator.predictors_),
            "channel_counts": sorted({len(each.channels) for each in data.X["checked"]}),
            "field": data.sound_field,
            "fade_s": 0.0,
        } | estimator.card()

    def served_model(self, name: str, own: "keras.Model") -> "keras.Model":
        from soundq_tf.features.pooled import pooled

        return pooled(self._fitted(name).to_serve() or own)

    def export_checks(self, name: str) -> "ExportChecks":
        from soundq_tf.interior.checks import export_checks

        return export_checks(
            cast(RatedRecordings, self.evaluation_.data), list(self._fitted(name).predictors_)
        )

    def options(self) -> Figures:
        return super().options() | {"compact": self.compact}

    def complete(self, run: RunFolder, predictors: Mapping[str, Predictor]) -> Figures:
        from soundq_tf.deploy.session import OnnxModel
        from soundq_tf.interior.checks import check_predictor
        from soundq_tf.interior.report import InteriorReport

        evaluation, exported = self.evaluation_, cast(Mapping[str, InteriorPredictor], predictors)
        data = cast(RatedRecordings, evaluation.data)
        for name, predictor in exported.items():
            served = OnnxModel(run.path / self.variant(name) / "model.onnx")
            evaluation.metrics["models"][name] |= check_predictor(predictor, served, data)
        with progress_bar("report", 1):
            masks = checked(InteriorSettings, self).network
            InteriorReport(evaluation, exported[self.default_model], masks).write(
                replace(self._workspace, run=run.path)
            )
        save_fingerprints(run.path, data)
        return {}

    @property
    def _data(self) -> RatedRecordings:
        return cast(RatedRecordings, self.data_)

    def _fitted(self, name: str) -> InteriorEstimator:
        return cast(InteriorEstimator, self.estimators_[name])

    def _as_the_paper(self, name: str, comparison: Comparison) -> Figures:
        from soundq_tf.interior.network import Network

        network, workspace = (
            cast(Network, comparison.estimators[name].configured(seed=self.seed)),
            comparison.workspace,
        )

        def compute() -> Figures:
            return assessment.grade_summary(
                *network.as_the_paper(comparison.data, workspace.scratch), network.scale
            )

        with progress_bar(f"{name}, paper's split", 1):
            return workspace.remembered(f"{name}-paper", compute)
