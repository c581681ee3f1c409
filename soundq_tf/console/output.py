"""Messages, tables and progress bars. Users' text is never read as markup or as terminal codes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

Item = TypeVar("Item")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _plain(text: object) -> Text:
    return Text(_CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text)))


def say(message: str = "") -> None:
    """Print a result on standard output."""
    Console().print(_plain(message), soft_wrap=True)


def warn(message: str) -> None:
    """Print a note or an error on standard error."""
    Console(stderr=True).print(_plain(message), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Print a table, never cut to fit. The first ``text_columns`` are left-aligned, the others right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(_plain(name), justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*map(_plain, row))
    Console(width=10_000).print(table)


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar on standard error, and yield the function that advances it by an amount."""
    columns = (
        progress.TextColumn("{task.description:<28}", markup=False),
        progress.BarColumn(bar_width=30),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bars:
        task = bars.add_task(_plain(title).plain, total=total)
        yield lambda amount: bars.advance(task, amount)
        bars.update(task, completed=total)


def tracked(title: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """Pass ``items`` through, with a progress bar."""
    with progress_bar(title, total) as advance:
        for item in items:
            yield item
            advance(1)
