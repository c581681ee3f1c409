"""Measure how often the intervals of ``compare`` and ``target`` hold the truth, under simulated juries.

    python tools/study_design.py OUT [--events DIR] [--half 0|1] [--seed N] [--juries N] [--targets N]

Each jury has a random taste, made from the standard metrics, and rates 12 or 36 sounds of a family. The
variants and the targets are made from sounds of other groups. Seed 0 and half 0 served to set the constants.
"""

import pickle
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal
from study_sounds import (
    RATE_HZ,
    SIMULATED,
    Clips,
    Random,
    events,
    exported,
    random_taste,
    study_parser,
    true_metrics,
)

from soundq_tf import acoustics
from soundq_tf.deploy.explain import OCTAVES_HZ, peaking_filter
from soundq_tf.evaluation.domain import Described
from soundq_tf.evaluation.familiarity import coarse_spectra
from soundq_tf.evaluation.intervals import conformal_margin
from soundq_tf.features.scales import DESCRIPTORS, LEVEL, SPECTRUM
from soundq_tf.interior.assessment import domain_of
from soundq_tf.interior.perceptual import Perceptual
from soundq_tf.interior.predictor import Analysis, InteriorPredictor
from soundq_tf.interior.targeting import target
from soundq_tf.io.recordings import Recording
from soundq_tf.jury.scale import Scale
from soundq_tf.simulate.signals import at_level

Card = dict[str, Any]
Rate = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[Rate, Card]]

