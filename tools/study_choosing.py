"""Do 20 sounds chosen from 200 train a better model than 20 at random?

    python tools/study_choosing.py [--fleets N] [--tastes N] [--draws N] [--seed N]

Each simulated fleet is measured once, and its sounds are chosen before any jury exists. Juries of random
taste then rate it. The default model is fitted to the chosen sounds, to random ones, and to all
200, and its mean absolute error against the jury's true scores is taken over the sounds that it was not
fitted to. The last is scored on its own training sounds: it shows the part of the error that no choice can
remove. A fleet takes about a minute.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

import soundq_tf as sq
from soundq_tf.console.output import say, show_table
from soundq_tf.interior.choosing import choose_sounds
from soundq_tf.interior.listening import describe_excerpts
from soundq_tf.io.cache import open_cache
from soundq_tf.jury.listening.design import Design
from soundq_tf.jury.listening.excerpts import METRICS, Excerpt, measure_excerpts
from soundq_tf.simulate.cabin import simulate_fleet
from soundq_tf.simulate.jurors import Taste, consensus
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ

ARCHIVE, CHOSEN = 200, 20
JURORS = (30, 8)
JUROR_DEVIATION = 0.75  # points, as for the reliable jurors of the simulated example


def errors(seed: int, tastes: int, draws: int) -> Iterator[np.ndarray]:
    """Yield, for each taste, (jury sizes, 3): the errors with chosen sounds, random ones and all."""
    cabins, cache = islice(simulate_fleet(ARCHIVE, seed), ARCHIVE), open_cache()
    recordings = [sq.Recording(cabin.pressure_pa, SAMPLE_RATE_HZ, cabin.name) for cabin in cabins]
    excerpts = [Excerpt.of(each, Design()) for each in recordings]
    measured = measure_excerpts(excerpts, cache)[list(METRICS)]
    chosen = choose_sounds(describe_excerpts(excerpts, cache), measured, CHOSEN)
    metrics = {name: measured[name].to_numpy() for name in METRICS}
    # The pretrained network takes no part below 40 recordings, so it is left out for all.
    model = sq.InteriorRegressor(scale=(1, 10), combine=False).fit(recordings, consensus(metrics, Taste()))
    random, everything = np.random.default_rng(seed), np.arange(ARCHIVE)

    def error(rows: np.ndarray, true: np.ndarray, jurors: int, noise: np.ndarray) -> float:
        standard_error = JUROR_DEVIATION / np.sqrt(jurors)
        table = model.data_.X.assign(standard_error=standard_error)
        data = replace(model.data_, X=table, y=(true + standard_error * noise).clip(1, 10))
        missed = np.abs(model.estimator_.fitted_to(data.take(rows), seed).predict(table) - true)
        return float(np.mean(missed if len(rows) == ARCHIVE else np.delete(missed, rows)))

    for _ in range(tastes):
        level = random.random()
        taste = Taste(level, 1 - level, *random.uniform(0, 1.2, 4))
        true = consensus(metrics, taste)
        noise = random.standard_normal(ARCHIVE)
        sets = [chosen, *(random.permutation(ARCHIVE)[:CHOSEN] for _ in range(draws)), everything]
        found = np.array([[error(rows, true, jurors, noise) for rows in sets] for jurors in JURORS])
        yield np.column_stack([found[:, 0], found[:, 1:-1].mean(axis=1), found[:, -1]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"fleets": 8, "tastes": 16, "draws": 3, "seed": 11}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.fleets)
    found = [list(errors(seed, arguments.tastes, arguments.draws)) for seed in seeds]
    say(f"Mean absolute error in points, over {arguments.fleets} fleets and {arguments.tastes} tastes each.")
    rows = []
    for jurors, by_fleet in zip(JURORS, np.mean(found, axis=1).swapaxes(0, 1), strict=True):
        means, ratios = by_fleet.mean(axis=0), by_fleet[:, 0] / by_fleet[:, 1]
        ratio = f"{means[0] / means[1]:.3f} ± {ratios.std(ddof=1) / np.sqrt(len(ratios)):.3f}"
        rows.append(
            [jurors, *(f"{x:.3f}" for x in means), ratio, f"{ratios.min():.2f} to {ratios.max():.2f}"]
        )
    show_table(["jurors", "chosen", "random", f"all {ARCHIVE}", "ratio ± standard error", "by fleet"], rows)


if __name__ == "__main__":
    main()
