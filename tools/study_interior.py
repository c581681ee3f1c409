"""Compare the interior models under named tastes, and measure what fine-tuning gains.

    python tools/study_interior.py OUT [--events DIR] [--only NAME...] [--seed N] [--networks]

--events is a folder of ESC-50 clips under their own names, whose second field is the source recording.
They are played at random levels to simulated juries. What is measured of the sounds is kept in OUT.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import soundfile

import soundq_tf as sq
from soundq_tf.console.output import show_table
from soundq_tf.evaluation.dataset import Dataset, with_column
from soundq_tf.interior.data import WarmStart
from soundq_tf.interior.metrics import METRICS, segment_metrics
from soundq_tf.io.recordings import find_recordings
from soundq_tf.jury.options import SheetOptions
from soundq_tf.jury.screening import screen
from soundq_tf.simulate.cabin import Cabin, simulate_fleet, simulate_vehicle
from soundq_tf.simulate.jurors import Taste, consensus, simulate_ratings
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ

INDIFFERENT = Taste(loudness=0, sharpness=0, roughness=0, fluctuation=0, tonality=0)
TASTES = {
    "a mix": Taste(),
    "sharpness": replace(INDIFFERENT, sharpness=2, loudness=0.25),
    "roughness": replace(INDIFFERENT, roughness=2, loudness=0.25),
    "level alone": replace(INDIFFERENT, level=1),
}
SCALE = (1, 10)
EVENT_LEVELS_DB = (45, 75)
VEHICLES, NEW_VEHICLES, NEW_RECORDINGS, TUNED_ON = 8, 6, 18, 10

Clip = tuple[str, np.ndarray, int]  # group, pascals, sample rate


def played(events: Path, seed: int, plays: int = 2) -> Iterator[Clip]:
    """Yield each real clip at random A-weighted levels."""
    random = np.random.default_rng(seed)
    for source in find_recordings(events):
        samples, rate_hz = soundfile.read(source.path)
        for level_db in random.uniform(*EVENT_LEVELS_DB, plays) - sq.acoustics.laeq(samples, rate_hz):
            yield source.name.split("-")[1], samples * 10 ** (level_db / 20), rate_hz


def driven(cabins: Iterable[Cabin]) -> Iterator[Clip]:
    """Yield each simulated cabin sound."""
    return ((each.vehicle, each.pressure_pa, SAMPLE_RATE_HZ) for each in cabins)


def measured(model: sq.InteriorRegressor, clips: Iterable[Clip]) -> Dataset:
    """Give the sounds to draw studies from. Each study puts in its own scores."""
    groups, recordings = [], []
    for group, pressure_pa, rate_hz in clips:
        groups.append(group)
        recordings.append(sq.Recording(np.float32(pressure_pa), rate_hz, f"clip{len(groups)}"))
    data = model.comparison(model.prepare(recordings, np.linspace(*SCALE, len(groups)), groups)).data
    heard = np.array([each.shares @ each.matrix(METRICS) for each in data.X["metrics"]])
    # A knock without its silence is too short for some metrics. Those are measured on the whole clip.
    for row, column in np.argwhere(np.isnan(heard)):
        whole_pa = recordings[row].read(SAMPLE_RATE_HZ).pressure_pa[0]
        (heard[row, column],) = segment_metrics(whole_pa, [list(METRICS)[column]])
    return replace(data, X=with_column(data.X, "heard", heard))


def subset(sounds: Dataset, rows: np.ndarray) -> Dataset:
    """Give some of the sounds."""
    X = sounds.X.iloc[rows].reset_index(drop=True)
    return replace(sounds, X=X, y=sounds.y[rows], groups=sounds.groups[rows])


def true_metrics(sounds: Dataset) -> dict[str, np.ndarray]:
    """Give the standard metrics, which the simulated jurors hear."""
    return dict(zip(METRICS, np.stack(sounds.X["heard"]).T, strict=True))


def rated(sounds: Dataset, taste: Taste, seed: int) -> Dataset:
    """Let forty simulated jurors rate the sounds against each other, and keep those that screening does."""
    ratings = simulate_ratings(consensus(true_metrics(sounds), taste), seed).astype(float)
    ratings = ratings[:, screen(ratings, SheetOptions()).kept]
    errors = ratings.std(axis=1, ddof=1) / np.sqrt(ratings.shape[1])
    return replace(sounds, X=sounds.X.assign(standard_error=errors), y=ratings.mean(axis=1))


def accuracy(model: sq.InteriorRegressor, arguments: argparse.Namespace) -> None:
    """Each model's error on a simulated fleet, and on real events under juries of four tastes."""
    seed, rows = arguments.seed, []
    model.set_params(compact=True, networks=("cnn_bilstm",) * arguments.networks)
    sets = {("fleet", "a mix"): measured(model, driven(simulate_fleet(VEHICLES, seed)))}
    if arguments.events:
        events = measured(model, played(arguments.events, seed))
        sets |= {("events", taste): events for taste in TASTES}
    for (name, taste), sounds in sets.items():
        models = sq.evaluate(model, rated(sounds, TASTES[taste], seed)).metrics["models"]
        mae = {key: np.mean(each["mae_by_seed"]) for key, each in models.items()}
        ratios = mae["perceptual"] / mae["level_line"], mae["compact"] / mae["perceptual"]
        rows.append([name, taste, *(f"{value:.3f}" for value in (*mae.values(), *ratios))])
    show_table(["sounds", "jury", *mae, "over the line", "compact over full"], rows)


