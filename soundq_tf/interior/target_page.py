"""The page of a design target: the cuts, and both sounds to hear."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from soundq_tf import acoustics
from soundq_tf.acoustics._stream import power_spectra
from soundq_tf.deploy.explain import OCTAVES_HZ, octave_places
from soundq_tf.drawing import BLUE, GREY, VERMILION, WIDE_IN, canvas, hertz, house_style, legend_above
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.interior.cuts import STEEPEST_DB, smooth_curve
from soundq_tf.interior.excerpts import players
from soundq_tf.interior.targeting import CHANGES, SOUND, Target, named_cut
from soundq_tf.report.page import Chart, KeyFigure, Notes, Page, Player, Section, Table

_PLAYED_S, _PLAYED_CHANNELS = 20, 2
_LINE_HZ, _LOWEST_HZ, _RANGE_DB = 4, 20, 80
_NAMES = ("original", "target")


@house_style()
def target_page(found: Target) -> Page:
    """Lay out what ``target`` found."""
    before, after = found.before, found.after
    figures = [
        KeyFigure(f"{after.score:.2f}", "points", f"with the cuts; {found.wanted:.3g} was asked for"),
        KeyFigure(f"{before.score:.2f}", "points", "as it is"),
    ]
    if len(found.changes):
        first = found.changes.iloc[0]
        figures.append(KeyFigure(f"{first.change_db:.1f}", "dB", f"first cut: {named_cut(first)}"))
    method = [
        "The scores are the model's. No jury has heard the changed sound, so listen before you decide.",
        f"Band cuts run smoothly between octave centres, and neighbours differ by up to {STEEPEST_DB:g} dB. "
        "A tone's cut comes on top of its band's. Every channel gets the same cuts.",
        f"{SOUND} holds the whole changed sound, in pascals and without compression.",
    ]
    spectra = Chart(
        "Spectra, and the cuts",
        f"The mean of all channels, in lines of {_LINE_HZ} Hz. Below, the curve is the cut of the bands, "
        "and an arrow that of a tone.",
        _spectra(found),
    )
    sections = [
        Section("Listen", [_sounds(found)]),
        Section("What to change", [_cuts(found), spectra, Notes("", method)]),
    ]
    return Page(
        "Design target",
        found.original.name,
        found.findings(),
        figures,
        sections,
        found.simulated,
        found.warnings(),
    )


def _sounds(found: Target) -> Table:
    sounds = (found.original, found.sound)
    heard = players([next(each.blocks(_PLAYED_S, SAMPLE_RATE_HZ))[:_PLAYED_CHANNELS] for each in sounds])
    rows: list[list[str | Player]] = []
    for name, player, sound, rating in zip(_NAMES, heard, sounds, (found.before, found.after), strict=True):
        levels = (
            f"{acoustics.laeq(each, sound.sample_rate_hz):.1f}"
            for each in sound.pressure_pa[:_PLAYED_CHANNELS]
        )
        interval = f"{rating.low:.2f} to {rating.high:.2f}"
        rows.append([name, player, rating.grade, f"{rating.score:.2f}", interval, " / ".join(levels)])
    caption = "Both play at one gain, so leave the volume as it is."
    caption += f" These are the first {_PLAYED_S} s." * (found.sound.duration_s > _PLAYED_S)
    caption += " These are the first two channels." * (len(found.sound.channels) > _PLAYED_CHANNELS)
    return Table("Both sounds", caption, ["sound", "", "grade", "score", "90 % interval", "dB(A)"], rows, 3)


def _cuts(found: Target) -> Table:
    gains = np.diff(found.changes["score"], prepend=found.before.score)
    rows = [
        [named_cut(cut), f"{cut.change_db:.1f}", f"{gain:+z.2f}", f"{cut.score:.2f}"]
        for (_, cut), gain in zip(found.changes.iterrows(), gains, strict=True)
    ]
    caption = "Those that gain the most for their depth and width come first."
    return Table(
        "The cuts", caption, ["cut", "change, dB", "its points", "score so far"], rows, rest_in=CHANGES
    )


def _spectra(found: Target) -> Figure:
    figure, rate_hz = canvas(WIDE_IN, 4.8), found.sound.sample_rate_hz
    above, below = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for name, colour, sound in zip(_NAMES, (GREY, BLUE), (found.original, found.sound), strict=True):
        size = min(rate_hz // _LINE_HZ, sound.pressure_pa.shape[1])
        frames_pa = sliding_window_view(sound.pressure_pa.astype(np.float32), size, axis=1)[:, :: size // 2]
        power = np.array([power_spectra(each).mean(axis=0) for each in frames_pa])
        frequency_hz = np.fft.rfftfreq(size, 1 / rate_hz)
        above.plot(
            frequency_hz[1:], acoustics.decibels(power.mean(axis=0))[1:], color=colour, lw=0.9, label=name
        )
    top_db = above.dataLim.ymax + 5
    above.set(ylabel="level, dB", ylim=(top_db - _RANGE_DB, top_db))
    _draw_cuts(below, found.changes, np.geomspace(_LOWEST_HZ, rate_hz / 2, 300))
    below.set(
        xscale="log", xlim=(_LOWEST_HZ, min(rate_hz / 2, 20_000)), xlabel="frequency, Hz", ylabel="change, dB"
    )
    ticks_hz = [centre_hz for centre_hz in OCTAVES_HZ if centre_hz < rate_hz / 2]
    below.set_xticks(ticks_hz, map(hertz, ticks_hz))
    below.minorticks_off()
    for axes in (above, below):
        axes.grid()
    legend_above(figure, above)
    return figure


def _draw_cuts(axes: Axes, changes: pd.DataFrame, frequency_hz: np.ndarray) -> None:
    bands, tones = changes[changes["kind"] == "band"], changes[changes["kind"] != "band"]
    by_centre = dict(zip(bands["frequency_hz"], bands["change_db"], strict=True))
    centres_db = [by_centre.get(centre_hz, 0) for centre_hz in OCTAVES_HZ if centre_hz < frequency_hz[-1]]
    axes.plot(frequency_hz, smooth_curve(centres_db, octave_places(frequency_hz)), color=BLUE)
    base_db = smooth_curve(centres_db, octave_places(tones["frequency_hz"].to_numpy()))
    depth_db = base_db + tones["change_db"]
    axes.vlines(tones["frequency_hz"], base_db, depth_db, VERMILION)
    axes.hlines(depth_db, tones["low_hz"], tones["high_hz"], VERMILION)
    axes.plot(tones["frequency_hz"], depth_db, "v", color=VERMILION)
    axes.update_datalim([(1000, 0), (1000, -3)])
