"""The columns of a jury sheet: which holds what, and whether its scores are on the scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.cells import column_letter
from soundq_tf.io.names import folded, listed, statistic, summaries
from soundq_tf.io.tables import Table
from soundq_tf.jury.scale import Scale
from soundq_tf.jury.vocabulary import role

_MAX_CONDITIONS = 10


@dataclass(frozen=True)
class Columns:
    """A table, seen as a jury sheet on a scale."""

    table: Table
    scale: Scale

    @cached_property
    def roles(self) -> dict[int, str | None]:
        """What each column's heading says that it holds."""
        roles = {column: role(self.table.header[column]) for column in self.table.columns}
        # After the score, a column of numbers headed "raters" counts them and does not name them.
        scores = [column for column in roles if roles[column] == "score"] + self.stating("mean")
        first_score = min(scores, default=len(self.table.header))
        roles |= {column: "detail" for column in self.stating("count") if column > first_score}
        first = self.table.columns[0]
        if self.table.header_row.cells and not self.table.header[first] and self.counts_up(first):
            roles[first] = "detail"  # the index that pandas and R write
        return roles

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold numbers."""
        return [column for column in self.table.columns if self.table.is_numeric(column)]

    def counts_up(self, column: int) -> bool:
        """Tell whether a column numbers the rows, from 0 or from 1."""
        cells = self.table.text(column)
        start = int(cells[0] != "0")
        return cells == [str(number) for number in range(start, start + len(cells))]

    def having(self, wanted: str) -> list[int]:
        """The columns whose heading has this role."""
        return [column for column, found in self.roles.items() if found == wanted]

    def stating(self, kind: str) -> list[int]:
        """The numeric columns that state this statistic, such as the mean."""
        return [column for column in self.numeric if statistic(self.table.header[column]) == kind]

    def possible_scores(self, *taken: int | None) -> list[int]:
        """The numeric columns that are not names, summaries, or details such as a speed or an age."""
        others = {*taken, *summaries(self.table.header)}
        return [
            column
            for column in self.numeric
            if column not in others and self.roles[column] not in ("rater", "sound", "condition", "detail")
        ]

    def without_quantities(self, candidates: list[int]) -> list[int]:
        """Leave out columns such as "Loudness" or "Score", if they stand beside a grid's other columns."""
        plain = [column for column in candidates if self.roles[column] not in ("score", "quantity")]
        return plain if len(plain) > 1 else candidates

    def choose(self, what: str, given: str | None) -> int | None:
        """Find the column that the user named, by heading or by letter, or else the one headed ``what``."""
        if given is not None:
            letters = {column_letter(column): column for column in self.table.columns}
            by_letter = self.table.find(given) is None and given.upper() in letters
            return letters[given.upper()] if by_letter else self.table.index(given)
        candidates = [column for column in self.having(what) if any(self.table.text(column))]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        # "Sound no." beside "File name": either will do if they agree, but the file's name finds the file.
        cells = [self.table.text(column) for column in candidates]
        if {len(set(column)) for column in cells} != {len(set(zip(*cells, strict=True)))}:
            raise self.unclear(what, candidates)
        numeric = set(self.numeric)
        return min(candidates, key=lambda c: (c in numeric, "file" not in self.table.header[c].lower()))

    def unclear(self, what: str, candidates: list[int], otherwise: str = "") -> InputError:
        """The error that names the candidates for a column, and the option that settles it."""
        names = listed(map(self.table.label, candidates or self.table.columns))
        return InputError(
            f"{self.table.source}: cannot tell which column holds the {what}s. "
            f"Give --{what}-column from: {names}.{otherwise}"
        )

    def scores(self, column: int) -> np.ndarray:
        """Read a column of scores; NaN where there is none."""
        scores = self.table.numbers(column)
        low, high = self.scale.limits
        for row in np.flatnonzero((scores < low) | (scores > high))[:1]:
            raise InputError(
                f"{self.table.address(row, column)}: the score {self.table.rows[row][column]} is outside the "
                f"scale, {low:g} to {high:g}. Correct the cell or --scale."
            )
        return scores

    def names(self, column: int, needed: np.ndarray) -> np.ndarray:
        """Read a column of names, which the rows marked as ``needed`` must have."""
        names = np.array(self.table.text(column), dtype=object)
        for row in np.flatnonzero(needed & (names == ""))[:1]:
            raise InputError(f"{self.table.address(row, column)}: this row has a score but no name. Add it.")
        return names

    def sound_names(self, column: int, needed: np.ndarray, rater: int | None = None) -> np.ndarray:
        """Read the names of sounds. One vehicle in two conditions is two sounds: Golf/idle and Golf/80."""
        names = self.names(column, needed)
        raters = [""] * len(names) if rater is None else self.table.text(rater)
        for condition in [c for c in self.having("condition") if c not in (column, rater)][:_MAX_CONDITIONS]:
            cells = np.array(self.table.text(condition), dtype=object)
            heard = set(zip(raters, names, map(folded, cells), strict=True))
            if all(cells[needed]) and len(heard) > len({(who, name) for who, name, _ in heard}):
                names = np.where(names == "", "", names + "/" + cells)
        return names
