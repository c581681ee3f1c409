"""The report of a rattle run."""

from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from soundq_tf.drawing import shortened
from soundq_tf.evaluation.results import Figures
from soundq_tf.rattle import plots
from soundq_tf.rattle.data import Measurements
from soundq_tf.rattle.verdict_section import SeatVerdicts, tally_sentences, tally_table
from soundq_tf.report.page import Block, Chart, KeyFigure, Notes, Section, Table
from soundq_tf.report.run_report import Rows, RunReport, percent, with_deviation

_PAPER = "Nam et al. (2024)"
PUBLISHED = (
    f"On their own private data, {_PAPER} report an MAE of 2.08 (linear), 0.69 (power law), 0.55 (network, "
    "hold-out) and 0.54 sone (network, 5-fold)."
)

_MOST_NOISES, _MOST_KEY_FIGURES = 12, 4
_LEAST_COVERAGE, _FEW_SEATS = 0.85, 20


class RattleReport(RunReport):
    """Beside the errors: what noise does, the paper's tables, and the verdict on every seat."""

    TITLE, UNSEEN, TRUTH = "Seat rattle loudness (N10)", "seats", "the clean N10"
    MODELS: ClassVar = {
        "measured": "just measuring",
        "subtraction": "subtracting the quiet moments",
        "linear": f"the linear equation of {_PAPER}",
        "power_law": f"the power law of {_PAPER}",
        "dnn": f"the network of {_PAPER}",
        "regressor": "a network with intervals",
    }
    BASELINES = ("measured", "subtraction", "linear", "power_law")
    SOURCES = (
        "Nam, Kim and Ko (2024): Quantitative Prediction and Analysis of Rattle Index Using DNN on Sound "
        "Quality of Synthetic Sources with Gaussian Noise. Sensors 24(16), 5128. doi:10.3390/s24165128.",
        "N10 is the loudness of ISO 532-1 that is exceeded 10 % of the time. Where this run measured a "
        "tonality, it is after Aures (1985), and not that of ECMA-418-2.",
    )

    @property
    def data(self) -> Measurements:
        """The rows that were scored."""
        return cast(Measurements, self.evaluation.data)

    def subject(self) -> str:
        counts = "{rows} noisy measurements of {microphones} microphones".format_map(self.metrics)
        counts += f" on {len(self._seats.seats)} seats."
        return counts + " The run itself added the noise." * bool(self.data.example)

    def rivals(self) -> list[str]:
        """Name the closest simple rival, the paper's network and a plain meter."""
        simple = [name for name in self.models if name not in (self.default, "dnn", "regressor")]
        names = dict.fromkeys((min(simple, key=self._error), "dnn", "measured"))
        return [name for name in names if name in self.models and name != self.default]

    def further_columns(self, model: Figures) -> dict[str, str]:
        return {
            "relative error, %": with_deviation(model, "relative_error", 1, 100),
            "Nam's 5-fold MAE (optimistic)": with_deviation(model.get("paper_protocol"), "mae"),
            "its hold-out": with_deviation(model.get("paper_hold_out"), "mae"),
        }

    def tables(self) -> list[Rows]:
        """Add the errors by signal-to-noise ratio, noise and kind of sound. A run on a table has none."""
        names = list(dict.fromkeys(("measured", "dnn", self.default)))
        ratios, noises = self.metrics.get("by_snr", []), self.metrics.get("by_noise", {})
        parts = [("SNR {:g} to {:g} dB".format(*part["snr_db"]), part) for part in ratios if len(ratios) > 1]
        parts += [
            (f"noise: {name}", part) for name, part in noises.items() if 1 < len(noises) <= _MOST_NOISES
        ]
        parts += [(f"{name} sounds", part) for name, part in self.metrics.get("by_sound", {}).items()]
        rows = [
            [
                title,
                str(part["rows"]),
                *(f"{part['mae'][name]:.2f}" for name in names),
                percent(part["coverage"]),
            ]
            for title, part in parts
        ]
        return [*super().tables(), (["MAE, sone", "rows", *names, "in interval"], rows)]

    def equations(self) -> list[str]:
        """Give each regression with its statistics."""
        fits = [model["fit"] for model in self.models.values() if "equation" in model]
        return [
            f"{equation} (R² {fit['r2']:.2f}; F {fit['f_statistic']:.0f}, {_p_value(fit['f_p_value'])}; "
            + ", ".join(f"{column} {_p_value(p)}" for column, p in fit["p_values"].items())
            + ")"
            for equation, fit in zip(super().equations(), fits, strict=True)
        ]

    def warnings(self) -> list[str]:
        coverage = self.metrics["intervals"]["coverage"]
        narrow = (
            f"The 90 % intervals held only {percent(coverage)} of the true values, so do not rely on a pass "
            "near the limit. Add more seats."
        )
        return super().warnings() + [narrow] * bool(coverage < _LEAST_COVERAGE)

    def opening(self) -> list[str]:
        return [*self._seats.findings(), *super().findings()]

    def findings(self) -> list[str]:
        settled = self.metrics.get("with_background", {})
        tallies = [*tally_sentences(self.metrics), *tally_sentences(settled, " with a background")]
        return [self._seats.findings()[0], *self._trust(), *self._with_background(), *tallies]

    def key_figures(self) -> list[KeyFigure]:
        return [*self._seats.key_figures(), *super().key_figures()][:_MOST_KEY_FIGURES]

    def sections(self) -> list[Section]:
        trust: list[Block] = [
            Notes("", self._trust()),
            tally_table(self.metrics),
            self._seats.microphone_chart(),
        ]
        background: list[Block] = []
        if "with_background" in self.metrics:
            seats = SeatVerdicts(self.evaluation, "_with_background")
            background = [Notes("", self._with_background()), *seats.ranking(), seats.microphone_chart()]
        return [
            Section("The seats, ranked", self._seats.ranking()),
            Section("How far to trust it", [*trust, *self.accuracy()]),
            Section("What noise does", self._noise()),
            Section("With a measured background", background, appendix=True),
            Section("The quantities", self._correlations(), appendix=True),
        ]

    @cached_property
    def _seats(self) -> SeatVerdicts:
        return SeatVerdicts(self.evaluation)

    def _trust(self) -> list[str]:
        metrics, interval, sentences = self.metrics, self.metrics["intervals"], super().findings()
        sentences.append(
            f"The 90 % intervals are typically {interval['median_width_sone']:.2f} sone wide. On unseen "
            f"seats they held {percent(interval['coverage'])} of the true values."
        )
        if metrics["groups"] < _FEW_SEATS:
            sentences.append(f"With only {metrics['groups']} seats, these figures are themselves uncertain.")
        if steady := metrics.get("nothing_stands_out"):
            sentences.append(
                f"In {steady} of the {metrics['rows']} noisy recordings nothing stands out from a steady "
                "sound, which may be the seat or the background. Their intervals run from 0 to the N10 as "
                "measured."
            )
        if "with_background" in metrics:
            sentences.append(
                "With no background, an interval reaches the N10 as measured, and a pass rests on that."
            )
        if "verdicts" not in metrics:
            sentences.append("For verdicts, give `limit_sone`. No limit is built in.")
        return sentences + [PUBLISHED] * ("paper_protocol" in self.models["dnn"])

    def _with_background(self) -> list[str]:
        if not (settled := self.metrics.get("with_background")):
            return []
        return [
            f"With a background, from another time, the error is {settled['mae']:.2f} sone. Its "
            f"bounds are typically {settled['median_width_sone']:.2f} sone apart, and held "
            f"{percent(settled['coverage'])} of the true values. The background was of use in "
            f"{settled['subtracted']} of the {self.metrics['rows']} noisy recordings."
        ]

    def _noise(self) -> list[Block]:
        """A table of measurements holds neither sound nor a signal-to-noise ratio, and gets none of these."""
        if not (example := self.data.example):
            return []
        return [
            Chart(
                f"Clean and noisy: {shortened(example.name, 60)}, channel {shortened(example.channel)}",
                f"After the high-pass, at a signal-to-noise ratio of {self.data.X['snr_db'].iloc[0]:.1f} dB. "
                "The models hear the noisy sound, and must tell how loud the clean one is.",
                plots.signal_and_spectrum(example),
            ),
            Chart(
                "Error against signal-to-noise ratio",
                "Lower is better. Further left, the background drowns more of the seat.",
                plots.error_against_noise(self.metrics),
            ),
            Table(
                "Error by condition",
                "The last column is the share of true values inside their 90 % interval.",
                *self.tables()[1],
            ),
        ]

    def _correlations(self) -> list[Block]:
        blocks: list[Block] = []
        for kind in ("noisy", "clean"):
            if (table := self.evaluation.tables.get(stem := f"relations/correlation_{kind}")) is not None:
                caption = "Pearson's r. Near ±1, two quantities move together; near 0, they do not."
                caption += f" These are the closest to N10; all are in {stem}.csv." * (
                    len(table) > plots.MOST_QUANTITIES
                )
                blocks.append(
                    Chart(
                        f"Correlation map: {kind} sound", caption, plots.correlation_map(table.set_index(""))
                    )
                )
        return blocks


def _p_value(p: float) -> str:
    return "p unknown" if np.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
