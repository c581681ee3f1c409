"""Reproduce the accuracy tables of docs/rattle.md: the model on two kinds of sound in three kinds of noise.

    python tools/study_rattle.py OUT [--events DIR] [--backgrounds DIR] [--only NAME...]

--events is a folder of ESC-50 clips under their own names, whose second field is the source recording.
They are played at random levels. Finished runs in OUT are read, not repeated. The model of the built-in
example then rates sounds from outside its run.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import verdict_cases as cases
from scipy import signal

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.console.output import show_table
from soundq_tf.evaluation.dataset import Dataset
from soundq_tf.evaluation.settings import load_settings
from soundq_tf.features.runtime import start_tensorflow
from soundq_tf.rattle.seats import simulated_seats
from soundq_tf.rattle.settings import NoiseSettings, RattleSettings
from soundq_tf.simulate.background import simulate_hall
from soundq_tf.simulate.seat import simulate_seat
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ

PAPER = Path(__file__).parents[1] / "recipes" / "rattle_paper.yaml"
LEVELS_DB, PLAYS = (35, 68), 6
LIMIT_SONE, NEW_SEATS = 4, 100
MODELS = ("measured", "subtraction", "linear", "power_law", "dnn", "regressor")
OTHER_FAULTS = ("dense rattle", "throb", "adjuster", "spring", "sweep")  # none is in the augmentation

Hall = Callable[[np.random.Generator, int], Iterable[np.ndarray]]


def played(events: Path) -> list[sq.Recording]:
    """Give each clip at several levels after the high-pass."""
    random, recordings = np.random.default_rng(0), []
    for clip in (each.read() for each in sq.read_recordings(events, full_scale_pa=1)):
        (samples,), rate_hz = clip.pressure_pa, clip.sample_rate_hz
        unit = samples * acoustics.REFERENCE_PA / acoustics.high_pass(samples, rate_hz).std()
        for play, level_db in enumerate(random.uniform(*LEVELS_DB, PLAYS)):
            recordings.append(sq.Recording(unit * 10 ** (level_db / 20), rate_hz, f"{clip.name}-{play}"))
    return recordings


def prepared(name: str, events: Path, backgrounds: Path) -> tuple[sq.RattleRegressor, Dataset]:
    """Give the model and the data of one row, such as ``events-recorded``."""
    sound, noise = name.split("-")
    settings = load_settings(RattleSettings, PAPER if noise == "paper" else None)
    model = sq.RattleRegressor(
        **vars(settings), limit_sone=LIMIT_SONE, backgrounds=backgrounds if noise == "recorded" else ()
    )
    if sound == "seats":
        return model, replace(model.prepare(simulated_seats(settings.simulated_seats)), simulated=True)
    recordings = played(events)
    return model, model.prepare(recordings, groups=[each.name.split("-")[1] for each in recordings])


def default_noise(random: np.random.Generator, samples: int) -> Iterable[np.ndarray]:
    return simulate_hall(random, random.choice(NoiseSettings().colours), samples)


def band_of_noise(random: np.random.Generator, samples: int) -> Iterable[np.ndarray]:
    edges_hz = np.exp(random.uniform(np.log([100, 2000]), np.log([1000, 12_000])))
    sections = signal.butter(2, edges_hz, "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    return signal.sosfilt(sections, random.standard_normal((2, samples)))


def rate_new(run: Path, sounds: Iterable[np.ndarray], hall: Hall) -> pd.Series:
    """Add noise to clean sounds at 48 kHz, and give the mean errors of what the run makes of them."""
    predictor, random, rows = sq.load_predictor(run), np.random.default_rng(0), []
    for seat_pa in sounds:
        (during, at_rest), snr_db = hall(random, len(seat_pa)), random.uniform(*NoiseSettings().snr_db)
        gain = cases.heard(seat_pa).std() / cases.heard(during).std() * 10 ** (-snr_db / 20)
        noisy_pa, at_rest_pa = seat_pa + gain * during, gain * at_rest
        alone, settled = (predictor.rate(noisy_pa, SAMPLE_RATE_HZ, each) for each in (None, at_rest_pa))
        n10_sone = {
            "measured": alone.measured_sone,
            "regressor": alone.n10_sone,
            "with a background": settled.n10_sone,
        }
        truth_sone = cases.n10(seat_pa)
        rows.append((pd.Series(n10_sone) - truth_sone).abs())
        rows[-1]["in interval"] = alone.low <= truth_sone <= alone.high
    return pd.DataFrame(rows).astype(float).mean()


def show_new_sounds(run: Path, events: Path | None) -> None:
    random, makers = np.random.default_rng(1), cases.seats(True, None, None)
    seats = [simulate_seat(number, seed=1)[4 * (number % 3)] for number in range(NEW_SEATS)]
    faults = [
        cases.at_n10(makers[kind](random, len(seats[0])), random.uniform(1, 12))[0]
        for kind in np.resize(OTHER_FAULTS, NEW_SEATS)
    ]
    rows = {
        "new seats": rate_new(run, seats, default_noise),
        "new seats, in a band of noise": rate_new(run, seats, band_of_noise),
        "faults of other generators": rate_new(run, faults, default_noise),
    }
    if events:
        sounds = (each.read(SAMPLE_RATE_HZ).pressure_pa[0] for each in played(events)[::3])
        rows["events"] = rate_new(run, sounds, default_noise)
    print(pd.DataFrame(rows).T.rename_axis("MAE, sone").round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--events", type=Path)
    parser.add_argument("--backgrounds", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as seats-paper or events-recorded")
    arguments = parser.parse_args()

    start_tensorflow()
    sounds = ["seats", *["events"] * bool(arguments.events)]
    noises = ["paper", "varied", *["recorded"] * bool(arguments.backgrounds)]
    names, rows = arguments.only or [f"{sound}-{noise}" for sound in sounds for noise in noises], []
    for name in names:
        if not ((folder := arguments.out / name) / "run.json").exists():
            sq.train(*prepared(name, arguments.events, arguments.backgrounds), out=folder, resume=True)
        metrics = json.loads((folder / "metrics.json").read_bytes())
        mae = [*(metrics["models"][model]["mae"] for model in MODELS), metrics["with_background"]["mae"]]
        figures = [*mae, mae[-1] / metrics["models"]["dnn"]["mae"], metrics["intervals"]["coverage"]]
        rows.append([name, *(f"{figure:.2f}" for figure in figures), str(metrics["rows"])])
    show_table(["MAE, sone", *MODELS, "with a background", "that over dnn", "in interval", "rows"], rows)
    if "seats-varied" in names:
        show_new_sounds(arguments.out / "seats-varied", arguments.events)


if __name__ == "__main__":
    main()
