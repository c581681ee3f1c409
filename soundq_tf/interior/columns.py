"""What the models read of each recording, computed once and kept in the cache."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundq_tf.evaluation.domain import Described
from soundq_tf.features.runtime import accelerators
from soundq_tf.features.scales import DESCRIPTORS, SPECTRUM
from soundq_tf.interior.data import CheckedRecording
from soundq_tf.interior.metrics import METRICS, segment_metrics
from soundq_tf.io.cache import Cache, checksum


@dataclass(frozen=True, eq=False)
class StoredSeconds:
    """A file of a recording's seconds, their shares of its rating, and their mean and mean square level."""

    path: Path
    shares: np.ndarray
    moments_db: np.ndarray


def descriptors(cache: Cache, checked: CheckedRecording, compact: bool = False) -> Described:
    """Describe each segment, and give its spectrum."""
    from soundq_tf.features.hearing import Descriptors
    from soundq_tf.features.pipeline import traced

    def compute() -> np.ndarray:
        layer = traced(Descriptors, field=checked.field, compact=compact, spectrum=True)
        return np.concatenate([layer(each.pressure_pa[None]) for each in checked.segments()], dtype=float)

    values = cache.array(("descriptors", checked.field, compact, checked.key), compute)
    named = dict(zip([*DESCRIPTORS, *SPECTRUM], values.T, strict=True))
    return Described(named, checked.band_powers, checked.shares)


def compact_descriptors(cache: Cache, checked: CheckedRecording) -> Described:
    """Describe each segment as the compact model does."""
    return descriptors(cache, checked, compact=True)


def metrics(cache: Cache, checked: CheckedRecording) -> Described:
    """Measure each segment by the standards."""
    values = cache.array(
        ("metrics", checked.field, checked.key),
        lambda: np.array([segment_metrics(s.pressure_pa, field=checked.field) for s in checked.segments()]),
    )
    return Described(dict(zip(METRICS, values.T, strict=True)), checked.band_powers, checked.shares)


def embedding(cache: Cache, checked: CheckedRecording) -> np.ndarray:
    """Give (segments, descriptors and then features), as the pretrained network hears them."""
    from soundq_tf.features.pipeline import traced
    from soundq_tf.models.pretrained import WEIGHTS, embedder

    def compute() -> np.ndarray:
        return np.concatenate([traced(embedder)(each.pressure_pa[None]) for each in checked.segments()])

    return cache.array(("embedding", checksum(WEIGHTS), checked.key), compute)


def seconds(cache: Cache, checked: CheckedRecording) -> StoredSeconds:
    """Store each second as log-Mel or, for a GPU to transform, as its waveform."""
    from soundq_tf.features.pipeline import log_mel, segments_of
    from soundq_tf.features.spectra import second_weights

    def stored(transform: Callable[[np.ndarray], np.ndarray]) -> Path:
        def compute() -> np.ndarray:
            return np.concatenate([transform(segments_of(s.pressure_pa[None])) for s in checked.segments()])

        return cache.path(("seconds", transform.__name__, checked.key), compute)

    levels_db = np.load(images := stored(log_mel))
    weights = map(second_weights, checked.segment_samples)
    return StoredSeconds(
        stored(np.asarray) if accelerators() else images,
        np.concatenate(
            [share * each / each.sum() for share, each in zip(checked.shares, weights, strict=True)]
        ),
        np.array([levels_db.mean(dtype=float), np.square(levels_db).mean(dtype=float)]),
    )


COLUMNS: Mapping[str, Callable[[Cache, CheckedRecording], object]] = {
    measure.__name__: measure for measure in (descriptors, compact_descriptors, metrics, embedding, seconds)
}
