"""Time ``compare``, ``target`` and ``explain`` on simulated cabins that the run has not heard.

python tools/benchmark_design.py RUN
"""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

import soundq_tf as sq
from soundq_tf import acoustics
from soundq_tf.acoustics import RATE_HZ
from soundq_tf.interior.predictor import as_interior_predictor
from soundq_tf.simulate.cabin import simulate_vehicle
from soundq_tf.simulate.signals import at_level

Result = TypeVar("Result")


def timed(title: str, call: Callable[[], Result]) -> Result:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    result = call()
    print(f"{title:<40}{time.perf_counter() - wall_s:7.2f} s{time.process_time() - cpu_s:7.2f} s of CPU")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="an interior run on cabins")
    arguments = parser.parse_args()
    predictor = as_interior_predictor(arguments.run)
    cabins_pa = [cabin.pressure_pa for cabin in islice(simulate_vehicle(1, seed=77), 10)]
    whine_pa = np.sin(2 * np.pi * 2400 * np.arange(len(cabins_pa[6])) / RATE_HZ)
    ours_pa = cabins_pa[6] + at_level(whine_pa, acoustics.laeq(cabins_pa[6], RATE_HZ) - 8)
    mono, long_pa = sq.Recording(ours_pa, RATE_HZ), np.concatenate(cabins_pa)
    binaural = sq.Recording([ours_pa, np.roll(ours_pa, 9000)], RATE_HZ)
    scale, long = predictor.scale, sq.Recording(np.tile(ours_pa, 6), RATE_HZ)
    better = scale.from_ten(min(scale.to_ten(predictor.score(mono)) + 2, 10))
    sq.target(predictor, mono, predictor.score(mono))  # loads the libraries

    timed("compare, ten of 5 s", lambda: sq.compare(predictor, [sq.Recording(c, RATE_HZ) for c in cabins_pa]))
    many = [sq.Recording(c * gain, RATE_HZ) for c in cabins_pa for gain in np.linspace(0.7, 1.4, 30)]
    timed("compare, 300 of 5 s", lambda: sq.compare(predictor, many))
    timed("target, 5 s, 2 points better", lambda: sq.target(predictor, mono, better))
    timed("target, 5 s binaural, 2 points better", lambda: sq.target(predictor, binaural, better))
    timed("target, 5 s, the end of the scale", lambda: sq.target(predictor, mono, scale.best))
    timed("target, 30 s, 2 points better", lambda: sq.target(predictor, long, better))
    minute = sq.Recording(np.tile(binaural.read(44_100).pressure_pa, 12), 44_100)
    timed("target, 60 s binaural at 44.1 kHz", lambda: sq.target(predictor, minute, better))
    timed("explain, 5 s", lambda: sq.explain(predictor, ours_pa, RATE_HZ))
    timed("explain, 50 s", lambda: sq.explain(predictor, long_pa, RATE_HZ))


if __name__ == "__main__":
    main()
