"""What an earlier run learned, as the starting point of a new one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from soundq_tf.errors import InputError
from soundq_tf.features.shapes import DESCRIPTORS
from soundq_tf.io.cache import checksum
from soundq_tf.io.names import listed
from soundq_tf.models.preference import Preference
from soundq_tf.training.interior.rated_set import RatedSet
from soundq_tf.training.interior.settings import InteriorSettings
from soundq_tf.training.run_folder import damaged, open_run


@dataclass(frozen=True)
class Earlier:
    """The earlier jury's preference, and the checksums of all that it was learned from, at any remove."""

    preference: Preference | None = None
    checksums: tuple[str, ...] = ()


def load_earlier(path: Path | None, data: RatedSet, settings: InteriorSettings) -> Earlier:
    """Read the numbers in an earlier run's ``run.json``. None of its model files is opened."""
    if path is None:
        return Earlier()
    record = open_run(path).record
    if not record.get("preference") or settings.default_model != "perceptual":
        raise InputError(
            f"--init {path}: both runs must be interior runs whose default model is 'perceptual'."
        )
    try:
        numbers: dict[str, Any] = {name: np.array(n, dtype=float) for name, n in record["preference"].items()}
        preference = Preference(**numbers)
        preference.annoyance(np.zeros((1, len(DESCRIPTORS))))
        seen = {*record["inputs"]["recordings"].values(), *record["inputs"]["init"]}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(path, "run.json does not hold a model") from None
    if repeated := [sound.name for sound in data.sounds if sound.checksum in seen]:
        raise InputError(
            f"--init {path}: was trained on {listed(repeated)}, which could not be scored as unseen. "
            "Give only new recordings, or train on all of them without --init."
        )
    return Earlier(preference, (checksum(path / "run.json"), *sorted(seen)))
