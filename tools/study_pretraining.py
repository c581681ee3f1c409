"""Score the pretrained network, alone and combined with the hearing model, under simulated juries.

    python tools/study_pretraining.py OUT [--events DIR] [--half 0|1] [--seed N]

Each jury is scored on unseen groups, in four folds. A figure is a ratio of mean absolute errors: the mean
over the juries and, in brackets, the worst. "Used" is the share of the default's fits that kept the network.
OUT may be that of study_regression.py.
"""

import argparse
from collections.abc import Iterable, Iterator

import numpy as np
from study_juries import Jury, random_jury
from study_regression import Columns, errors, families, heard, plain_jury, summary
from study_sounds import as_scores, study_parser
from study_ticks import TICKS, ticking

from soundq_tf.console.output import show_table
from soundq_tf.interior.baselines import LevelLine
from soundq_tf.interior.combined import Combined, Pretrained
from soundq_tf.interior.perceptual import Perceptual

MODELS = (LevelLine, Pretrained, Perceptual, Combined)
TASTES = ("published", "penalties", "sparse", "spectral")


def ratios(sounds: Columns, juries: Iterable[Jury]) -> list[str]:
    """Sum up several juries."""
    found, used = zip(*(errors(MODELS, sounds, jury, seed) for seed, jury in enumerate(juries)), strict=True)
    line, network, hearing, default = np.transpose(found)
    return [*map(summary, (network / line, hearing / line, default / hearing)), f"{np.mean(used):.0%}"]


def rows(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Yield the tastes for one kind of tick, and then those that the standards' metrics hold."""
    seed, random = arguments.seed, np.random.default_rng(arguments.seed + 1)
    for name in TICKS:
        sounds = heard(arguments.out / f"{name}-{seed}-heard.npz", ticking(name, seed))
        yield [f"ticks: {name}", *ratios(sounds, [plain_jury(as_scores(sounds["rest"][:, 0]), random)])]
    for name, metrics, sounds in families(arguments):
        juries = (random_jury(taste, metrics, sounds["groups"], random) for taste in TASTES)
        yield [name, *ratios(sounds, juries)]


def main() -> None:
    header = ["sounds", "network / line", "hearing / line", "default / hearing", "used"]
    show_table(header, list(rows(study_parser(__doc__).parse_args())))


if __name__ == "__main__":
    main()
