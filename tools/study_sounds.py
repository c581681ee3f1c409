"""Seeded sounds, their true metrics and random tastes, for the studies of the front end.

All sounds are simulated, except the ``events``: real clips played at random levels, and so semi-synthetic.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from soundq_tf import acoustics
from soundq_tf.features.runtime import start_tensorflow
from soundq_tf.simulate.cabin import simulate_fleet
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ as RATE_HZ
from soundq_tf.simulate.signals import at_level, drift, high_pass_gain, low_pass_gain, resonance, shaped_noise

Clips = Iterator[tuple[str, np.ndarray]]  # group, pascals at 48 kHz
Random = np.random.Generator

_SAMPLES = 4 * RATE_HZ
_TIME_S = np.arange(_SAMPLES) / RATE_HZ


def cabins(seed: int) -> Clips:
    """Twelve cars with combustion engines, in nine conditions each."""
    return ((cabin.vehicle, cabin.pressure_pa) for cabin in simulate_fleet(12, seed))


def electric(seed: int) -> Clips:
    """Twenty electric cars, six times each: road and wind noise, motor and gear orders, inverter tones."""
    random = np.random.default_rng([seed, 1])
    for car in range(20):
        orders = np.array([8, random.uniform(17, 31), 24, 48, random.uniform(60, 96)])
        orders_db = random.uniform(-22, 0) + random.normal(0, 6, len(orders))
        road_hz, wind_hz, switching_hz = random.uniform((120, 1500, 6000), (500, 6000, 11_000))
        for _ in range(6):
            level_db = random.uniform(52, 66)
            motor_hz = random.uniform(25, 110) * (1 + random.choice([0, -0.1, 0.15, 0.3]) * _TIME_S)
            phase = 2 * np.pi * np.cumsum(motor_hz) / RATE_HZ
            sound = _noise(random, level_db, 25, road_hz, 1.7) * np.exp(0.1 * drift(random, _SAMPLES, 6))
            sound += _noise(random, level_db - random.uniform(3, 15), 500, wind_hz, 2)
            for order, order_db in zip(orders, orders_db + random.normal(0, 3, len(orders)), strict=True):
                whine = np.sin(order * phase) * (order * motor_hz < 20_000)
                sound += at_level(whine * np.exp(0.3 * drift(random, _SAMPLES, 2)), level_db + order_db)
            inverter = np.sin(2 * np.pi * switching_hz * _TIME_S) * np.cos(8 * phase)
            yield f"car{car}", sound + at_level(inverter, level_db + random.uniform(-35, -10))


def fans(seed: int) -> Clips:
    """Twenty-four blowers at three speeds: broadband noise with duct resonances, some with a blade tone."""
    random = np.random.default_rng([seed, 2])
    for fan in range(24):
        knots_db, ducts_hz = random.normal(0, 3, 9), np.exp(random.uniform(5.3, 8, (3, 1)))
        corner_hz, blade_hz, tone_db, base_db = random.uniform((200, 300, -30, 42), (1500, 1200, -5, 54))
        for speed in (1, 1.4, 1.9):

            def gain(hz, knots_db=knots_db, ducts_hz=ducts_hz, corner_hz=corner_hz * speed):
                ripple = 10 ** (np.interp(np.log(hz), np.linspace(3.5, 9.5, 9), knots_db) / 20)
                ducts = 1 + resonance(hz, ducts_hz, 8).sum(axis=0)
                return ripple * ducts * high_pass_gain(hz, 40, 2) * low_pass_gain(hz, corner_hz, 1.4)

            level_db = base_db + 50 * np.log10(speed)
            sound = at_level(shaped_noise(random, _SAMPLES, gain), level_db)
            sound += at_level(np.sin(2 * np.pi * blade_hz * speed * _TIME_S), level_db + tone_db)
            yield f"fan{fan}", sound * np.exp(random.uniform(0, 0.1) * drift(random, _SAMPLES, 8))


def slams(seed: int) -> Clips:
    """Thirty doors, shut twice: a thump, ringing panels and the clicks of the latch, in 0.2 to 0.9 s."""
    random = np.random.default_rng([seed, 3])
    for door in range(30):
        time_s = _TIME_S[: round(random.uniform(0.2, 0.9) * RATE_HZ)]
        modes_hz, decays_s = np.exp(random.uniform((3.5, -5), (8, -2.7), (12, 2))).T[..., None]
        gains, latch = random.lognormal(0, 0.7, (12, 1)) * (modes_hz / 100) ** -0.7, random.lognormal(-1, 1)
        for _ in range(2):
            age_s = (time_s - 0.02).clip(0)
            sound = np.sum(gains * np.sin(2 * np.pi * modes_hz * age_s) * np.exp(-age_s / decays_s), axis=0)
            for start_s in random.uniform(0.005, 0.08, 3):
                click = np.exp(-np.abs(time_s - start_s) / 0.004) * (time_s > start_s)
                sound += latch * click * random.standard_normal(len(time_s))
            yield f"door{door}", at_level(sound * np.minimum(20 * time_s[::-1], 1), random.uniform(58, 76))


def modulated(seed: int) -> Clips:
    """Tones and bands of noise, modulated at 1 to 200 Hz to any depth, over a little noise."""
    random = np.random.default_rng([seed, 4])
    for number in range(80):
        centre_hz, rate_hz, quality = np.exp(random.uniform(np.log([150, 1, 0.3]), np.log([8000, 200, 4])))
        carrier = np.sin(2 * np.pi * centre_hz * _TIME_S)
        if number % 2:
            carrier = shaped_noise(
                random, _SAMPLES, lambda hz, f=centre_hz, q=quality: resonance(hz, f, q) ** 2
            )
        level_db = random.uniform(45, 75)
        sound = at_level(
            carrier * (1 + random.uniform(0.2, 1) * np.cos(2 * np.pi * rate_hz * _TIME_S)), level_db
        )
        yield f"probe{number}", sound + _noise(random, level_db - random.uniform(5, 50), 25, 300, 1)


def events(seed: int, folder: Path, half: int, plays: int = 4) -> Clips:
    """Play the ESC-50 clips of every other source at 45 to 75 dB(A). Half 0 served to design the models."""
    random = np.random.default_rng([seed, 5])
    sources = {path: path.name.split("-")[1] for path in sorted(folder.glob("*-*-*"))}
    chosen = sorted(set(sources.values()), key=int)[half::2]
    for path in (path for path, source in sources.items() if source in chosen):
        sound = soxr.resample(*soundfile.read(path), RATE_HZ)
        for level_db in random.uniform(45, 75, plays):
            yield sources[path], at_level(sound, level_db)


SIMULATED: dict[str, Callable[[int], Clips]] = {
    family.__name__: family for family in (cabins, electric, fans, slams, modulated)
}


def _noise(random: Random, level_db: float, low_hz: float, high_hz: float, order: float) -> np.ndarray:
    noise = shaped_noise(
        random, _SAMPLES, lambda hz: high_pass_gain(hz, low_hz, 2) * low_pass_gain(hz, high_hz, order)
    )
    return at_level(noise, level_db)


def true_metrics(pressure_pa: np.ndarray) -> dict[str, float]:
    """Measure with ``acoustics``. A sound under 1 s is centred in 1 s of silence, as the models hear it."""
    missing = max(RATE_HZ - len(pressure_pa), 0)
    pressure_pa = np.pad(pressure_pa, (missing // 2, missing - missing // 2))
    names = ["loudness_sone", "sharpness_acum", "roughness_asper", "tonality_tu", "articulation_percent"]
    measured = acoustics.measure(
        pressure_pa, RATE_HZ, quantities=[*names, "laeq_db", "leq_db"], keep_traces=True
    )
    traces = {name: measured.traces[name].values for name in names}
    two_seconds = np.pad(pressure_pa, (0, max(2 * RATE_HZ - len(pressure_pa), 0)))
    traces["fluctuation_vacil"] = acoustics.fluctuation_strength(two_seconds, RATE_HZ).values
    metrics = {"laeq_db": measured.laeq_db, "leq_db": measured.leq_db}
    for name, trace in traces.items():
        metrics |= {
            name: np.percentile(trace, 90),
            f"mean_{name}": trace.mean(),
            f"spread_{name}": trace.std(),
        }

    sone = traces["loudness_sone"]
    # The standard starts from silence, and takes 0.2 s to reach a sound that was already there.
    settled = sone if missing else sone[100:]
    pattern = acoustics.specific_loudness(pressure_pa, RATE_HZ)
    instant_sone = pattern.values.sum(axis=1)
    rise = (settled[10:] - settled[:-10]).clip(0)
    return metrics | {
        **{f"n{percent}_sone": np.percentile(sone, 100 - percent) for percent in (0, 1, 5, 50, 90)},
        "loudness_range": np.log2((np.percentile(sone, 95) + 0.3) / (np.percentile(sone, 10) + 0.3)),
        "weighted_sharpness_acum": np.average(traces["sharpness_acum"], weights=instant_sone),
        "boom": pattern.values[:, pattern.bands <= 1.8].sum() / instant_sone.sum(),
        "variation": settled.std() / (settled.mean() + 0.01),
        "impulsiveness": np.sqrt(np.mean(rise**2)) / (settled.mean() + 0.01),
    }


@dataclass(frozen=True)
class Study:
    """A family of sounds: their groups, their true metrics, and their descriptors by setting."""

    groups: np.ndarray
    truth: dict[str, np.ndarray]
    full: np.ndarray
    compact: np.ndarray


def study_parser(description: str) -> argparse.ArgumentParser:
    """Give the options that the studies share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="keeps what was measured; empty it when the layer changes")
    parser.add_argument("--events", type=Path, help="a folder of ESC-50 clips under their own names")
    parser.add_argument("--half", type=int, choices=(0, 1), default=0, help="of the sources of the events")
    parser.add_argument("--seed", type=int, default=0, help="for the sounds and the juries")
    parser.add_argument("--simulated", nargs="*", choices=SIMULATED, default=SIMULATED, help="these families")
    return parser


