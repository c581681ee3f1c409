"""Screen a jury's raters, and give each sound its score and grade."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from soundq_tf.console.options import add_sheet_options, sheet_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the jury's scores, as CSV or a workbook")
    add_sheet_options(parser)


def run(arguments: Namespace) -> None:
    from soundq_tf.console.output import show_table
    from soundq_tf.jury.verdict import judge_sheet

    scores = judge_sheet(arguments.file, sheet_options(arguments)).scores
    show_table(scores.columns, scores.itertuples(index=False))
