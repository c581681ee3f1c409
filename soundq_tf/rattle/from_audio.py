"""Making and measuring the noisy copies of clean recordings. Each is measured once, and kept in the cache."""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
import pandas as pd

from soundq_tf.errors import InputError
from soundq_tf.evaluation.dataset import identified, with_column
from soundq_tf.evaluation.familiarity import coarse_spectra
from soundq_tf.evaluation.folds import grouped_folds
from soundq_tf.evaluation.workspace import Workspace
from soundq_tf.features.rattle import FEATURES
from soundq_tf.features.rattle_bands import BandPowers
from soundq_tf.features.rattle_bounds import Evidence
from soundq_tf.features.rattle_subtraction import Background
from soundq_tf.io.cache import Cache
from soundq_tf.io.recordings import Recording
from soundq_tf.progress import tracked
from soundq_tf.rattle.backgrounds import split_backgrounds
from soundq_tf.rattle.data import Example, Measurements
from soundq_tf.rattle.evidence import Observation, Subtraction, channel_faults, observe
from soundq_tf.rattle.mixing import AUGMENTED, Mixer, NoiseSegment
from soundq_tf.rattle.quantities import MEASURED, TEN_QUANTITIES, ten_quantities
from soundq_tf.rattle.seats import CleanRecording
from soundq_tf.rattle.settings import RattleSettings
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ

STEADY_SHARE = 0.6
"""A sound never pauses if its N90 is at least this share of its N10."""

_MOST_COPIES, _MOST_AUGMENTED = 20, 200
_MOST_RELATED = 250  # clean channels whose ten quantities are measured, for their correlations alone
_EXAMPLE_S = 10
_Maker = Callable[[np.random.Generator, np.ndarray], object]
_CLEAN = np.dtype([("quantities", "f8", len(TEN_QUANTITIES)), ("n90_sone", "f8")])
# The noise of a copy is seeded with these words, so every figure in docs/rattle.md follows from them.
_NOISY_SEED = ("snr_db", "noise", "quantities", "features", "band_powers")
_FIELD_TYPES: dict[object, str] = {float: "f8", bool: "?", str: "U160"}
_NOISY = np.dtype(
    [
        ("snr_db", "f8"),
        ("noise", "i4"),
        ("quantities", "f8", len(TEN_QUANTITIES)),
        ("features", "f4", FEATURES),
        ("spectrum", "f8", coarse_spectra(np.zeros((1, SAMPLE_RATE_HZ)), SAMPLE_RATE_HZ).shape[1]),
        ("evidence", [(field.name, _FIELD_TYPES[field.type]) for field in fields(Evidence)]),
        ("subtraction", [(field.name, _FIELD_TYPES[field.type]) for field in fields(Subtraction)]),
    ]
)


