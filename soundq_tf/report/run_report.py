"""What every task's report has: the models' errors in a table and in words, and a page around them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from matplotlib.figure import Figure

from soundq_tf.drawing import as_pixels, house_style
from soundq_tf.evaluation import plots
from soundq_tf.evaluation.evaluate import Evaluation
from soundq_tf.evaluation.results import Figures
from soundq_tf.evaluation.workspace import Workspace
from soundq_tf.report.page import Block, Chart, KeyFigure, Notes, Page, Section, Table, write_page

Rows = tuple[list[str], list[list[str]]]
"""A table's header and rows."""


class RunReport:
    """An evaluation in words, tables and figures. The console prints its summary."""

    TITLE: ClassVar[str]
    UNSEEN: ClassVar[str]
    """What the models were scored on, such as "seats"."""

    TRUTH: ClassVar[str]
    MODELS: ClassVar[Mapping[str, str]]
    """What each model is, for a reader who does not know its name."""

    BASELINES: ClassVar[Sequence[str]]
    SOURCES: ClassVar[Sequence[str]]
    """The papers and standards that the page names."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.metrics, self.default = evaluation, evaluation.metrics, evaluation.default
        self.models: dict[str, Figures] = self.metrics["models"]

    def subject(self) -> str:
        """Say what the data are."""
        raise NotImplementedError

    def scope(self) -> str:
        """Say what was scored, and how."""
        return f"{self.subject()} {self._folds()}"

    def findings(self) -> list[str]:
        """Say what the figures mean, the main point first."""
        name, own, unit = self.default, self.models[self.default], self.metrics["unit"]
        others = "; ".join(
            f"{self.MODELS[other]}, {self.models[other]['mae']:.2f}" for other in self.rivals()
        )
        return [
            f"On {self.UNSEEN} it has not heard, the {name} model misses {self.TRUTH} by {own['mae']:.2f} "
            f"{unit} on average. For comparison: {others}."
        ]

    def warnings(self) -> list[str]:
        """Say why the run should not be taken at its word. These stand at the top of the page."""
        name, own, found = self.default, self._error(self.default), []
        if self.models[name]["r2"] <= 0:
            found.append("The model is no better than always giving the mean. Do not rely on it.")
        baselines = [other for other in self.BASELINES if other in self.models and other != name]
        if baselines and own >= max(map(self._error, baselines)):
            found.append(f"The model beats no baseline on unseen {self.UNSEEN}.")
        best = min((other for other in self.models if other not in (name, "compact")), key=self._error)
        if self._error(best) <= own:
            found.append(
                f"Another model wins here: {best} misses by {self._error(best):.2f}, and {name} by "
                f"{own:.2f}. To keep it instead, set default_model: {best}."
            )
        return found

    def opening(self) -> list[str]:
        """Give the findings with which the page opens."""
        return self.findings()

    def rivals(self) -> list[str]:
        """Name the models that the headline sets beside the default."""
        return [min((name for name in self.models if name != self.default), key=self._error)]

    def further_columns(self, model: Figures) -> dict[str, str]:
        """Give a model's cells in the task's own columns of the table of models."""
        return {}

    def tables(self) -> list[Rows]:
        """Give the tables of the summary. The first has a row for each model."""
        rows = [
            {
                "model": f"{name} (default)" if name == self.default else name,
                f"MAE, {self.metrics['unit']}": with_deviation(model, "mae"),
                "over seeds": "{:.2f}-{:.2f}".format(*np.sort(model["mae_by_seed"])[[0, -1]])
                * (len(model["mae_by_seed"]) > 1),
                "R²": f"{model['r2']:.2f}",
                **self.further_columns(model),
            }
            for name, model in self.models.items()
        ]
        header = [column for column in rows[0] if any(row[column] for row in rows)]
        return [(header, [[row[column] for column in header] for row in rows])]

    def equations(self) -> list[str]:
        """Give the simple models, fitted to all the data."""
        return [f"{name}: {model['equation']}" for name, model in self.models.items() if "equation" in model]

    def key_figures(self) -> list[KeyFigure]:
        """Give the numbers at the top of the page."""
        meanings = {self.default: f"error on unseen {self.UNSEEN}"} | {
            n: self.MODELS[n] for n in self.rivals()
        }
        return [
            KeyFigure(f"{self._error(n):.2f}", self.metrics["unit"], text) for n, text in meanings.items()
        ]

    def sections(self) -> list[Section]:
        """Give the task's own sections. The models' details and the sources are added as an appendix."""
        raise NotImplementedError

    def images(self) -> dict[str, Figure]:
        """Give the figures for TensorBoard, by tag."""
        return {"predicted_against_true": self.evaluation.plot()}

    def accuracy(self, floor: float | None = None) -> list[Block]:
        """Compare the models. ``floor`` is the error that none can beat."""
        return [
            Chart(
                f"Error on unseen {self.UNSEEN}",
                "Shorter is better. Blue is the model that this run exports.",
                plots.errors_by_model(self.metrics, self.MODELS, floor),
            ),
            Chart(
                "Predicted against true",
                f"Each dot was unseen. On the line, the model gives {self.TRUTH}. A × lies beyond the axes.",
                self.evaluation.plot(),
            ),
        ]

    def details(self) -> list[Block]:
        """Give the models' errors over folds and seeds, their equations, and their learning curves."""
        caption = (
            "MAE is the mean absolute error, and after ± stands its deviation over the folds. R² is 1 if "
            "perfect, and 0 for the mean."
        )
        blocks: list[Block] = [
            Table("All models", f"{self._folds()} {caption}", *self.tables()[0]),
            Notes("The simple models, fitted to all the data", self.equations()),
        ]
        if (figure := plots.learning_curves(self.evaluation.results)) is not None:
            caption = "A line for each fold. Where the two kinds part, the network learns its data by heart."
            blocks.append(Chart("Training curves", caption, figure))
        return blocks

    @house_style()
    def write(self, workspace: Workspace) -> None:
        """Write the run's ``report.html``, and its images for TensorBoard."""
        assert workspace.run
        simulated = self.metrics["simulated"]
        sections = [
            *self.sections(),
            Section("The models", self.details(), appendix=True),
            Section("Sources", [Notes("", self.SOURCES)], appendix=True),
        ]
        page = Page(
            self.TITLE,
            self.subject(),
            self.opening(),
            self.key_figures(),
            sections,
            simulated,
            self.warnings(),
        )
        write_page(page, workspace.run / "report.html")
        with workspace.board("figures") as summary:
            for tag, figure in self.images().items():
                if simulated:
                    figure.suptitle("SIMULATED data", x=0.99, ha="right", size=9)
                summary.image(tag, as_pixels(figure)[None], step=0)

    def _folds(self) -> str:
        return "Each of the {groups} groups was scored unseen, in {folds} folds.".format_map(self.metrics)

    def _error(self, name: str) -> float:
        return self.models[name]["mae"]


def with_deviation(model: Figures | None, key: str, digits: int = 2, factor: float = 1) -> str:
    """Give a figure, and after ± its deviation over the folds. Empty if there is no ``model``."""
    if model is None:
        return ""
    by_fold = [value for value in model[f"{key}_by_fold"] if value is not None and np.isfinite(value)]
    deviation = f" ± {factor * np.std(by_fold, ddof=1):.{digits}f}" if len(by_fold) > 1 else ""
    return f"{factor * model[key]:.{digits}f}{deviation}"


def percent(share: float | None, digits: int = 1) -> str:
    """Give a share in percent. Empty if there is none."""
    return "" if share is None or np.isnan(share) else f"{100 * share:.{digits}f} %"
