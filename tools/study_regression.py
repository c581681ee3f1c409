"""Score the default model against a line on dB(A), under simulated juries of many tastes.

    python tools/study_regression.py OUT [--events DIR] [--half 0|1] [--seed N] [--juries N]

Each jury is scored on unseen groups, in four folds. A figure is the mean absolute error over the line's:
the mean over the juries and, in brackets, the worst.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from study_juries import NARROW, TASTES, Jury, jury_metrics, matched, random_jury
from study_sounds import RATE_HZ, SIMULATED, as_scores, events, kept, random_taste, study_parser

from soundq_tf.console.output import show_table
from soundq_tf.evaluation.domain import Described
from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.features.runtime import start_tensorflow
from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.interior.baselines import LevelLine
from soundq_tf.interior.combined import Combined
from soundq_tf.interior.estimator import InteriorEstimator
from soundq_tf.interior.perceptual import Compact
from soundq_tf.jury.scale import Scale

Columns = Mapping[str, np.ndarray]

FOLDS, SCALE = 4, Scale(1, 10)
STANDARD_ERROR = 0.15  # points, as of thirty jurors who agree closely
SIZES = (6, 12, 20, 40, 70)  # the most recordings on the training side


def families(arguments: argparse.Namespace) -> Iterator[tuple[str, Columns, Columns]]:
    """Yield each family's name, what its juries hear, and what the models do."""
    seed, half = arguments.seed, arguments.half
    chosen = tuple(name for name in arguments.simulated if name != "modulated")
    makers = {
        name: partial(make, seed) for name, make in (SIMULATED | NARROW).items() if name.startswith(chosen)
    }
    if arguments.events:
        played = makers[f"events{half}"] = partial(events, seed, arguments.events, half)
        makers[f"events{half}_matched"] = lambda: matched(played(plays=3), seed, 60, colour_db=3)
    for name, clips in makers.items():
        rows = (jury_metrics(clip) for _, clip in clips())
        metrics = kept(arguments.out / f"{name}-{seed}-metrics.npz", rows)
        yield name, metrics, heard(arguments.out / f"{name}-{seed}-heard.npz", clips())


def heard(path: Path, clips: Iterable[tuple]) -> Columns:
    """Describe and embed each clip, unless that has been done. Keep its group, and what follows its sound."""

    def rows() -> Iterator[dict[str, object]]:
        start_tensorflow()
        from soundq_tf.features.hearing import Descriptors
        from soundq_tf.features.pipeline import traced
        from soundq_tf.models.pretrained import embedder

        layers = {
            "descriptors": traced(Descriptors, spectrum=True),
            "compact_descriptors": traced(Descriptors, spectrum=True, compact=True),
            "embedding": traced(embedder),
        }
        for group, clip, *rest in clips:
            missing = max(RATE_HZ - len(clip), 0)
            batch = np.pad(clip, (missing // 2, missing - missing // 2))[None].astype("float32")
            yield {"groups": group, "rest": rest} | {name: each(batch) for name, each in layers.items()}

    return kept(path, rows())


def errors(
    kinds: Sequence[type[InteriorEstimator]],
    sounds: Columns,
    jury: Jury,
    seed: int,
    trained: int | None = None,
    grouped: bool = True,
) -> tuple[np.ndarray, float]:
    """Give each model's error, and the share of the last one's fits that kept the network.

    At most ``trained`` recordings are on the training side. If not ``grouped``, no groups are known.
    """
    groups, whole = sounds["groups"] if grouped else np.arange(len(jury.scores)), np.ones(1)
    X = pd.DataFrame({"embedding": list(sounds["embedding"]), "standard_error": jury.standard_error})
    X["checked"], X["covariates"] = SimpleNamespace(shares=whole), [{}] * len(X)
    for column in ("descriptors", "compact_descriptors"):
        named = (dict(zip([*DESCRIPTORS, *SPECTRUM], row[0], strict=True)) for row in sounds[column])
        X[column] = [Described(row, whole, whole) for row in named]
    sums, used = np.zeros(len(kinds)), []
    for fold in grouped_folds(groups, FOLDS, seed):
        train, test = np.random.default_rng(seed).permutation(fold.train)[:trained], fold.test
        models = [kind(scale=SCALE).fit(X.iloc[train], jury.scores[train], groups[train]) for kind in kinds]
        sums += [np.abs(model.predict(X.iloc[test]) - jury.scores[test]).sum() for model in models]
        used.append(getattr(models[-1], "probe_", None) is not None)
    return sums / len(X), float(np.mean(used))


def plain_jury(agreed: np.ndarray, random: np.random.Generator) -> Jury:
    """Give a jury without a whim."""
    return Jury(random.normal(agreed, STANDARD_ERROR), STANDARD_ERROR)


def summary(ratios: Iterable[float]) -> str:
    """Give the mean and the worst."""
    ratios = np.array(list(ratios))
    return f"{ratios.mean():.2f} ({ratios.max():.2f})"


def over_line(*arguments: object, kind: type[InteriorEstimator] = Combined) -> float:
    """Give a model's error over the line's. The arguments are those of ``errors``."""
    (line, model), _ = errors([LevelLine, kind], *arguments)
    return model / line


def plain_juries(metrics: Columns, sounds: Columns, random: np.random.Generator) -> None:
    """Score tastes that the metrics hold exactly, and a whim for some groups that they do not hold at all."""
    level_db, (names, group) = metrics["laeq_db"], np.unique(sounds["groups"], return_inverse=True)
    whims_db = (random.normal(0, random.uniform(0.3, 2) * level_db.std(), len(names)) for _ in range(6))
    tastes = {
        "sparse": [random_taste(metrics, random) for _ in range(24)],
        "level alone": [as_scores(level_db)] * 6,
        "level and a whim": [as_scores(level_db + whim_db[group]) for whim_db in whims_db],
    }
    rows = []
    for name, agreed in tastes.items():
        cases = [(sounds, plain_jury(each, random), seed) for seed, each in enumerate(agreed)]
        ratios = [[over_line(*case, trained) for case in cases] for trained in (6, 20, None)]
        ratios.append([over_line(*case, kind=Compact) for case in cases])
        rows.append([f"{name} ({len(cases)})", *map(summary, ratios)])
    show_table(["events, jury", "trained on 6", "on 20", "on all", "compact, on all"], rows)


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument("--juries", type=int, default=1, help="for each taste and family of sounds")
    arguments = parser.parse_args()
    random, rows = np.random.default_rng(arguments.seed + 1), []
    for name, metrics, sounds in families(arguments):
        if name == f"events{arguments.half}":
            plain_juries(metrics, sounds, random)
        for seed, taste in enumerate(list(TASTES) * arguments.juries):
            case = sounds, random_jury(taste, metrics, sounds["groups"], random), seed
            ratios = {f"on {trained}": over_line(*case, trained) for trained in SIZES}
            ratios["on 70, no groups"] = over_line(*case, SIZES[-1], False)
            rows.append({"sounds": name, "taste": taste} | ratios)
    table = pd.DataFrame(rows)
    for key in ("sounds", "taste"):
        each = table.groupby(key, sort=False)[list(ratios)].agg(summary)
        show_table([key, *ratios], [*each.itertuples(), ["all", *table[list(ratios)].agg(summary)]])
    print("Share of the juries over 1.1:", *(f"{share:.0%}" for share in (table[list(ratios)] > 1.1).mean()))


if __name__ == "__main__":
    main()
