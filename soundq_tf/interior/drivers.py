"""The section on what drives an interior model's ratings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from soundq_tf.deploy.explain import OCTAVES_HZ, REDUCTION_DB, Explanation, explain, octave_changes
from soundq_tf.drawing import BLUE, GREY, INK, VERMILION, WIDE_IN, canvas, hertz, shortened
from soundq_tf.evaluation.dataset import spread_evenly
from soundq_tf.evaluation.results import Figures
from soundq_tf.features.shapes import SAMPLE_RATE_HZ
from soundq_tf.interior.combined import NETWORK
from soundq_tf.interior.data import RatedRecordings
from soundq_tf.interior.excerpts import EXCERPT_S, excerpt
from soundq_tf.interior.predictor import InteriorPredictor
from soundq_tf.report.page import Block, Chart, Notes, Table

_MOST_SOUNDS = 16
_GAIN = "improvement, points"
_LEAST_GAIN = 1e-4  # of the scale; anything less is rounding
_MOST_DRIVERS, _LEAST_SHARE = 8, 0.02  # of the strongest driver's effect
_QUALITIES = {
    "laeq_db": "A-weighted level",
    "loudness_sone": "loudness (ISO 532-1)",
    "loudness_range": "range of loudness",
    "loudness_variation": "variation of loudness",
    "sharpness_acum": "sharpness (DIN 45692)",
    "roughness_asper": "roughness (Daniel and Weber)",
    "fluctuation_vacil": "fluctuation strength",
    "tonality_tu": "tonality (Aures)",
    "whine_db": "whine (a tone above 800 Hz)",
    "boom": "boom (loudness below 180 Hz)",
    NETWORK: "what only the network hears",
}


@dataclass(frozen=True)
class Driver:
    """A quality's effect on the score: ``per_unit``, and ``per_deviation`` of the recordings."""

    quality: str
    unit: str
    per_unit: float
    per_deviation: float

    @property
    def slope(self) -> str:
        """The slope in words, such as "-0.21 points per sone"."""
        return f"{signed(self.per_unit)} points per {self.unit or 'unit'}"


def signed(value: float) -> str:
    """Give a slope with its sign and two significant digits, and never as a power of ten."""
    return np.format_float_positional(value, 2, False, False, "-", sign=True)


def strongest_drivers(figures: Mapping[str, Figures]) -> list[Driver]:
    """Order a model's inputs by their effect. A quality's mean, median and peak rise as one, so they add."""
    families = defaultdict(list)
    for name, own in figures.items():
        family = re.sub("^(mean|median|peak)_", "", name)
        families[_QUALITIES.get(family, name)].append(own)
    drivers = [
        Driver(
            quality,
            members[0]["unit"],
            sum(each["score_per_unit"] for each in members),
            sum(each["score_per_deviation"] for each in members),
        )
        for quality, members in families.items()
    ]
    drivers.sort(key=lambda driver: -abs(driver.per_deviation))
    least = _LEAST_SHARE * abs(drivers[0].per_deviation)
    return [driver for driver in drivers[:_MOST_DRIVERS] if abs(driver.per_deviation) > least]


def quality_blocks(drivers: Sequence[Driver], better: float, source: str) -> list[Block]:
    """Show the slopes. ``source`` names the model that they are of."""
    if not drivers:
        return []
    rows = [
        [
            driver.quality,
            driver.slope,
            f"{signed(abs(driver.per_deviation / driver.per_unit))[1:]} {driver.unit}",
            f"{driver.per_deviation:+z.2f}",
        ]
        for driver in drivers
    ]
    return [
        Chart(
            "Which qualities set the recordings apart",
            f"By {source}. A bar is the effect of a typical rise, which is one standard deviation.",
            _by_quality(drivers, better),
        ),
        Table(
            "Points per unit",
            "The change in score as one quality rises and the others stay. Qualities that rise together, as "
            "level and loudness do, share their effect. The slopes hold near these recordings only.",
            ["quality", "slope", "typical rise", "its effect, points"],
            rows,
        ),
    ]


