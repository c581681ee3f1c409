"""Count the real knocks that ``soundq predict --events`` finds in noise, and the events that it makes up.

    python tools/study_events.py RUN ESC50_CLIPS [--machines FILE...] [--development]

Single knocks, clicks and ticks are cut from the clips, and played at known times in a hall of 45 dB. The SNR
is 0 dB, either over the whole recording, as elsewhere in the rattle task, or over each knock's first 100 ms,
which is 12 dB harder. --development takes every other source, on which the detector was designed. The default
takes the rest, in other noise.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import verdict_cases as cases
from scipy import signal

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.simulate.background import simulate_background
from soundq_tf.simulate.signals import SAMPLE_RATE_HZ, drift

IMPACT_CLASSES = ("30", "31", "32", "34", "38")  # door knock, mouse click, keyboard, can opening, clock tick
DURATION_S, KNOCKS, RECORDINGS = 20, 12, 3
LEAD, FIRST, LENGTH = (round(seconds * SAMPLE_RATE_HZ) for seconds in (0.01, 0.1, 0.15))
HALL_PA = acoustics.REFERENCE_PA * 10 ** (45 / 20)
EARLY_S, LATE_S = 0.05, 0.15  # An event that starts so near a knock's peak is that knock.


def real_knocks(folder: Path, development: bool) -> list[np.ndarray]:
    """Cut up to five of the highest peaks from each high-passed clip, with unit RMS in their first 100 ms."""
    clips = sq.read_recordings(folder, full_scale_pa=1)
    sources = sorted({int(clip.name.split("-")[1]) for clip in clips})[not development :: 2]
    knocks = []
    for clip in clips:
        _, source, _, kind = Path(clip.name).stem.split("-")
        if int(source) in sources and kind in IMPACT_CLASSES:
            sound = np.pad(cases.heard(clip.read(SAMPLE_RATE_HZ).pressure_pa[0]), LENGTH)
            peaks, found = signal.find_peaks(np.abs(sound), np.abs(sound).max() / 3, distance=LENGTH)
            for peak in peaks[np.argsort(found["peak_heights"])[-5:]]:
                knock = sound[peak - LEAD :][:LENGTH] * signal.windows.tukey(LENGTH, 0.1)
                knocks.append(knock / knock[:FIRST].std())
    return knocks


def real_hall(path: Path) -> cases.Maker:
    """Play a recording to and fro from anywhere. The high-pass keeps its rumble from clicking at a turn."""
    (recording,) = sq.read_recordings(path, full_scale_pa=1)
    sound = cases.heard(recording.read(SAMPLE_RATE_HZ).pressure_pa[0])[FIRST:-FIRST]
    return lambda random, samples: np.pad(sound, (0, samples), "reflect")[random.integers(len(sound)) :][
        :samples
    ]


def engine(random: np.random.Generator, samples: int) -> np.ndarray:
    """An engine whose highs pulse unevenly with each firing, about 20 times a second."""
    turns = np.cumsum(random.uniform(12, 30) * np.exp(0.2 * drift(random, samples, 0.3))) / SAMPLE_RATE_HZ
    pulses = np.exp(-3 * (turns % 1)) * random.lognormal(0, 0.25, int(turns[-1]) + 1)[turns.astype(int)]
    highs = acoustics.high_pass(simulate_background(random, "pink", samples), SAMPLE_RATE_HZ, 2000)
    hall = cases.heard(simulate_background(random, "machinery", samples))
    return hall / hall.std() + 0.5 * pulses * highs / highs.std()


def trials(
    folder: Path, machines: list[Path], development: bool
) -> Iterator[tuple[dict, np.ndarray, np.ndarray]]:
    """Yield what each recording is, its pressure, and the times of its knocks."""
    knocks, halls = real_knocks(folder, development), cases.halls(True, None)
    del halls["knocks"]
    halls["engine"] = engine
    halls |= {path.stem: real_hall(path) for path in machines}
    random, samples = np.random.default_rng(2 - development), DURATION_S * SAMPLE_RATE_HZ
    for name, hall in halls.items():
        for _ in range(RECORDINGS):
            noise = hall(random, samples)
            times_s = (np.arange(KNOCKS) + random.uniform(0.1, 0.7, KNOCKS)) * DURATION_S / KNOCKS
            seat = np.zeros(samples)
            for time_s in times_s:
                seat[round(time_s * SAMPLE_RATE_HZ) - LEAD :][:LENGTH] = knocks[random.integers(len(knocks))]
            for over, gain in (("the recording", 1 / seat.std()), ("each knock", 1)):
                pressure_pa = HALL_PA * (gain * seat + noise / cases.heard(noise).std())
                yield {"0 dB over": over, "hall": name}, pressure_pa, times_s


def counts(starts_s: np.ndarray, times_s: np.ndarray) -> dict[str, float]:
    """Match events to knocks."""
    delays_s = starts_s[:, None] - times_s
    near = (delays_s > -EARLY_S) & (delays_s < LATE_S)
    found = near.any(axis=0).sum()
    return {
        "knocks": len(times_s),
        "found": found,
        "split": near.sum() - found,
        "false": (~near.any(axis=1)).sum(),
        "minutes": DURATION_S / 60,
    }


def show(rows: list[dict]) -> None:
    for keys in (["0 dB over", "hall"], ["0 dB over"]):
        sums = pd.DataFrame(rows).groupby(keys).sum(numeric_only=True)
        print(
            sums.assign(share=sums.found / sums.knocks, false_a_minute=sums["false"] / sums.minutes)
            .round(2)
            .to_string(),
            "\n",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--machines", type=Path, nargs="+", default=[], help="halls that do not rattle")
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()

    predictor, rows = sq.load_predictor(arguments.run), []
    for about, pressure_pa, times_s in trials(arguments.clips, arguments.machines, arguments.development):
        events = predictor.rate_all([sq.Recording(pressure_pa, SAMPLE_RATE_HZ)], events=True)
        rows.append(about | counts(events.start_s.to_numpy(float), times_s))
    show(rows)


if __name__ == "__main__":
    main()
