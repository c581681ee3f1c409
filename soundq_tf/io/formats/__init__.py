"""One module for each family of recording formats. Each describes a file as a ``StoredFile``."""

from pathlib import Path

from soundq_tf.errors import InputError
from soundq_tf.io.formats.matlab import open_matlab
from soundq_tf.io.formats.sound_file import SOUND_FILE_SUFFIXES, open_sound_file
from soundq_tf.io.formats.stored import StoredFile
from soundq_tf.io.formats.uff import UFF_SUFFIXES, open_uff

HEAD_SUFFIX = ".hdf"
SUFFIXES = SOUND_FILE_SUFFIXES | UFF_SUFFIXES | {".mat", HEAD_SUFFIX}


def open_stored(path: Path) -> StoredFile:
    """Describe a recording of any supported format, before calibration."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty (0 bytes). Copy or export it again.")
    suffix = path.suffix.lower()
    if suffix == HEAD_SUFFIX:
        raise InputError(
            f"{path}: HEAD acoustics .hdf files are not read, because their calibration field is not "
            "documented. Export the recording as WAV or UFF."
        )
    if suffix in UFF_SUFFIXES:
        return open_uff(path)
    return open_matlab(path) if suffix == ".mat" else open_sound_file(path)
