"""Sheets of paired comparisons: a row for each choice between two sounds."""

import numpy as np

from soundq_tf.console.options import SheetOptions
from soundq_tf.errors import InputError
from soundq_tf.io.cells import is_missing
from soundq_tf.io.matching import without_suffix
from soundq_tf.io.names import folded, words
from soundq_tf.jury.columns import Columns
from soundq_tf.jury.responses import MAX_PAIRED_SOUNDS, Comparisons, Sheet, name_raters, name_sounds
from soundq_tf.jury.vocabulary import role

_FIRST_WON = (
    dict.fromkeys(("a", "1", "first", "left"), 1.0)
    | dict.fromkeys(("b", "2", "second", "right"), 0.0)
    | dict.fromkeys(("tie", "equal", "same", "=", "no preference", "undecided"), 0.5)
)


def read_choices(columns: Columns, options: SheetOptions) -> Sheet | None:
    """Read a sheet of paired comparisons, or give None if this is not one."""
    table = columns.table
    found = _pair_and_choice(columns, options)
    if found is None:
        return None
    first, second, choice = found
    answered = np.array([not is_missing(cell) for cell in table.text(choice)])
    if not answered.any():
        raise InputError(f"{table.source}: {table.label(choice)} holds no choice.")
    pairs = np.column_stack([columns.names(column, answered) for column in (first, second)])[answered]
    first_won = _outcomes(columns, choice, pairs, np.flatnonzero(answered))
    rater = columns.choose("rater", options.rater_column)
    raters = ["all"] * len(pairs) if rater is None else list(columns.names(rater, answered)[answered])
    sounds = name_sounds(table.source, list(pairs.ravel()), MAX_PAIRED_SOUNDS)

    heading = set(words(table.header[choice]))
    if heading & {"worse", "annoying"}:
        better = False
    elif heading & {"preferred", "preference", "better"}:
        better = True
    else:  # "Choice" does not say what was asked, but the scale does: the chosen sound scores higher.
        better = columns.scale.best > columns.scale.worst
    comparisons = Comparisons(
        name_raters(table.source, raters),
        sounds.names,
        first=sounds.index[0::2],
        second=sounds.index[1::2],
        first_won=first_won if better else 1 - first_won,
    )
    chosen = "better" if better else "worse"
    return Sheet(comparisons, f"paired comparisons in which {table.label(choice)!r} is the {chosen} sound")


def _pair_and_choice(columns: Columns, options: SheetOptions) -> tuple[int, int, int] | None:
    header = columns.table.header
    choices = columns.having("choice")
    if choices and (losers := columns.having("loser")):
        return choices[0], losers[0], choices[0]
    pair = columns.having("first") + columns.having("second")
    if len(pair) != 2:  # "Sound 1" and "Sound 2"
        pair = [c for c in columns.roles if header[c][-1:].isdigit() and role(header[c][:-1]) == "sound"]
    # Raters may be called A and B too, but their columns hold numbers and there is no column of choices.
    if len(pair) != 2 or (not choices and set(pair) & set(columns.numeric)):
        return None
    if options.score_column is not None:
        choice = columns.choose("score", options.score_column)
    else:
        choices = choices or columns.having("score")
        choice = choices[0] if len(choices) == 1 else None
    if choice is None:
        raise columns.unclear("score", choices, " For paired comparisons, that is the column of choices.")
    return pair[0], pair[1], choice


def _outcomes(columns: Columns, choice: int, pairs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Read the choices as names of sounds or else as A and B, but not as a mixture: a sound may be "A"."""
    table = columns.table
    cells = np.array(table.text(choice), dtype=object)[rows]
    keys = {cell: without_suffix(folded(cell)) for cell in {*cells, *pairs.ravel()}}
    by_place = np.array([_FIRST_WON.get(keys[cell], np.nan) for cell in cells])
    by_name = np.array(
        [
            1.0 if keys[cell] == keys[first] else 0.0 if keys[cell] == keys[second] else np.nan
            for cell, (first, second) in zip(cells, pairs, strict=True)
        ]
    )
    by_name[by_place == 0.5] = 0.5
    outcomes = min(by_name, by_place, key=lambda reading: np.isnan(reading).sum())
    for bad in np.flatnonzero(np.isnan(outcomes))[:1]:
        options = "{!r}, {!r}".format(*pairs[bad]) if outcomes is by_name else "A or 1, B or 2,"
        raise InputError(f"{table.address(rows[bad], choice)}: {cells[bad]!r} is not {options} or 'tie'.")
    return outcomes
