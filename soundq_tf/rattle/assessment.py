"""The default model's intervals and verdicts out of fold, by the rules of prediction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from soundq_tf.evaluation.covariates import Covariates
from soundq_tf.evaluation.cross_validation import Comparison, OutOfFold
from soundq_tf.evaluation.dataset import Dataset
from soundq_tf.evaluation.evaluate import Evaluation
from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.evaluation.intervals import conformal_margin
from soundq_tf.evaluation.results import Figures
from soundq_tf.features.rattle import QUIET_SONE, to_log
from soundq_tf.rattle.data import Measurements, quantities
from soundq_tf.rattle.domain import SoundDomain
from soundq_tf.rattle.verdict import VERDICTS, Estimate, Judgement, judge_row, judge_sound, worst

TARGET = "n10_sone"

_SNR_STEP_DB = 5
_HOLD_OUT_PARTS = 5


def sound_domain(data: Dataset) -> SoundDomain:
    """Give what a model that learnt from these mixed rows counts as familiar."""
    return SoundDomain.of(list(data.X["observed"]), data.y, data.groups)


def assess(evaluation: Evaluation, limit_sone: float | None) -> None:
    """Add the figures on intervals, verdicts and kinds of recording, and the run's tables."""
    data, metrics = cast(Measurements, evaluation.data), evaluation.metrics
    for name, result in evaluation.results.items():
        metrics["models"][name] |= relative_errors(data.y, result)
    margin, estimates = _estimates(data, evaluation.results[evaluation.default])
    observed = list(data.X.get("observed", ()))
    pairs = list(zip(estimates, observed, strict=False))
    alone = [judge_sound(e, seen.evidence, None, limit_sone) for e, seen in pairs]
    microphones, seats = _verdict_tables(data, alone or [judge_row(e, limit_sone) for e in estimates])
    evaluation.tables |= {"microphones": microphones, "seats": seats, **quantity_tables(data)}

    def among(rows: np.ndarray) -> Figures:
        mae = {name: np.abs(r.predicted - data.y)[rows].mean() for name, r in evaluation.results.items()}
        return {"rows": int(rows.sum()), "mae": mae} | _intervals(microphones[rows])

    def by(labels: np.ndarray) -> dict[float, Figures]:
        return {label: among(labels == label) for label in np.unique(labels).tolist()}

    metrics |= {"rows": len(data.y), "microphones": len(data.first_copies)}
    metrics |= {"intervals": among(np.full(len(data.y), True)) | {"margin": margin}}
    metrics |= _verdict_counts(microphones, seats, limit_sone)
    metrics["models"][evaluation.default]["coverage"] = metrics["intervals"]["coverage"]
    if observed:
        steps = by(data.X["snr_db"].to_numpy() // _SNR_STEP_DB * _SNR_STEP_DB)
        metrics["by_snr"] = [{"snr_db": [low, low + _SNR_STEP_DB]} | part for low, part in steps.items()]
        metrics["by_noise"] = by(data.X["noise"].to_numpy(str))
        metrics["by_sound"] = by(np.where(data.X["steady"], "steady", "intermittent"))
        metrics["nothing_stands_out"] = sum(seen.evidence.all_steady for seen in observed)
    if any(seen.subtraction for seen in observed):
        settled = _verdict_tables(
            data, [judge_sound(e, s.evidence, s.subtraction, limit_sone) for e, s in pairs]
        )
        evaluation.tables |= zip(
            ("microphones_with_background", "seats_with_background"), settled, strict=True
        )
        metrics["with_background"] = {
            "mae": np.abs(settled[0].n10_sone - data.y).mean(),
            "subtracted": sum(bool(seen.subtraction and seen.subtraction.usable) for seen in observed),
            **_intervals(settled[0]),
            **_verdict_counts(*settled, limit_sone),
        }


def paper_splits(evaluation: Evaluation, comparison: Comparison, folds: int, seed: int) -> None:
    """Split microphones at random, as the paper does. A seat is then on both sides, which flatters."""
    data, models = comparison.data, evaluation.metrics["models"]
    microphones = np.cumsum(data.X["copy"].to_numpy() == 0)
    ungrouped = replace(comparison, data=replace(data, groups=microphones), trials=0)
    splits = {
        "paper_protocol": [
            replace(f, name=f"paper-{f.name}") for f in grouped_folds(microphones, folds, seed)
        ],
        "paper_hold_out": [
            replace(grouped_folds(microphones, _HOLD_OUT_PARTS, seed + 1)[0], name="paper-hold-out")
        ],
    }
    for name in ("linear", "power_law", "dnn"):
        own = list(splits.values())[: 1 + (name == "dnn")]
        for key, result in zip(splits, ungrouped.cross_validate(name, own), strict=False):
            models[name][key] = result.errors(data.y) | relative_errors(data.y, result)


def relative_errors(truth_sone: np.ndarray, result: OutOfFold) -> Figures:
    """Give the error as a share of the truth, and the inputs that each fold chose."""
    relative = np.abs(truth_sone - result.predicted) / np.maximum(truth_sone, QUIET_SONE)
    figures = {
        "relative_error": float(np.nanmean(relative)),
        "relative_error_by_fold": [float(relative[fold.test].mean()) for fold in result.folds],
    }
    inputs = [each["inputs"] for each in result.figures if "inputs" in each]
    return figures | ({"inputs_by_fold": inputs} if inputs else {})


def _estimates(data: Measurements, result: OutOfFold) -> tuple[float, list[Estimate]]:
    """Give the margin, and qualify each row as a predictor would that knew only the other folds."""
    spread, observed = result.outputs["spread"], data.X.get("observed")
    errors = np.abs(to_log(data.y) - to_log(result.predicted)) / spread
    # Rows in which nothing stands out get their interval by rule, so the others alone set the margin.
    clear = np.array(
        [observed is None or not observed.iloc[row].evidence.all_steady for row in range(len(errors))]
    )
    if len(set(result.fold[clear])) < 2:
        clear[:] = True
    found: dict[int, Estimate] = {}
    for fold in result.folds:
        margin, seen = conformal_margin(errors[fold.train][clear[fold.train]]), data.take(fold.train)
        tested = [(row, float(result.predicted[row]), float(margin * spread[row])) for row in fold.test]
        if observed is None:
            known = Covariates.of(pd.DataFrame(list(seen.X["predictors"])).to_dict("list"))
            novelty = {row: "; ".join(known.reasons(data.X["predictors"].iloc[row])[:1]) for row in fold.test}
            found |= {
                row: Estimate(n10_sone, half_width, novelty[row]) for row, n10_sone, half_width in tested
            }
        else:
            domain = sound_domain(seen)
            found |= {
                row: domain.estimate(n10, half_width, observed.iloc[row]) for row, n10, half_width in tested
            }
    return conformal_margin(errors[clear]), [found[row] for row in range(len(errors))]


def _named(data: Measurements, columns: Mapping[str, object]) -> pd.DataFrame:
    return pd.DataFrame(
        {"file": data.X["file"], "channel": data.X["channel"], "group": data.groups, **columns}
    )


def _verdict_tables(data: Measurements, judgements: Sequence[Judgement]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the rows and the seats. A seat has its loudest microphone, and its worst verdict and true N10."""
    rows = pd.DataFrame(map(vars, judgements))
    rows.insert(4, "true_n10_sone", data.y)
    rows = _named(data, {**rows, **data.X[list(data.shown)]})
    named = rows.assign(seat=data.X["seat"]).iloc[data.first_copies]
    of_seat = named.groupby("seat", sort=False)
    seats = named.loc[of_seat.n10_sone.idxmax(), ["seat", "file", "channel", "n10_sone", "low", "high"]]
    return rows, seats.join(of_seat.agg({"verdict": worst, "true_n10_sone": "max"}), on="seat").reset_index(
        drop=True
    )


def quantity_tables(data: Measurements) -> dict[str, pd.DataFrame]:
    """Give the quantities in a form that can be trained on, and the paper's Tables 1 to 3 of them."""
    tables = {"quantities": _named(data, {TARGET: data.y, **quantities(data.X)})}
    for kind, column in (("noisy", "quantities"), ("clean", "clean_quantities")):
        if column in data.X:
            frame = pd.DataFrame({TARGET: data.y, **quantities(data.X, column)})
            frame = frame[frame.notna().sum(axis=1) > 2 * (kind == "clean")]  # a large run measures only some
            scaled = (frame - frame.min()) / (frame.max() - frame.min())
            tables[f"relations/min_max_{kind}"] = _named(data, dict(scaled.round(4).items())).loc[frame.index]
            for name, square in (("covariance", scaled.cov()), ("correlation", scaled.corr())):
                tables[f"relations/{name}_{kind}"] = square.round(4).reset_index(names="")
    return tables


def _intervals(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "coverage": rows.true_n10_sone.between(rows.low, rows.high).mean(),
        "median_width_sone": (rows.high - rows.low).median(),
        "familiar": rows.familiar.mean(),
    }


def _verdict_counts(microphones: pd.DataFrame, seats: pd.DataFrame, limit_sone: float | None) -> Figures:
    def tally(rows: pd.DataFrame) -> dict[str, int]:
        counts, over = Counter(rows.verdict), rows.true_n10_sone > limit_sone
        return {verdict: counts[verdict] for verdict in VERDICTS} | {
            "false_pass": int(np.sum((rows.verdict == "pass") & over)),
            "false_fail": int(np.sum((rows.verdict == "fail") & ~over)),
        }

    if limit_sone is None:
        return {}
    return {"verdicts": {"limit_sone": limit_sone, "microphones": tally(microphones), "seats": tally(seats)}}
