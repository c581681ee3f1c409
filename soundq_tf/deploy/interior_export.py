"""Exporting an interior model, and checking the export on the run's own sounds."""

import timeit
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from soundq_tf.deploy.export import export_model, spread_evenly
from soundq_tf.deploy.interior import InteriorPredictor
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.features.pieces import pieces
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.jury.scale import GRADE_NAMES
from soundq_tf.models.familiarity import Familiarity
from soundq_tf.models.regression import fit_regression
from soundq_tf.training.interior.rated_set import RatedSet, Sound, metric_columns

TOLERANCE = 1e-3
"""How far an export may depart from Keras, as a share of the scale or as a probability."""

_TIMED_S = 5
_CHECKED_SOUNDS = 12
_LEVEL_STEP_DB = 3.0


@dataclass(frozen=True)
class Exported:
    """A predictor on the export, the ``card`` that it is made from, and figures for ``metrics.json``."""

    predictor: InteriorPredictor
    card: dict[str, Any]
    figures: dict[str, Any]


def export_rater(
    model: keras.Model, folder: Path, data: RatedSet, margin: float, simulated: bool
) -> Exported:
    """Export, then compare on recordings and silence, at two batch sizes and two lengths."""
    scale = data.verdict.scale
    clips = [_first_piece(data.sounds[row])[0] for row in spread_evenly(data.scores, 2)]
    clips.append(np.zeros_like(clips[0]))
    checks = [
        {"pressure_pa": np.stack([np.resize(clip, round(seconds * SAMPLE_RATE_HZ)) for clip in batch])}
        for batch in (clips[:1], clips)
        for seconds in (1.0, 3.37)
    ]
    about = {
        "sample_rate_hz": SAMPLE_RATE_HZ,
        "grade_names": GRADE_NAMES,
        "scale": asdict(scale),
        "simulated": simulated,
    }
    tolerances = {"score": TOLERANCE * scale.span, "probabilities": TOLERANCE}
    departures = export_model(model, folder, checks, tolerances, about)

    card = _card(data, margin)
    predictor = InteriorPredictor(OnnxModel(folder / "model.onnx"), card)
    clip = np.resize(clips[0], (1, _TIMED_S * SAMPLE_RATE_HZ))
    fastest_s = min(timeit.repeat(lambda: predictor.score(clip), number=1, repeat=20))
    figures = {
        "export_departures": departures,
        "bytes": (folder / "model.onnx").stat().st_size,
        "latency_ms": 1000 * fastest_s / _TIMED_S,
        "level_check": _level_check(predictor, data),
    }
    return Exported(predictor, card, figures)


def _card(data: RatedSet, margin: float) -> dict[str, Any]:
    powers = [sound.band_powers for sound in data.sounds]
    familiarity = Familiarity.of(np.concatenate(powers), np.repeat(data.groups, list(map(len, powers))))
    return {"scale": asdict(data.verdict.scale), "margin": margin, "familiarity": asdict(familiarity)}


def _level_check(predictor: InteriorPredictor, data: RatedSet) -> dict[str, Any]:
    """Play recordings louder and softer. Does the score move the way the jury's did from sound to sound?"""
    levels_db = metric_columns(data.sounds)["laeq_db"]
    jury = fit_regression({"laeq_db": levels_db}, data.scores, ["laeq_db"])
    rows = spread_evenly(levels_db, _CHECKED_SOUNDS)
    gain = 10 ** (_LEVEL_STEP_DB / 20)
    clips = (_first_piece(data.sounds[row]) for row in rows)
    changes = [predictor.score(clip * gain) - predictor.score(clip / gain) for clip in clips]
    model_slope, jury_slope = float(np.mean(changes)) / (2 * _LEVEL_STEP_DB), jury.slopes["laeq_db"]
    # If the jury showed no trend, as in a level-matched test, there is nothing to agree with.
    agrees = model_slope * jury_slope > 0 if jury.p_values["laeq_db"] < 0.05 else None
    return {"model_per_db": model_slope, "jury_per_db": jury_slope, "agrees": agrees}


def _first_piece(sound: Sound) -> np.ndarray:
    return next(pieces(sound.open()))