def fine_tuning(model: sq.InteriorRegressor, arguments: argparse.Namespace) -> None:
    """Learn from a few recordings of a new vehicle, and rate the others of it."""
    seed, old = arguments.seed, list(simulate_fleet(VEHICLES, arguments.seed))
    new = (islice(simulate_vehicle(VEHICLES + 1 + n, seed), NEW_RECORDINGS) for n in range(NEW_VEHICLES))
    sounds = measured(model, driven(chain(old, *new)))
    sessions = np.split(np.arange(len(sounds.y)), range(len(old), len(sounds.y), NEW_RECORDINGS))
    together = rated(sounds, Taste(), seed)
    juries = {
        "in a session of its own": [rated(subset(sounds, rows), Taste(), seed) for rows in sessions],
        "with the old ones": [subset(together, rows) for rows in sessions],
    }
    table = []
    for name, (fleet, *vehicles) in juries.items():
        earlier, errors = model.fit(fleet).estimator_, []
        for vehicle in vehicles:
            train, test = (subset(vehicle, rows) for rows in np.split(np.arange(NEW_RECORDINGS), [TUNED_ON]))
            train = replace(train, groups=np.arange(TUNED_ON))
            starts = WarmStart(), WarmStart(earlier.posterior_)
            fits = [earlier, *(model.fit(replace(train, warm_start=start)).estimator_ for start in starts)]
            errors.append([np.abs(fit.predict(test.X) - test.y).mean() for fit in fits])
        table.append([name, *(f"{value:.3f}" for value in np.mean(errors, axis=0))])
    show_table(["MAE, new vehicle rated", "old model", "from scratch", "fine-tuned"], table)


def main() -> None:
    studies = {study.__name__: study for study in (accuracy, fine_tuning)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--events", type=Path)
    parser.add_argument("--only", nargs="+", choices=studies, default=studies)
    parser.add_argument("--seed", type=int, default=0, help="for the sounds and the juries")
    parser.add_argument("--networks", action="store_true", help="also score the CNN-BiLSTM")
    arguments = parser.parse_args()
    with sq.open_workspace(cache=arguments.out) as workspace:
        for name in arguments.only:
            studies[name](
                sq.InteriorRegressor(scale=SCALE, networks=(), combine=False, workspace=workspace), arguments
            )


if __name__ == "__main__":
    main()
