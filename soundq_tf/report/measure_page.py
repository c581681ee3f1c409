"""The page of ``soundq measure``."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from soundq_tf import drawing
from soundq_tf.acoustics import SILENCE_DB, THIRD_OCTAVES_HZ
from soundq_tf.analysis.measuring import MeasuredChannel, MeasuredRecording, MeasureSettings
from soundq_tf.analysis.overview import Overview, overviews
from soundq_tf.analysis.quantities import QUANTITIES, TRACE_OF, band_column
from soundq_tf.drawing import BLUE, GREY, SKY, WIDE_IN, canvas, hertz, house_style, shortened
from soundq_tf.report.page import Chart, KeyFigure, Notes, Page, Section, Table, write_page

Named = Sequence[tuple[str, MeasuredChannel]]

_MOST_BARS = 24
_SHOWN_RANGE_DB = 80
_LINES = list(
    zip(
        (BLUE, drawing.VERMILION, drawing.GREEN, drawing.ORANGE, drawing.PURPLE, SKY),
        "os^Dv<",
        strict=True,
    )
)
_MOST_PANELS, _MOST_DRAWN_POINTS = 6, 2000
# The columns that are drawn, the most telling first
_COMPARED = {
    "loudness_sone": "loudness",
    "ecma_loudness_sone": "loudness",
    "laeq_db": "LAeq",
    "ecma_tonality_tu": "ECMA tonality",
    "ecma_roughness_asper": "roughness",
    "sharpness_acum": "sharpness",
    "roughness_asper": "roughness",
    "fluctuation_vacil": "fluctuation",
    "tonality_tu": "Aures tonality",
    "tnr_db": "TNR",
    "pr_db": "PR",
}
_OF_LOUDNESS = ("loudness_sone", "ecma_loudness_sone", "laeq_db")


@house_style()
def write_measure_page(
    measured: Sequence[MeasuredRecording], settings: MeasureSettings, path: Path, errors: Sequence[str] = ()
) -> None:
    """Write the page. ``errors`` name the files that failed."""
    named = [(r.name + f", ch. {c.label}" * (len(r.channels) > 1), c) for r in measured for c in r.channels]
    chosen = [column for column in _COMPARED if column in settings.columns][:_MOST_PANELS]
    # A sound past the range of the loudness standard has no loudness, and must not rank as the quietest.
    by = next((column for column in chosen if all(column in c.values for _, c in named)), "")
    ranked = sorted(named, key=lambda item: item[1].values.get(by, 0), reverse=True)
    top = "loudest" if by in _OF_LOUDNESS else f"highest in {_COMPARED[by]}" if by else "first"

    name, first = ranked[0]
    whose = f" of the {top}" * (len(named) > 1)
    key_figures = [
        KeyFigure(f"{first.values[q.column]:.{min(q.decimals, 2)}f}", q.unit, _COMPARED[q.column] + whose)
        for q in map(QUANTITIES.__getitem__, chosen[:3])
        if q.column in first.values
    ]
    values = " and ".join(f"{figure.value} {figure.unit}" for figure in key_figures[:2])
    answer = f"{shortened(name, 60)} {f'is the {top}, at' if whose else 'measures'} {values}."
    findings = [answer if values else "The values are in the table below."]
    findings += [f"Files that could not be measured: {len(errors)}. See below."] * bool(errors)

    tables = [as_table(overview) for overview in overviews(measured, settings)]
    notes = [note for recording in measured for note in recording.named_notes()]
    sections = [
        Section("At a glance", _charts(ranked, chosen, top, settings)),
        Section("All values", [*tables, Notes("Not measured", errors), Notes("Notes", notes)]),
    ]
    duration_s = sum(channel.values["duration_s"] for _, channel in named)
    subtitle = f"{len(named)} channel{'s' * (len(named) > 1)}, {duration_s:,.1f} s of sound in all."
    write_page(Page("Sound measurements", subtitle, findings, key_figures, sections), path, "soundq measure")


def as_table(overview: Overview) -> Table:
    """Put a table of the screen on a page."""
    caption = " ".join(overview.legend)
    return Table(
        overview.title, caption, overview.header, overview.rows, overview.text_columns, True, "the CSV file"
    )


def _charts(ranked: Named, chosen: Sequence[str], top: str, settings: MeasureSettings) -> list[Chart]:
    charts = []
    named = f" Of {len(ranked)} sounds, the first {len(_LINES)} are named." * (len(ranked) > len(_LINES))
    if chosen:
        some = f" These are the first {_MOST_BARS} of {len(ranked)}." * (len(ranked) > _MOST_BARS)
        caption = f"A row for each sound, the {top} on top.{some}"
        charts.append(Chart("Sound quality metrics", caption, _bars(ranked[:_MOST_BARS], chosen)))
    if "third_octave_db" in settings.columns:
        grey = " All lie in the grey range." * bool(named)
        caption = f"The level exceeded 10 % of the time in each band.{named}{grey}"
        charts.append(Chart("Third-octave spectra", caption, _spectra(ranked)))
    if chosen and settings.step_s:
        charts.append(
            Chart("Against time", f"The timeline.{named}", _timelines(ranked[: len(_LINES)], chosen))
        )
    return charts


def _timelines(named: Named, columns: Sequence[str]) -> Figure:
    figure, all_axes = drawing.panels(len(columns), 2, 2.2)
    for axes, column in zip(all_axes, columns, strict=True):
        for (_, channel), (colour, _) in zip(named, _LINES, strict=False):
            time_s = channel.timeline["time_s"]
            values = channel.timeline.get(TRACE_OF.get(column, column), np.full(len(time_s), np.nan))
            axes.plot(time_s, values, color=colour, linewidth=1, rasterized=len(time_s) > _MOST_DRAWN_POINTS)
        axes.set(
            title=f"{_COMPARED[column].replace('LAeq', 'Fast level')}, {QUANTITIES[column].unit}",
            xlabel="time, s",
        )
        axes.grid()
    figure.legend(
        all_axes[0].lines, [shortened(name, 30) for name, _ in named], loc="outside upper left", ncols=3
    )
    return figure


def _bars(named: Named, columns: Sequence[str]) -> Figure:
    figure = canvas(WIDE_IN, 0.8 + 0.27 * len(named))
    (all_axes,), place = figure.subplots(1, len(columns), sharey=True, squeeze=False), np.arange(len(named))
    for axes, column in zip(all_axes, columns, strict=True):
        what, unit, decimals = _COMPARED[column], QUANTITIES[column].unit, min(QUANTITIES[column].decimals, 2)
        values = np.array([channel.values.get(column) for _, channel in named], dtype=float)
        axes.bar_label(axes.barh(place, values, 0.7, color=SKY), fmt=f"%.{decimals}f", padding=2, size=9)
        most = np.nanmax([0.1, *values])  # so that a mere trace does not fill its panel
        axes.set(xlabel=f"{what}, {unit}", xlim=(0, 1.45 * most), xticks=[])
        axes.tick_params(axis="y", length=0)
    all_axes[0].set_yticks(place, [shortened(name, 30) for name, _ in named])
    all_axes[0].set_ylim(len(named) - 0.4, -0.6)
    return figure


def _spectra(named: Named) -> Figure:
    columns = list(map(band_column, THIRD_OCTAVES_HZ))
    levels_db = np.array([list(map(channel.values.get, columns)) for _, channel in named], dtype=float)
    figure = canvas(WIDE_IN, 3.8)
    axes, bands = figure.add_subplot(), np.arange(len(THIRD_OCTAVES_HZ))
    if len(named) > len(_LINES):
        heard_db = np.where(levels_db > SILENCE_DB, levels_db, np.nan)
        axes.fill_between(
            bands, np.fmin.reduce(heard_db), np.fmax.reduce(heard_db), color=GREY, alpha=0.2, lw=0
        )
    lines = [
        axes.plot(bands, spectrum_db, color=colour, marker=marker, ms=4, linewidth=1.3)[0]
        for spectrum_db, (colour, marker) in zip(levels_db, _LINES, strict=False)
    ]
    figure.legend(lines, [shortened(name, 30) for name, _ in named[: len(lines)]], loc="outside right upper")
    axes.set_xticks(bands[1::3], map(hertz, THIRD_OCTAVES_HZ[1::3]))
    top_db = np.nanmax([SILENCE_DB, *levels_db.flat]) + 5
    axes.set_ylim(max(axes.get_ylim()[0], min(0, top_db - _SHOWN_RANGE_DB)) - 1, top_db)
    axes.set(xlabel="third-octave band, Hz", ylabel="level, dB re 20 µPa", xlim=(-0.5, len(bands) - 0.5))
    axes.grid()
    return figure