def studies(arguments: argparse.Namespace) -> dict[str, Study]:
    """Measure and describe each family, unless that has been done."""
    families = {name: SIMULATED[name](arguments.seed) for name in arguments.simulated}
    if arguments.events:
        families[f"events{arguments.half}"] = events(arguments.seed, arguments.events, arguments.half)
    found = {}
    for name, clips in families.items():
        rows = ({"groups": group, **true_metrics(clip), **described(clip)} for group, clip in clips)
        saved = kept(arguments.out / f"{name}-{arguments.seed}.npz", rows)
        found[name] = Study(saved.pop("groups"), saved, saved.pop("full"), saved.pop("compact"))
    return found


def kept(path: Path, rows: Iterable[Mapping[str, object]]) -> dict[str, np.ndarray]:
    """Give the columns of these rows, which are made only if ``path`` does not hold them yet."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        made = list(rows)
        np.savez(path, **{key: [row[key] for row in made] for key in made[0]})
    return dict(np.load(path))


def described(pressure_pa: np.ndarray) -> dict[str, np.ndarray]:
    """Give the descriptors of both settings, from their ONNX exports."""
    clip = pressure_pa[None].astype("float32")
    return {name: exported(name)[0].run(None, {"pressure_pa": clip})[0][0] for name in ("full", "compact")}


@cache
def exported(setting: str) -> tuple[Any, int]:
    """Give an ONNX Runtime session on one core, and the size of its file, for a layer of the front end."""
    start_tensorflow()
    import onnxruntime
    import tensorflow as tf

    from soundq_tf.deploy.onnx_graph import to_onnx
    from soundq_tf.features import Descriptors, Loudness

    layer = Loudness() if setting == "loudness" else Descriptors(compact=setting == "compact", spectrum=True)
    signature = [tf.TensorSpec((None, None), name="pressure_pa")]
    model = to_onnx(tf.function(lambda clips: layer(clips)), signature, {}).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options), len(model)


def random_taste(metrics: Mapping[str, np.ndarray], random: Random, known: int | None = None) -> np.ndarray:
    """Give the scores, 1.5 to 9.5, of a jury that minds one kind of loudness and up to four other things.

    If only the first ``known`` sounds set the jury's scale, the others may reach its ends, 1 and 10.
    """
    peak, floor = metrics["n5_sone"], metrics["n90_sone"]
    loudness = [metrics["laeq_db"], peak, metrics["loudness_sone"], np.log(metrics["loudness_sone"] + 0.1)]
    loudness += [np.log(metrics[name] + 0.1) for name in ("n0_sone", "n5_sone", "mean_loudness_sone")]
    sensations = ("sharpness_acum", "roughness_asper", "fluctuation_vacil", "tonality_tu")
    character = [metrics[prefix + name] for name in sensations for prefix in ("", "", "mean_")]
    character += [np.sqrt(metrics[name]) for name in sensations[1:]]
    character += [metrics[name] for name in ("variation", "impulsiveness", "boom", "spread_sharpness_acum")]
    character += [np.log((peak + 0.3) / (low + 0.3)) for low in (floor, metrics["n50_sone"])]
    character += [-metrics["mean_articulation_percent"], metrics["leq_db"] - metrics["laeq_db"]]

    minded = np.array(character)[random.choice(len(character), random.integers(1, 5), replace=False)]
    minded = (minded - minded[:, :known].min(axis=1, keepdims=True)) / minded[:, :known].std(
        axis=1, keepdims=True
    )
    minded *= random.uniform(0.3, 1, (len(minded), 1))
    if random.random() < 0.3:  # the shape of Zwicker's annoyance
        annoyance = 2.5 * np.log1p(np.linalg.norm(minded.clip(0), axis=0))
    else:
        annoyance = random.choice([1, -1], len(minded), p=[0.9, 0.1]) @ minded
    loud = loudness[random.integers(len(loudness))]
    return as_scores(annoyance + random.uniform(0.2, 1.5) * loud / loud[:known].std(), known)


def as_scores(annoyance: np.ndarray, known: int | None = None) -> np.ndarray:
    """Spread any measure of annoyance from 9.5 for the best sound to 1.5 for the worst."""
    return (9.5 - 8 * (annoyance - annoyance[:known].min()) / np.ptp(annoyance[:known])).clip(1, 10)
