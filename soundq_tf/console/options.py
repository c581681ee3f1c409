"""The options that say how to read recordings and jury sheets, the same in every command."""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path

from soundq_tf.errors import InputError

SCREENINGS = ("correlation", "bt500", "none")
GRADE_EDGES = (4.5, 5.5, 7.5, 8.5)


@dataclass(frozen=True)
class AudioOptions:
    """How samples become pascals, and which channels to read. The defaults leave both to the file."""

    full_scale_pa: float | None = None
    calibrator: Path | None = None
    calibrator_db: float = 94.0
    channels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.full_scale_pa is not None and self.calibrator is not None:
            raise InputError("--full-scale-pa and --calibrator both set the calibration. Give one of them.")
        if self.full_scale_pa is not None and not 0 < self.full_scale_pa < math.inf:
            raise InputError(f"--full-scale-pa is {self.full_scale_pa:g}. Give a pressure above 0.")
        if not 60 <= self.calibrator_db <= 170:
            raise InputError(
                f"--calibrator-db is {self.calibrator_db:g}. Give the level printed on the calibrator, "
                "such as 94 or 114."
            )


@dataclass(frozen=True)
class SheetOptions:
    """How to read a jury sheet and screen its raters. ``scale`` is (worst, best)."""

    scale: tuple[float, float] | None = None
    sheet: str | None = None
    rater_column: str | None = None
    sound_column: str | None = None
    score_column: str | None = None
    sounds_in: str | None = None
    screening: str = "correlation"
    min_correlation: float = 0.7
    grade_edges: tuple[float, ...] = GRADE_EDGES

    def __post_init__(self) -> None:
        if self.screening not in SCREENINGS:
            raise InputError(f"--screening is {self.screening!r}. Choose from {', '.join(SCREENINGS)}.")
        if self.sounds_in not in (None, "rows", "columns"):
            raise InputError(f"--sounds-in is {self.sounds_in!r}. Choose rows or columns.")
        if not -1 <= self.min_correlation <= 1:
            raise InputError(f"--min-correlation is {self.min_correlation:g}. Give a value from -1 to 1.")


def add_audio_options(parser: ArgumentParser) -> None:
    """Add the options that ``audio_options`` reads."""
    group = parser.add_argument_group("recordings", "Calibration is read from the file where it stores one.")
    group.add_argument("--full-scale-pa", type=float, metavar="PA", help="pressure of a sample of value 1")
    group.add_argument(
        "--calibrator", type=Path, metavar="FILE", help="a calibrator tone, recorded at the same gain"
    )
    group.add_argument(
        "--calibrator-db", type=float, metavar="DB", help="level of the calibrator (default: 94)"
    )
    group.add_argument(
        "--channels",
        nargs="+",
        default=(),
        metavar="N",
        help="channels to read, by number from 1 or by name (default: all that hold sound)",
    )


def audio_options(arguments: Namespace) -> AudioOptions:
    """Check and collect the options of ``add_audio_options``."""
    level_db = arguments.calibrator_db
    if level_db is not None and arguments.calibrator is None:
        raise InputError("--calibrator-db needs --calibrator FILE, the recording of that tone.")
    return AudioOptions(
        full_scale_pa=arguments.full_scale_pa,
        calibrator=arguments.calibrator,
        calibrator_db=AudioOptions.calibrator_db if level_db is None else level_db,
        channels=tuple(name.strip() for names in arguments.channels for name in names.split(",") if name),
    )


def check_limit(limit_sone: float | None) -> None:
    """Check ``--limit-sone``, if it was given."""
    if limit_sone is not None and not 0 < limit_sone < math.inf:
        raise InputError(f"--limit-sone is {limit_sone:g}. Give a loudness above 0.")


def add_sheet_options(parser: ArgumentParser) -> None:
    """Add the options that ``sheet_options`` reads."""
    group = parser.add_argument_group("jury sheet")
    group.add_argument(
        "--scale",
        nargs=2,
        type=float,
        metavar=("WORST", "BEST"),
        help="ends of the rating scale: '1 10' if 10 is best, '100 0' if 100 is worst",
    )
    group.add_argument("--sheet", metavar="NAME", help="worksheet, in a workbook that has several")
    group.add_argument("--rater-column", metavar="NAME", help="column that names the raters")
    group.add_argument("--sound-column", metavar="NAME", help="column that names the sounds")
    group.add_argument("--score-column", metavar="NAME", help="column of scores, or of paired choices")
    group.add_argument(
        "--sounds-in", choices=("rows", "columns"), help="which way round a grid of scores lies"
    )
    group.add_argument(
        "--screening",
        choices=SCREENINGS,
        default=SheetOptions.screening,
        help="how to find unreliable raters (default: %(default)s)",
    )
    group.add_argument(
        "--min-correlation",
        type=float,
        default=SheetOptions.min_correlation,
        metavar="R",
        help="mean correlation with the others that a rater must reach (default: %(default)s)",
    )
    group.add_argument(
        "--grade-edges",
        nargs=4,
        type=float,
        default=GRADE_EDGES,
        metavar="X",
        help="edges of the five grades, on a scale from 1 (worst) to 10 (default: 4.5 5.5 7.5 8.5)",
    )


def sheet_options(arguments: Namespace) -> SheetOptions:
    """Check and collect the options of ``add_sheet_options``."""
    return SheetOptions(
        scale=tuple(arguments.scale) if arguments.scale else None,
        sheet=arguments.sheet,
        rater_column=arguments.rater_column,
        sound_column=arguments.sound_column,
        score_column=arguments.score_column,
        sounds_in=arguments.sounds_in,
        screening=arguments.screening,
        min_correlation=arguments.min_correlation,
        grade_edges=tuple(arguments.grade_edges),
    )
