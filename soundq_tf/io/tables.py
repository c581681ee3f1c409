"""The one reader of tables: a header row and the rows below it, from a CSV file or a workbook.

::

    table = read_table("seats.xlsx")
    names = table.text("file")
    n10_sone = table.numbers("n10_sone", required=True)
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.io.cells import Grid, Row, column_letter, is_missing, is_number, read_grid
from soundq_tf.io.names import listed, summaries, words

_MAX_TITLE_ROWS = 100
_BRACKETED = re.compile(r"[\[(].*[\])]")


@dataclass(frozen=True)
class Table:
    """Rows under a header. A column is given by its index, or by its name in any case and punctuation.

    ``notes`` name the rows that were left out, such as a "Mean" row or a footer.
    """

    grid: Grid
    header_row: Row
    rows: list[Row]
    notes: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        """The file, and the sheet if there are several, to start a message."""
        return self.grid.source

    @cached_property
    def _cells(self) -> list[list[str]]:
        """Each column from its name down."""
        rows = [row.cells for row in (self.header_row, *self.rows)]
        width = max(map(len, rows))
        flat = list(chain.from_iterable(c if len(c) == width else c + ("",) * (width - len(c)) for c in rows))
        return [flat[column::width] for column in range(width)]

    @cached_property
    def columns(self) -> list[int]:
        """The indices of the columns that have a name or a value."""
        return [column for column, cells in enumerate(self._cells) if any(cells)]

    @cached_property
    def header(self) -> list[str]:
        """The name of each column, by index; empty where it has none."""
        return [self.header_row[column] for column in range(self.columns[-1] + 1)]

    def label(self, column: int) -> str:
        """Name a column in a message: by its letter where its name does not tell."""
        name, letter = self.header[column], f"column {column_letter(column)}"
        return letter if not name else name if self._uses[name] == 1 else f"{name} ({letter})"

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(self.header)

    def find(self, *names: str) -> int | None:
        """Give the index of the column with the first of these names that the table has, or None."""
        for name in names:
            matches = [column for column in self.columns if self.header[column] == name]
            matches = matches or [c for c in self.columns if _key(self.header[c]) == _key(name) != ""]
            if len(matches) > 1:
                raise InputError(
                    f"{self.source}: columns {' and '.join(map(column_letter, matches[:2]))} are each named "
                    f"{name!r}. Rename or delete all but one."
                )
            if matches:
                return matches[0]
        return None

    def index(self, column: str | int) -> int:
        """Give the index of a column that must exist."""
        index = column if isinstance(column, int) else self.find(column)
        if index is None:
            raise InputError(
                f"{self.source}: has no column {column!r}. Its columns, in row {self.header_row.number}, "
                f"are: {listed(map(self.label, self.columns))}."
            )
        return index

    def address(self, row: int, column: str | int) -> str:
        """Say where a cell is, to start a message. ``row`` is an index into ``rows``."""
        return self.grid.address(self.rows[row], self.index(column))

    def is_numeric(self, column: str | int) -> bool:
        """Tell whether a column has values, and at least half of them are numbers."""
        return _mostly_numbers(self.text(column))

    def text(self, column: str | int, required: bool = False) -> list[str]:
        """Read a column as text. If ``required``, an empty cell is an error."""
        index = self.index(column)
        cells = self._cells[index][1:]
        if required and "" in cells:
            raise self._missing(cells.index(""), index)
        return cells

    def numbers(self, column: str | int, required: bool = False) -> np.ndarray:
        """Read a column as numbers. An empty cell is NaN or, if ``required``, an error."""
        index = self.index(column)
        cells = self.text(index)
        row_of = dict(zip(reversed(cells), reversed(self.rows), strict=True))  # each text is read once
        known = {cell: self.grid.number(row_of[cell], index) for cell in dict.fromkeys(cells)}
        values = np.fromiter(map(known.__getitem__, cells), float, len(cells))
        if required and np.isnan(values).any():
            raise self._missing(int(np.isnan(values).argmax()), index)
        return values

    def _missing(self, row: int, column: int) -> InputError:
        return InputError(
            f"{self.address(row, column)}: {self.label(column)} has no value. Fill it in or delete the row."
        )


def read_table(path: str | Path, sheet: str | None = None, expected: Iterable[str] = ()) -> Table:
    """Read a table with a header row. ``expected`` names of columns help to tell it from title rows."""
    keys = set(map(_key, expected))
    grid = read_grid(path, sheet)
    return table_under(grid, find_header(grid, lambda cell: _key(cell) in keys))


def find_header(grid: Grid, is_expected: Callable[[str], bool]) -> int:
    """Give the index of the header: the first row that spans the table and is not a title."""
    top = grid.rows[:_MAX_TITLE_ROWS]
    filled = [{column for column, cell in enumerate(row.cells) if cell} for row in top]
    uses = Counter(column for columns in filled for column in columns)
    used = {column for column, count in uses.items() if count > 1} or set(uses)
    # The corner may be empty, and so may the name above a column of remarks.
    spans = [
        len(columns & used | {min(used)}) if len(columns) > 1 or len(used) < 3 else 0 for columns in filled
    ]
    wide = [index for index, span in enumerate(spans) if span >= 0.7 * max(spans)]
    is_expected = cache(is_expected)
    hits = {index: sum(map(is_expected, top[index].cells)) for index in wide}
    numeric = [column for column in used if _mostly_numbers(top[index][column] for index in wide[1:])]

    def is_text(row: Row) -> bool:
        return not any(is_number(row[column]) or is_missing(row[column]) for column in numeric)

    named = [index for index in wide if hits[index] > 1 and is_text(top[index])]
    if named:
        return max(named, key=lambda index: hits[index])
    header = wide[0]
    for index in wide[1:]:  # "Date, 3 May" is as wide as a table of two columns
        row = top[index]
        values = [row[column] for column in numeric if not is_missing(row[column])]
        if hits[header] or all(map(is_number, values)):
            break
        if is_text(row) and not _holds_units(row, top[header]):
            header = index
    return header


def table_under(grid: Grid, header: int | None) -> Table:
    """Take the rows below ``grid.rows[header]``, or all rows if there is no header."""
    header_row = Row(0, ()) if header is None else grid.rows[header]
    rows = grid.rows[0 if header is None else header + 1 :]
    rows = [row for row in rows if row.cells != header_row.cells]
    above_numbers = len(rows) > 1 and any(map(is_number, rows[1].cells))
    if above_numbers and header is not None and _holds_units(rows[0], header_row):
        rows = rows[1:]
    rows, notes = _without_footer(rows, sum(map(bool, header_row.cells)))
    if sums := _summary_rows(rows):
        names = listed(_first(row) for row in rows if row.number in sums)
        if len(sums) == len(rows):
            raise InputError(f"{grid.source}: has only the rows {names}. Turn them into columns.")
        notes.append(f"Rows that sum up the others are left out: {names}.")
        rows = [row for row in rows if row.number not in sums]
    if not rows:
        raise InputError(f"{grid.source}: has no rows below its header.")
    width = len(header_row.cells)
    for row in rows if header is not None else []:
        if len(row.cells) > width and any(row.cells[width:]):
            raise InputError(
                f"{grid.source}, row {row.number}: has {len(row.cells)} cells, but the header in row "
                f"{header_row.number} has {width}. Name every column, and put quotes around "
                "a cell that holds the separator, such as a decimal comma."
            )
    return Table(grid, header_row, rows, tuple(notes))


def _without_footer(rows: list[Row], width: int) -> tuple[list[Row], list[str]]:
    """Take off the remarks below a table: lone cells of text, or short rows of text after an empty row."""
    end = len(rows)
    for index in reversed(range(len(rows))):
        cells = list(filter(None, rows[index].cells))
        if width < 3 or len(cells) >= width or any(map(is_number, cells)):
            break
        above = rows[index - 1]
        after_numbers = above.number + 1 < rows[index].number and any(map(is_number, above.cells))
        if (len(cells) == 1 and index == end - 1) or (index and after_numbers):
            end = index
    remarks = listed(f"{row.number} ({_first(row)[:60]})" for row in rows[end:])
    return rows[:end], [f"Rows at the end that hold no values are left out: {remarks}."] * bool(remarks)


def _key(name: str) -> str:
    return "".join(words(name))


def _first(row: Row) -> str:
    return row.cells[0] or next(filter(None, row.cells))


def _mostly_numbers(cells: Iterable[str]) -> bool:
    counts = Counter(cells)
    values = sum(count for cell, count in counts.items() if not is_missing(cell))
    return 0 < values <= 2 * sum(count for cell, count in counts.items() if is_number(cell))


def _holds_units(row: Row, header: Row) -> bool:
    """Analysers write a row of units under the names: in brackets, or with nothing under the first name."""
    cells = [cell for cell in row.cells if not is_missing(cell)]
    if any(map(is_number, cells)):
        return False
    corner = row[header.cells.index(_first(header))]
    return (
        all(map(_BRACKETED.fullmatch, cells or [""]))
        or is_missing(corner)
        or _key(corner) in ("unit", "units")
    )


def _summary_rows(rows: list[Row]) -> set[int]:
    """Find rows such as "Mean". A name that heads several rows is data."""
    counts = Counter(map(_first, rows))
    names = list(counts)
    found = {names[index] for index in summaries(names) if counts[names[index]] == 1}
    return {row.number for row in rows if _first(row) in found} if found else set()