SCALE, COLUMNS = Scale(1, 10), [*DESCRIPTORS, *SPECTRUM]
FAMILIES = ("cabins", "electric", "fans")
TRAINED, UNSEEN, FOLDS = (12, 36), 10, 4
STANDARD_ERROR = 0.15  # points, as of thirty jurors
TIME_S = np.arange(5 * RATE_HZ // 2) / RATE_HZ


def louder(sound: np.ndarray, random: Random) -> np.ndarray:
    return sound * 10 ** (random.choice([-1, 1]) * random.uniform(0.5, 5) / 20)


def one_octave(sound: np.ndarray, random: Random) -> np.ndarray:
    gain_db = random.choice([-1, 1]) * random.uniform(2, 9)
    return signal.lfilter(*peaking_filter(random.choice(OCTAVES_HZ[1:-1]), gain_db), sound)


def damped(sound: np.ndarray, random: Random) -> np.ndarray:
    """Lower all above a corner, as more insulation does."""
    above = signal.filtfilt(*signal.butter(1, np.exp(random.uniform(5.5, 8)), "high", fs=RATE_HZ), sound)
    return sound - random.uniform(0.2, 0.65) * above


def whining(sound: np.ndarray, random: Random) -> np.ndarray:
    tone = np.sin(2 * np.pi * np.exp(random.uniform(5.7, 8.7)) * TIME_S)
    return sound + at_level(tone, acoustics.laeq(sound, RATE_HZ) - random.uniform(5, 22))


def modulated(sound: np.ndarray, random: Random) -> np.ndarray:
    return sound * (
        1 + random.uniform(0.05, 0.3) * np.sin(2 * np.pi * np.exp(random.uniform(0.7, 4.3)) * TIME_S)
    )


VARIANTS: tuple[Callable[[np.ndarray, Random], np.ndarray], ...] = (
    louder,
    one_octave,
    damped,
    whining,
    modulated,
)


@dataclass(frozen=True)
class Family:
    """The rows of ``sounds`` and ``truth`` are the training sounds, then each unseen one and its variants."""

    groups: np.ndarray
    sounds: list[Described]
    truth: pd.DataFrame
    unseen_pa: list[np.ndarray]


def descriptors(pressure_pa: np.ndarray) -> np.ndarray:
    """Describe (batch, samples)."""
    return exported("full")[0].run(None, {"pressure_pa": pressure_pa.astype("float32")})[0]


def measured(clips: Clips, random: Random, path: Path) -> Family:
    """Split a family by its groups, make the variants and measure them all, unless that has been done."""
    if not path.exists():
        groups, sounds = zip(*((group, clip[: len(TIME_S)]) for group, clip in clips), strict=True)
        rows = random.permutation([n for n, sound in enumerate(sounds) if sound[-RATE_HZ:].std() > 1e-4])
        number = random.permutation(len(set(groups)))[np.unique(groups, return_inverse=True)[1]]
        train, unseen = rows[number[rows] % 3 > 0][: max(TRAINED)], rows[number[rows] % 3 == 0][:UNSEEN]
        played = [sounds[n] for n in train]
        for n in unseen:
            played += [sounds[n], *(variant(sounds[n], random) for variant in VARIANTS)]
        described = [
            Described(
                dict(zip(COLUMNS, descriptors(s[None]).T, strict=True)),
                coarse_spectra(s[None], RATE_HZ),
                np.ones(1),
            )
            for s in played
        ]
        truth = pd.DataFrame(map(true_metrics, played))
        path.write_bytes(pickle.dumps((number[train], described, truth, [sounds[n] for n in unseen])))
    return Family(*pickle.loads(path.read_bytes()))


def families(arguments: Namespace) -> Iterator[tuple[str, Family]]:
    clips = {name: SIMULATED[name](arguments.seed) for name in FAMILIES}
    if arguments.events:
        clips[f"events{arguments.half}"] = events(arguments.seed, arguments.events, arguments.half, plays=3)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(clips):
        path = arguments.out / f"design-{name}-{arguments.seed}.pickle"
        yield name, measured(clips[name], np.random.default_rng([arguments.seed, number]), path)


class Jury:
    """A taste, and the predictors that a run would keep after its ratings of the first training sounds."""

    def __init__(self, family: Family, seed: list[int], trained: int) -> None:
        self._family, self._seed, random = family, seed, np.random.default_rng([*seed, 1])
        self.truth, self._groups = self.scores(family.truth), family.groups[:trained]
        self._rated = self.truth[:trained] + random.normal(0, STANDARD_ERROR, trained)
        self._values = np.concatenate([sound.matrix(COLUMNS) for sound in family.sounds[:trained]])

    def scores(self, metrics: pd.DataFrame) -> np.ndarray:
        """Give the true scores of any sounds."""
        known = len(self._family.groups)
        every = pd.concat([self._family.truth[:known], metrics])
        columns = {name: every[name].to_numpy() for name in every}
        return random_taste(columns, np.random.default_rng(self._seed), known)[known:]

    def run(self, fit: Fit) -> tuple[Rate, Card]:
        """Fit a model, and set its margin on unseen groups, as ``InteriorRegressor`` does."""
        values, rated, groups = self._values, self._rated, self._groups
        errors, fold = np.empty(len(rated)), np.unique(groups, return_inverse=True)[1] % FOLDS
        for test in (fold == number for number in set(fold)):
            errors[test] = fit(values[~test], rated[~test], groups[~test])[0](values[test]) - rated[test]
        rate, card = fit(values, rated, groups)
        return rate, card | {
            "scale": asdict(SCALE),
            "margin": conformal_margin(errors),
            "descriptors": list(DESCRIPTORS),
            "domain": asdict(domain_of(self._family.sounds[: len(rated)], groups)),
            **{"covariates": {}, "predictors": [], "channel_counts": [1], "field": "free", "fade_s": 0},
        }


def perceptual(values: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> tuple[Rate, Card]:
    errors = pd.DataFrame({"standard_error": np.full(len(scores), STANDARD_ERROR)})
    (model := Perceptual(scale=SCALE)).prior_ = None
    model._regress(list(DESCRIPTORS), values, errors, scores, groups)
    return lambda new: model._scores(new).clip(*SCALE.limits), model.card()


def level_line(values: np.ndarray, scores: np.ndarray, _: np.ndarray) -> tuple[Rate, Card]:
    line = np.polyfit(values[:, (level := list(DESCRIPTORS).index(LEVEL))], scores, 1)
    return lambda new: np.polyval(line, new[:, level]).clip(*SCALE.limits), {}


def predictor_of(rate: Rate, card: Card) -> InteriorPredictor:
    def model(pressure_pa: np.ndarray) -> dict[str, np.ndarray]:
        values = descriptors(pressure_pa)
        return {"descriptors": values[:, : len(DESCRIPTORS)], "score": rate(values)}

    return InteriorPredictor(model, card)


def pairs(family: Family) -> Iterator[tuple[str, int, int]]:
    """Yield the kind and the rows of each variant against its original, and of unrelated sounds."""
    originals = range(len(family.groups), len(family.sounds), len(VARIANTS) + 1)
    for number, row in enumerate(originals):
        yield from ((variant.__name__, row, row + n) for n, variant in enumerate(VARIANTS, 1))
        yield "another sound", row, originals[number - 1]


def differences(family: Family, jury: Jury, rate: Rate, card: Card) -> Iterator[Card]:
    """Put each pair to a predictor. The sounds are described already, so their analyses are made here."""
    predictor, analyses = predictor_of(rate, card), {}
    for row, sound in list(enumerate(family.sounds))[len(family.groups) :]:
        values, half_width = sound.matrix(COLUMNS), card["margin"] * predictor.domain.widening(sound)
        rating = predictor.rating(rate(values)[0], half_width, "")
        analyses[row] = Analysis(rating, half_width, sound, dict(zip(COLUMNS, values[0], strict=True)))
    for kind, a, b in pairs(family):
        one, other = analyses[a], analyses[b]
        error = other.rating.score - one.rating.score - (jury.truth[b] - jury.truth[a])
        half_width = predictor.difference_half_width(one, other)
        yield {
            "kind": kind,
            "held": abs(error) <= half_width,
            "width": half_width / (one.half_width + other.half_width),
        }


def changed(jury: Jury, predictor: InteriorPredictor, sound_pa: np.ndarray, random: Random) -> Card:
    """Ask for 0.5 to 2.5 points more. Every third sound gets a whine first."""
    sound = Recording(whining(sound_pa, random) if random.random() < 1 / 3 else sound_pa, RATE_HZ)
    found = target(predictor, sound, min(predictor.score(sound) + random.uniform(0.5, 2.5), SCALE.best))
    before, after = jury.scores(
        pd.DataFrame(true_metrics(each.pressure_pa[0]) for each in (sound, found.sound))
    )
    return {
        "score held": found.after.low <= after <= found.after.high,
        "change held": found.difference[0] <= after - before <= found.difference[1],
        "reached": found.reached,
        "half-width": (found.after.high - found.after.low) / 2,
        "promised": found.after.score - found.before.score,
        "gained": after - before,
    }


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument("--juries", type=int, default=16, help="for each family")
    parser.add_argument("--targets", type=int, default=16, help="for each family; one to a jury")
    arguments, compared, targets = parser.parse_args(), [], []
    for number, (name, family) in enumerate(families(arguments)):
        for n in range(arguments.juries):
            seed, trained = [arguments.seed, number, n], TRAINED[n % 2]
            jury, case = Jury(family, seed, trained), {"sounds": name, "trained on": trained}
            rate, card = jury.run(perceptual)
            without = {key: value for key, value in card.items() if key != "posterior"}
            runs = {
                "perceptual": (rate, card),
                "no posterior": (rate, without),
                "level_line": jury.run(level_line),
            }
            for model, run in runs.items():
                compared += [case | row | {"model": model} for row in differences(family, jury, *run)]
            if n < arguments.targets:
                sound_pa, random = (
                    family.unseen_pa[n // 2 % len(family.unseen_pa)],
                    np.random.default_rng([*seed, 2]),
                )
                targets.append(case | changed(jury, predictor_of(rate, card), sound_pa, random))

    table = pd.DataFrame(compared)
    variants = table[table["kind"] != "another sound"]
    print("Differences: the share held, and the median width over that of the two sounds' own intervals")
    for rows, by in (
        (variants, "sounds"),
        (variants, "trained on"),
        (table, "kind"),
        (variants.assign(all=""), "all"),
    ):
        print(
            rows.groupby([by, "model"])
            .agg({"held": "mean", "width": "median"})
            .unstack()
            .round(2)
            .to_string(),
            "\n",
        )
    if len(table := pd.DataFrame(targets)):
        print("Targets: means")
        for by in ("sounds", "trained on", "all"):
            print(table.assign(all="").groupby(by)[list(table)[2:]].mean().round(2), "\n")


if __name__ == "__main__":
    main()