def noisy_copies(
    recordings: Sequence[CleanRecording],
    groups: Sequence[str],
    backgrounds: Sequence[NoiseSegment],
    settings: RattleSettings,
    seed: int,
    workspace: Workspace,
) -> Measurements:
    """Mix every recording with the noise of its own group's fold, and measure the copies."""
    noise, sizes = settings.noise, [len(each.channels) for each in recordings]
    groups_of_channels, firsts = np.repeat(groups, sizes), np.cumsum([0, *sizes[:-1]])
    mixers = [Mixer(settings.high_pass_hz, settings.field, noise.snr_db, noise.colours)] * sum(sizes)
    if backgrounds:
        folds = grouped_folds(groups_of_channels, settings.folds, seed)
        for fold, segments in zip(
            folds, split_backgrounds(backgrounds, len(folds), noise.held_out, seed), strict=True
        ):
            for channel in fold.test:
                mixers[channel] = replace(mixers[channel], segments=segments)
    copies = min(math.ceil(noise.scored / len(mixers)), _MOST_COPIES)
    least = 2 if backgrounds else 1  # recorded halls vary more than the simulated ones
    augmented = min(max(noise.practice // len(mixers), least), noise.practice, _MOST_AUGMENTED)
    every = math.ceil(len(mixers) / _MOST_RELATED)
    jobs = [
        _Job(each, mixers[firsts[n]], copies, augmented, n % every == 0, workspace.cache)
        for n, each in enumerate(recordings)
    ]
    measured = list(tracked("mixing and measuring", workspace.map(_Job.measure, jobs), len(jobs)))

    clean, rows, extra = (np.concatenate(parts) for parts in zip(*measured, strict=True))
    channel, copy = np.divmod(np.arange(len(rows)), copies)
    truth_sone = clean["quantities"][channel, 0]
    names = [
        (each.name, label, each.seat) for each in recordings for label in each.channels for _ in range(copies)
    ]
    table = pd.DataFrame(names, columns=["file", "channel", "seat"]).assign(
        copy=copy,
        snr_db=rows["snr_db"].round(2),
        noise=[mixers[c].noise_names[n] for c, n in zip(channel, rows["noise"], strict=True)],
        steady=clean["n90_sone"][channel] > STEADY_SHARE * truth_sone,
        quantities=[dict(zip(TEN_QUANTITIES, values, strict=True)) for values in rows["quantities"]],
        clean_quantities=[
            dict(zip(TEN_QUANTITIES, values, strict=True)) for values in clean["quantities"][channel]
        ],
        observed=list(map(_observation, rows)),
    )
    of_channel = extra.reshape(len(mixers), augmented)
    return Measurements(
        X=with_column(
            table,
            "augmented",
            (of_channel[c, : 0 if n else None] for c, n in zip(channel, copy, strict=True)),
        ),
        y=truth_sone,
        groups=groups_of_channels[channel],
        unit="sone",
        shown=("channel", "snr_db", "noise"),
        inputs=identified([each.source for each in recordings if each.source]),
        fixed_folds=bool(backgrounds),
        example=jobs[0].example(),
    )


@dataclass(frozen=True)
class _Job:
    """The copies of one recording. Their noise follows from its content, so no other file changes it."""

    recording: CleanRecording
    mixer: Mixer
    copies: int
    augmented: int
    related: bool
    cache: Cache

    def measure(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        channels = functools.cache(lambda: list(map(self.mixer.filtered, self.recording.read())))

        def cached(kind: np.dtype, count: int, make: _Maker, *key: object) -> np.ndarray:
            def compute() -> np.ndarray:
                rows = (
                    make(_random(content, _NOISY_SEED if kind == _NOISY else kind.names, number), clean_pa)
                    for content, clean_pa in zip(self.recording.contents, channels(), strict=True)
                    for number in range(count)
                )
                return np.fromiter(rows, kind)

            return self.cache.array(("rattle", kind, self.recording.contents, count, key), compute)

        mixer = self.mixer
        try:
            return (
                cached(_CLEAN, 1, self._clean, mixer.high_pass_hz, mixer.field, self.related),
                cached(_NOISY, self.copies, self._noisy, mixer),
                cached(AUGMENTED, self.augmented, mixer.augmented, mixer),
            )
        except InputError as error:
            raise InputError(f"{self.recording.name}: {error}") from None

    def example(self) -> Example:
        clean_pa = self.mixer.filtered(self.recording.read()[0])
        noisy_pa = self.mixer.copy(_random(self.recording.contents[0], _NOISY_SEED, 0), clean_pa).pressure_pa
        shown = slice(_EXAMPLE_S * SAMPLE_RATE_HZ)
        return Example(
            self.recording.name, self.recording.channels[0], SAMPLE_RATE_HZ, clean_pa[shown], noisy_pa[shown]
        )

    def _clean(self, _: np.random.Generator, clean_pa: np.ndarray) -> tuple[object, ...]:
        names = TEN_QUANTITIES if self.related else (MEASURED,)
        return ten_quantities(clean_pa, SAMPLE_RATE_HZ, self.mixer.field, names)

    def _noisy(self, random: np.random.Generator, clean_pa: np.ndarray) -> tuple[object, ...]:
        copy = self.mixer.copy(random, clean_pa)
        quantities, _ = ten_quantities(copy.pressure_pa, SAMPLE_RATE_HZ, self.mixer.field)
        field, background = self.mixer.field, None
        if copy.background_pa is not None:
            background = Background.of(BandPowers.of(copy.background_pa, SAMPLE_RATE_HZ, field))
        (fault,) = channel_faults(Recording(copy.pressure_pa, SAMPLE_RATE_HZ))
        seen = observe(copy.pressure_pa, SAMPLE_RATE_HZ, field, background, fault)
        judged_on = astuple(seen.evidence), astuple(seen.subtraction or Subtraction())
        return copy.snr_db, copy.noise, quantities, seen.features, seen.spectrum, *judged_on


def _observation(row: np.void) -> Observation:
    subtraction = Subtraction(*row["subtraction"].item())
    given = subtraction.usable or subtraction.doubt
    evidence = Evidence(*row["evidence"].item())
    return Observation(row["features"], row["spectrum"], evidence, subtraction if given else None)


def _random(*key: object) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(repr(key).encode()).digest()))
