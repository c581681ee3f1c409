"""The cells of a CSV file or a worksheet, as text, each with its address."""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from soundq_tf.errors import InputError
from soundq_tf.io.names import folded, listed
from soundq_tf.io.writing import unescaped

MAX_BYTES = 2**25
MAX_CELLS = 2_000_000
MAX_COLUMNS = 16_384

_MAX_UNPACKED_BYTES = 2**28
_MAX_FORMATTED_CELLS = 25 * MAX_CELLS  # a sheet's stated extent includes cells that are only formatted
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATORS = "\t;|,"  # a comma is last, since it is also a decimal mark
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2**17
_END = "end of the table"
_INVISIBLE = re.compile("[\0\x1a\u200b\u200e\u200f\ufeff]")

_MISSING = {"", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[+\-−]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+\-−]?[1-9][0-9]{0,2}([., '’\xa0\u202f])[0-9]{3}(\1[0-9]{3})*(?!\1)[.,][0-9]+")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


@dataclass(slots=True)
class Row:
    """A row that is not empty. ``number`` counts from 1, as a spreadsheet does."""

    number: int
    cells: tuple[str, ...]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """The rows of a sheet. ``decimal_marks`` are those that it uses, which settle what 1,234 means."""

    source: str
    rows: list[Row]
    decimal_marks: str

    def address(self, row: Row, column: int) -> str:
        """Say where a cell is, to start a message."""
        return f"{self.source}, cell {column_letter(column)}{row.number}"

    def number(self, row: Row, column: int) -> float:
        """Read a cell as a number, or as NaN if it is empty or says that the value is missing."""
        cell = row[column]
        if is_missing(cell):
            return math.nan
        if (unclear := _DECIMAL_OR_THOUSANDS.fullmatch(cell)) and unclear[1] not in self.decimal_marks:
            raise InputError(
                f"{self.address(row, column)}: the '{unclear[1]}' in {cell} may mark decimals or thousands. "
                "Write it as the sheet's other numbers are written, with no thousands mark."
            )
        if grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        value = float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else math.inf
        if math.isinf(value):
            raise InputError(
                f"{self.address(row, column)}: {cell[:60]!r} is not a number. Correct it or empty the cell."
            )
        return value


def is_missing(cell: str) -> bool:
    """Tell whether a cell is empty, or says that there is no value."""
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def column_letter(column: int) -> str:
    """Name a column as a spreadsheet does: 0 is A, and 26 is AA."""
    return (column_letter(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def read_grid(path: str | Path, sheet: str | None = None) -> Grid:
    """Read a CSV file with any common separator, or one sheet of a workbook."""
    path = Path(path)
    if not path.exists() or path.is_dir():
        raise InputError(f"{path}: no such file. Give a CSV file or a workbook.")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: is above the limit of {MAX_BYTES // 2**20} MiB for a table.")
    if data.startswith((_ZIP, _OLE)):
        grid = _read_workbook(path, data, sheet)
    elif sheet is not None and path.suffix.lower() not in _WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: is not a workbook, so it has no sheet {sheet!r}. Leave out --sheet.")
    else:
        grid = _read_text(path, data)
    if not grid.rows:
        raise InputError(f"{grid.source}: is empty.")
    if len(grid.rows) * max(len(row.cells) for row in grid.rows) > MAX_CELLS:  # short rows count in full
        raise _too_large(grid.source)
    return grid


def _read_text(path: Path, data: bytes) -> Grid:
    try:
        text = _INVISIBLE.sub("", data.decode("utf-8"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: is not UTF-8 text. Save the table as 'CSV UTF-8' or as xlsx."
        ) from error
    separator = _separator(text)
    # An unclosed quote swallows the rows below it. A last row of our own shows whether one did.
    lines = chain(io.StringIO(text.rstrip() + "\n", newline=""), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        *rows, end = _rows(str(path), reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for an unclosed quote.") from error
    if end.cells != (_END,):
        raise InputError(f"{path}, row {end.number}: a quote is never closed. Close or remove it.")
    points, commas = _decimal_counts(rows)
    marks = "," if commas > points else "." if points or separator != ";" else ".,"
    return Grid(str(path), rows, marks)


def _separator(text: str) -> str:
    """Choose the first separator that splits most rows and sets most of the numbers free."""
    lines = list(islice(filter(str.strip, text[:_SAMPLE_CHARACTERS].splitlines()), _SAMPLE_ROWS))
    unquoted = [re.sub(r'"([^"]*)"', lambda text: "0" if is_number(text[1]) else "x", line) for line in lines]
    split = {mark: sum(mark in line for line in unquoted) for mark in _SEPARATORS}
    numbers = {
        mark: sum(is_number(cell.strip()) for line in unquoted for cell in line.split(mark))
        for mark in _SEPARATORS
        if 2 * split[mark] >= max(split.values())
    }
    return next(mark for mark in numbers if 2 * numbers[mark] >= max(numbers.values()))


def _read_workbook(path: Path, data: bytes, sheet: str | None) -> Grid:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(_ZIP):
            _check_workbook_size(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            entry.name
            for entry in book.sheets_metadata
            if (folded(entry.name) == folded(sheet) if sheet else entry.visible == SheetVisibleEnum.Visible)
        ]
        if not names:
            raise InputError(
                f"{path}: has no sheet {sheet!r}. Give --sheet from: {listed(book.sheet_names)}."
            )
        sheets = {}
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            if (cells.total_height + 1) * (cells.total_width + 1) > MAX_CELLS:
                raise _too_large(str(path))
            values = cells.to_python(skip_empty_area=False, preserve_errors=True)
            sheets[name] = _rows(str(path), ([_as_text(value) for value in row] for row in values))
    except InputError:
        raise
    except Exception as error:  # a damaged archive can raise almost anything
        raise InputError(
            f"{path}: cannot be read as a workbook ({error}). Save it again as xlsx or CSV, with no password."
        ) from error
    tables = [name for name, rows in sheets.items() if sum(sum(map(bool, r.cells)) > 1 for r in rows) > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path}: several sheets hold a table: {listed(tables)}. Choose one with --sheet, or save it as "
            "a file of its own."
        )
    name = (tables or names)[0]
    source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
    return Grid(source, sheets[name], ".," if _decimal_counts(sheets[name])[1] else ".")


def _check_workbook_size(path: Path, data: bytes) -> None:
    """Refuse before parsing: one stray cell in a far corner makes the library allocate the whole sheet."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: unpacks to more than {_MAX_UNPACKED_BYTES // 2**20} MiB, the limit.")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > _MAX_FORMATTED_CELLS:
                    raise _too_large(f"{path} (up to {(corner[1] + corner[2]).decode()})")


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source}: is above the limit of {MAX_CELLS} cells or {MAX_COLUMNS} columns. Copy the table alone "
        "into a new file."
    )


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(getattr(value, "value", value))  # an error such as #DIV/0! has its text in .value


def _rows(source: str, records: Iterable[Sequence[str]]) -> list[Row]:
    rows, count = [], 0
    for number, record in enumerate(records, start=1):
        count += len(record) or 1
        if count > MAX_CELLS or len(record) > MAX_COLUMNS:
            raise _too_large(source)
        cells = tuple(map(str.strip, record))
        if joined := "".join(cells):
            rows.append(Row(number, tuple(map(unescaped, cells)) if "'" in joined else cells))
    return rows


def _decimal_counts(rows: list[Row]) -> tuple[int, int]:
    """Count the cells whose decimal mark is plainly a point, and plainly a comma."""
    marks = Counter(
        "." if cell.rfind(".") > cell.rfind(",") else ","
        for cell in set(chain.from_iterable(row.cells for row in rows))
        if ("." in cell or "," in cell) and is_number(cell) and not _DECIMAL_OR_THOUSANDS.fullmatch(cell)
    )
    return marks["."], marks[","]
