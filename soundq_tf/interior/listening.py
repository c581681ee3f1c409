"""The call that writes a listening test. It lies here since the interior model guides the choice."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from soundq_tf.analysis.inputs import Reading, Recordings, as_recordings
from soundq_tf.deploy.run_folder import open_run
from soundq_tf.errors import InputError
from soundq_tf.features import pooling
from soundq_tf.features.runtime import import_tensorflow
from soundq_tf.features.scales import DESCRIPTORS
from soundq_tf.interior.choosing import choose_sounds
from soundq_tf.interior.predictor import as_interior_predictor
from soundq_tf.io.cache import Cache
from soundq_tf.io.recordings import Recording
from soundq_tf.jury.listening.design import Design, DesignKeywords
from soundq_tf.jury.listening.excerpts import Excerpt, cached_rows
from soundq_tf.jury.listening.folder import ListeningTest, write_test

_LOADING = threading.Lock()


class _Keywords(DesignKeywords, Reading, total=False): ...


def listening_test(
    recordings: Recordings, out: str | Path, *, run: str | Path | None = None, **keywords: Unpack[_Keywords]
) -> ListeningTest:
    """Write a listening test to the folder ``out``. ``judge_sheet`` reads the folder of the jurors' files.

    ::

        listening_test("cabins/", "test/", scale=(1, 10), full_scale_pa=20)
        listening_test(recordings, "test/", method="graded", attributes=["sporty"], choose=12, run="RUN")

    The keywords are the options of ``soundq listen``. Given an interior ``run``, ``choose`` prefers the
    recordings that it is least sure of.
    """
    reading: dict[str, Any] = dict(keywords)
    design = Design(**{name: reading.pop(name) for name in DesignKeywords.__annotations__ if name in reading})
    if run is not None and design.choose is None:
        raise InputError("`run` helps to choose the sounds. Say how many with `choose`.")
    half_widths = None if run is None else _half_widths_of(run)

    def choose(excerpts: Sequence[Excerpt], metrics: pd.DataFrame, cache: Cache) -> np.ndarray:
        return choose_sounds(
            describe_excerpts(excerpts, cache),
            metrics,
            design.choose or len(excerpts),
            half_widths(excerpts, cache) if half_widths else None,
            design.equal_loudness,
        )

    return write_test(as_recordings(recordings, **reading), Path(out), design, choose)


def describe_excerpts(excerpts: Sequence[Excerpt], cache: Cache) -> pd.DataFrame:
    """Give the default model's descriptors. TensorFlow is loaded only if some are not in the cache."""
    return pd.DataFrame(cached_rows("describing", excerpts, cache, _describe), columns=list(DESCRIPTORS))


def _describe(sound: Recording) -> np.ndarray:
    with _LOADING:
        import_tensorflow()
        from soundq_tf.features.hearing import Descriptors
        from soundq_tf.features.pipeline import traced

        layer = traced(Descriptors)
    segments = list(pooling.segments(sound))
    shares = pooling.shares([each.channel for each in segments], [each.weight_s for each in segments])
    return shares @ np.concatenate([layer(each.pressure_pa[None]) for each in segments])


def _half_widths_of(run: str | Path) -> Callable[[Sequence[Excerpt], Cache], np.ndarray]:
    predictor, record = as_interior_predictor(run), open_run(run).record
    if any(record["predictor"].get("covariates", {}).values()):
        raise InputError(f"{run}: needs predictors beside the sound. Leave out `run`, or give another.")

    def half_width(sound: Recording) -> np.ndarray:
        return np.array([predictor.analyse(sound).half_width])

    def half_widths(excerpts: Sequence[Excerpt], cache: Cache) -> np.ndarray:
        return cached_rows("rating", excerpts, cache, half_width, (record["files"], record["predictor"]))[
            :, 0
        ]

    return half_widths
