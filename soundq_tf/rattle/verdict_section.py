"""The opening of a rattle report: which seats are loud, and what the model says of them in noise."""

from typing import cast

import pandas as pd

from soundq_tf.drawing import shortened
from soundq_tf.evaluation.evaluate import Evaluation
from soundq_tf.evaluation.results import Figures
from soundq_tf.rattle import plots
from soundq_tf.rattle.data import Measurements
from soundq_tf.report.page import MOST_ROWS, Block, Chart, KeyFigure, Table, Tag

_MOST_MICROPHONES, _LONGEST_NAME = 12, 40
_MARKS = {"pass": " ✓", "retest": " ?", "fail": " ×", "": ""}
_KINDS = ("seats", "microphones")


class SeatVerdicts:
    """The run's tables of seats and microphones, with this ``suffix``, in words and figures."""

    def __init__(self, evaluation: Evaluation, suffix: str = "") -> None:
        self._data, self._suffix, self._case = (
            cast(Measurements, evaluation.data),
            suffix,
            suffix.replace("_", " "),
        )
        self.seats, self._microphones = (evaluation.tables[kind + suffix] for kind in _KINDS)
        self._verdicts = evaluation.metrics.get("verdicts", {})
        self._limit_sone: float | None = self._verdicts.get("limit_sone")
        self._judged = self._limit_sone is not None
        self._what = "Verdicts" if self._judged else "Predictions"

    def findings(self) -> list[str]:
        """Name the loudest and the quietest seat by their clean N10, and then count the verdicts."""
        (loud, loud_sone), (quiet, quiet_sone) = self._ranked(-1), self._ranked(0)
        ranking = (
            f"{loud} is the loudest, at {loud_sone:.1f} sone, and {quiet} the quietest, at {quiet_sone:.1f}."
        )
        if not self._judged:
            return [f"Of {len(self.seats)} seats, {ranking}"]
        tally = self._verdicts["seats"]
        wrong = "Wrongly passed: {false_pass}. Wrongly failed: {false_fail}.".format_map(tally)
        return [
            f"{self._over} seats are over the limit of {self._limit_sone:g} sone. {ranking}",
            f"Hearing each seat in noise and for the first time, the model passes {tally['pass']}, fails "
            f"{tally['fail']} and sends {tally['retest']} to a retest. "
            + (wrong if tally["false_pass"] or tally["false_fail"] else "None of these verdicts is wrong."),
        ]

    def key_figures(self) -> list[KeyFigure]:
        """Give the seats over the limit and the false passes or, with no limit, the loudest seat."""
        if not self._judged:
            name, n10_sone = self._ranked(-1)
            return [KeyFigure(f"{n10_sone:.1f}", "sone", f"{name}, the loudest seat")]
        return [
            KeyFigure(self._over, "", f"seats are over {self._limit_sone:g} sone"),
            KeyFigure(str(self._verdicts["seats"]["false_pass"]), "", "of them passed in noise"),
        ]

    def ranking(self) -> list[Block]:
        """Give the seats as a figure, and as a table with their microphones."""
        caption = "A bar is the 90 % interval of the seat's loudest microphone, and a dot its clean N10."
        caption += " The colour is the worst verdict of any of its microphones." * self._judged
        figure = plots.verdicts(self.seats, "seats", self._limit_sone)
        return [Chart(f"{self._what} per seat{self._case}", caption, figure), self._table()]

    def microphone_chart(self) -> Chart:
        """Give every measurement's interval."""
        caption = "A bar is a 90 % interval, and should hold its dot."
        caption += " Under the limit is a pass, over it a fail, and across it a retest." * self._judged
        caption += " Each noisy copy counts." * (len(self._data.first_copies) < len(self._microphones))
        figure = plots.verdicts(self._microphones, "measurements", self._limit_sone)
        return Chart(f"{self._what} per microphone{self._case}", caption, figure)

    @property
    def _over(self) -> str:
        return f"{(self.seats['true_n10_sone'] > self._limit_sone).sum()} of {len(self.seats)}"

    def _ranked(self, place: int) -> tuple[str, float]:
        seat = self.seats.sort_values("true_n10_sone").iloc[place]
        return shortened(seat["seat"], _LONGEST_NAME), seat["true_n10_sone"]

    def _table(self) -> Table:
        firsts = self._data.first_copies
        of_seat = self._microphones.iloc[firsts].groupby(self._data.X["seat"].iloc[firsts])
        rows = [
            [
                seat.seat,
                *[[Tag(seat.verdict, seat.verdict)]] * self._judged,
                _tags(of_seat.get_group(seat.seat)) if place < MOST_ROWS else [],
                f"{seat.n10_sone:.2f}",
                f"{seat.true_n10_sone:.2f}",
            ]
            for place, seat in enumerate(
                self.seats.sort_values("true_n10_sone", ascending=False).itertuples()
            )
        ]
        return Table(
            f"Every seat{self._case}, loudest first",
            "Clean N10 in sone, predicted from the noisy sound while the seat was unseen."
            + " ✓ is a pass, ? a retest and × a fail." * self._judged,
            ["seat", *["verdict"] * self._judged, "by microphone", "highest", "true"],
            rows,
            2 + self._judged,
            rest_in=f"seats{self._suffix}.csv and microphones{self._suffix}.csv",
        )


def tally_sentences(metrics: Figures, case: str = "") -> list[str]:
    """Count the verdicts, for the console."""
    verdicts = metrics.get("verdicts", {})
    return [
        f"{kind.capitalize()} against {verdicts['limit_sone']:g} sone{case}: {tally['pass']} pass "
        f"({tally['false_pass']} falsely), {tally['fail']} fail ({tally['false_fail']} falsely), "
        f"{tally['retest']} to retest."
        for kind in _KINDS
        if (tally := verdicts.get(kind))
    ]


def tally_table(metrics: Figures) -> Table:
    """Count the verdicts, for the page. With no limit there are no rows."""
    cases = {"": metrics, ", with a background": metrics.get("with_background", {})}
    rows = [
        [kind + case, *(str(tally[name]) for name in ("pass", "false_pass", "retest", "fail", "false_fail"))]
        for case, figures in cases.items()
        for kind in _KINDS
        if (tally := figures.get("verdicts", {}).get(kind))
    ]
    header = ["judged", "pass", "of which wrong", "retest", "fail", "of which wrong"]
    return Table("Right and wrong verdicts", "On unseen seats, against their clean N10.", header, rows)


def _tags(microphones: pd.DataFrame) -> list[Tag]:
    shown = []
    for row in microphones.nlargest(_MOST_MICROPHONES, "n10_sone").sort_index().itertuples():
        label = f"{shortened(str(row.channel), 12)}: " * bool(row.channel)
        shown.append(Tag(f"{label}{row.n10_sone:.1f}{_MARKS[str(row.verdict)]}", str(row.verdict)))
    return shown + [Tag(f"{len(microphones) - len(shown)} quieter", "")] * (len(microphones) > len(shown))
