"""Writing results, so that a file is either complete or untouched."""

import csv
import math
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

from soundq_tf.errors import InputError

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*([eE][+-]?\d+)?|inf)")


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces ``path`` if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a UTF-8 table. None and NaN become empty cells, and text stays text in a spreadsheet."""
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def check_not_an_input(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Refuse to write over a file that the command reads."""
    if Path(output).exists() and any(Path(path).exists() and Path(path).samefile(output) for path in inputs):
        raise InputError(f"{output} is one of the inputs, and would be overwritten. Give another --out.")


def check_csv_or_new(output: Path) -> None:
    """Refuse to write a table over a file of another kind, such as a recording."""
    if output.is_file() and output.suffix.lower() != ".csv":
        raise InputError(f"{output} exists and is not a CSV file. Give another --out.")


def unescaped(cell: str) -> str:
    """Undo the apostrophe that ``write_csv`` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