def band_blocks(predictor: InteriorPredictor, data: RatedRecordings) -> list[Block]:
    """Turn octaves down in recordings from the whole range of scores, and look closely at one."""
    scale, better = data.scale, data.scale.better
    rows = spread_evenly(better * data.y, _MOST_SOUNDS)
    sounds = [(predictor.given(data.predictors[row]), excerpt(data.X["checked"].iloc[row])) for row in rows]
    gains = better * np.array([octave_changes(*sound, SAMPLE_RATE_HZ) for sound in sounds])
    # The very worst may lie at the end of the scale, where nothing moves the score.
    chosen = int(gains[: len(gains) // 2].max(axis=1).argmax())
    name, close_up = (
        shortened(data.X["file"].iloc[rows[chosen]], 60),
        explain(*sounds[chosen], SAMPLE_RATE_HZ),
    )

    lower, least = f"{REDUCTION_DB:g} dB lower", _LEAST_GAIN * scale.span
    sentences = [
        _advice(f"Over {len(sounds)} recordings from worst to best", gains.mean(axis=0), least),
        _advice(f"In {name}, one of the worse half", gains[chosen], least),
        f"These are the exported model's answers on the first {EXCERPT_S} s of each recording. No jury has "
        "heard the changed sounds.",
    ]
    return [
        Notes("Which bands to lower", sentences),
        Chart(
            f"If one octave band were {lower}",
            "By a peaking filter. Taller bars gain more. A bar is the mean, and a dot is one recording.",
            _by_octave(gains),
        ),
        Chart(
            f"Bands and moments of {name}",
            f"Blue is where {REDUCTION_DB:g} dB less would help. The bars are for a whole moment or band.",
            _close_up(close_up, better, least),
        ),
    ]


def _advice(where: str, gains: np.ndarray, least: float) -> str:
    if gains.max() < least:
        return f"{where}, no octave band improves the score by being {REDUCTION_DB:g} dB lower."
    return (
        f"{where}, the {OCTAVES_HZ[gains.argmax()]:g} Hz octave matters most: {REDUCTION_DB:g} dB less there "
        f"improves the score by {gains.max():.2g} points."
    )


def _by_sign(gains: np.ndarray) -> list[str]:
    return [BLUE if gain > 0 else VERMILION for gain in gains]


def _by_octave(gains: np.ndarray) -> Figure:
    figure = canvas(WIDE_IN, 2.8)
    axes = figure.add_subplot()
    axes.bar(list(map(hertz, OCTAVES_HZ)), gains.mean(axis=0), 0.75, color=_by_sign(gains.mean(axis=0)))
    place = np.arange(len(OCTAVES_HZ)) + np.linspace(-0.2, 0.2, len(gains))[:, None]
    axes.plot(place.ravel(), gains.ravel(), "o", ms=3, mfc="white", mec=INK, mew=0.6)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="octave band, Hz", ylabel=_GAIN)
    axes.grid(axis="y")
    return figure


def _by_quality(drivers: Sequence[Driver], better: float) -> Figure:
    gains = better * np.array([driver.per_deviation for driver in drivers])
    figure = canvas(WIDE_IN, 0.75 + 0.3 * len(drivers))
    axes, place = figure.add_subplot(), np.arange(len(drivers))
    axes.barh(place, gains, 0.7, color=_by_sign(gains))
    axes.set_yticks(place, [shortened(driver.quality, 32) for driver in drivers])
    for row, driver in enumerate(drivers):
        axes.text(1.015, row, driver.slope, transform=axes.get_yaxis_transform(), va="center", weight="bold")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="improvement, points (below 0 is worse)", ylim=(len(drivers) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


def _close_up(found: Explanation, better: float, least: float) -> Figure:
    figure = canvas(WIDE_IN, 4.6)
    grid = figure.add_gridspec(2, 2, width_ratios=(5, 1), height_ratios=(1, 2.6))
    axes = figure.add_subplot(grid[1, 0])
    above, beside = figure.add_subplot(grid[0, 0], sharex=axes), figure.add_subplot(grid[1, 1], sharey=axes)
    cells, edges_s = better * found.by_octave_and_moment, found.moment_edges_s
    bands = np.arange(len(OCTAVES_HZ))
    reach = max(np.abs(cells).max(), least)
    mesh = axes.pcolormesh(
        edges_s, np.arange(len(bands) + 1) - 0.5, cells, cmap="RdBu", vmin=-reach, vmax=reach
    )
    axes.set_yticks(bands, map(hertz, OCTAVES_HZ))
    axes.set(xlabel="time, s", ylabel="octave band, Hz")
    moments, octaves, lengths_s = better * found.by_moment, better * found.by_octave, np.diff(edges_s)
    above.bar(edges_s[:-1] + lengths_s / 2, moments, 0.85 * lengths_s, color=_by_sign(moments))
    above.axhline(0, color=GREY, linewidth=0.8)
    above.set(ylabel=_GAIN.replace(" ", "\n"), xlim=edges_s[[0, -1]])
    above.tick_params(labelbottom=False)
    beside.barh(bands, octaves, 0.8, color=_by_sign(octaves))
    beside.axvline(0, color=GREY, linewidth=0.8)
    beside.set(xlabel=_GAIN, ylim=(-0.5, len(bands) - 0.5))
    beside.tick_params(labelleft=False)
    corner = figure.add_subplot(grid[0, 1], frame_on=False, xticks=(), yticks=())
    key = corner.inset_axes((0.14, 0.6, 0.72, 0.16))
    bar = figure.colorbar(mesh, key, orientation="horizontal", label=_GAIN)
    bar.set_ticks((-reach, 0, reach), labels=[f"{value:.2g}" for value in (-reach, 0, reach)])
    return figure
