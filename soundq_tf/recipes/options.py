"""The options that both recipes take, and the folders that they name."""

import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from soundq_tf.errors import InputError

MAX_TRIALS = 1000

_NEARLY_FULL_BYTES = 2**24  # a failed write is deleted, which frees a little


def add_run_options(parser: ArgumentParser) -> None:
    """Add the options that say how a run is made and where it goes."""
    group = parser.add_argument_group("run")
    group.add_argument(
        "--out", type=Path, metavar="DIR", help="the new run folder (default: one under runs/)"
    )
    group.add_argument("--config", type=Path, metavar="YAML", help="settings that differ from the defaults")
    group.add_argument(
        "--groups", type=Path, metavar="FILE", help="table of file and group; a group stays within one fold"
    )
    group.add_argument(
        "--seed", type=_whole_number(2**31), default=0, metavar="N", help="for folds and weights (default: 0)"
    )
    group.add_argument(
        "--tune",
        type=_whole_number(MAX_TRIALS),
        default=0,
        metavar="N",
        help="try N settings of the default model inside each fold",
    )
    group.add_argument("--resume", action="store_true", help="go on with the interrupted run in --out")
    group.add_argument("--cache", type=Path, metavar="DIR", help="where measurements are kept between runs")
    group.add_argument("--scheduler", metavar="ADDRESS", help="measure and train on this Dask cluster")


def destination(arguments: Namespace, recipe: str) -> Path:
    """Give the folder to write, having checked that nothing in it would be lost."""
    from soundq_tf.training.run_folder import check_destination

    if arguments.resume and arguments.out is None:
        raise InputError("--resume needs --out DIR, the folder of the interrupted run.")
    path = arguments.out or Path("runs", f"{recipe}-{datetime.now():%Y%m%d-%H%M%S}")
    check_destination(path, arguments.resume)
    return path


@contextmanager
def full_disk_named(*folders: Path) -> Iterator[None]:
    """TensorFlow, libsndfile and HDF5 each report a full disk in their own way, so look at the disk."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        for folder in folders:
            if folder.exists() and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
                message = (
                    f"The disk of {folder} is full. Free some space, and repeat the command with --resume."
                )
                raise OSError(message) from error
        raise


def _whole_number(largest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and int(text) <= largest):
            raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to {largest}")
        return int(text)

    return parse
