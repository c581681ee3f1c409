"""Time reading and judging simulated jury sheets, and the same statistics in pingouin and choix.

Needs the packages of the test extra. Each figure is the best of three runs, without imports.
"""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import choix
import numpy as np
import pandas as pd
import pingouin

from soundq_tf.console.options import SheetOptions
from soundq_tf.console.output import show_table
from soundq_tf.jury.paired import PENALTY
from soundq_tf.jury.verdict import judge_sheet


def ratings(sounds: int, raters: int) -> pd.DataFrame:
    scores = np.random.default_rng(0).normal(np.linspace(2, 9, sounds), 1, (raters, sounds))
    table = pd.DataFrame(scores.round().clip(1, 10)).stack()
    return table.rename_axis(["rater", "sound"]).reset_index(name="score")


def choices(sounds: int, raters: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    rows = [
        (rater, a, b) if random.logistic() < 6 * (a - b) / sounds else (rater, b, a)
        for rater in range(raters)
        for a, b in combinations(range(sounds), 2)
    ]
    return pd.DataFrame(rows, columns=["rater", "winner", "loser"])


def with_pingouin(path: Path) -> None:
    table = pd.read_csv(path)
    pingouin.intraclass_corr(table, "sound", "rater", "score")
    pingouin.friedman(table, "score", "sound", "rater")


def with_choix(path: Path) -> None:
    pairs = pd.read_csv(path)[["winner", "loser"]].to_numpy()
    choix.ilsr_pairwise(pairs.max() + 1, pairs.tolist(), alpha=PENALTY)


def seconds(job: Callable[[], object]) -> str:
    return f"{min(timeit.repeat(job, number=1, repeat=3)):.3f}"


def main() -> None:
    cases = [
        (ratings, 48, 40, with_pingouin),
        (ratings, 500, 200, with_pingouin),
        (choices, 30, 40, with_choix),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sheet.csv"
        for make, sounds, raters, peer in cases:
            make(sounds, raters).to_csv(path, index=False)
            ours = seconds(partial(judge_sheet, path, SheetOptions(scale=(1, 10))))
            name = f"{make.__name__}: {sounds} sounds, {raters} raters"
            rows.append([name, peer.__name__.removeprefix("with_"), ours, seconds(partial(peer, path))])
    show_table(["sheet", "peer", "judge_sheet, s", "peer, s"], rows, text_columns=2)


if __name__ == "__main__":
    main()
