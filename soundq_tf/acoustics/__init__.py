"""Acoustic and psychoacoustic quantities of one channel of sound pressure, in pascals, at any sample rate.

``measure`` gives all of them at once. The other functions give one each, mostly as a ``Trace`` over time.
Levels are in dB re 20 µPa. Input that a quantity cannot be computed from raises ``InputError``.
"""

from soundq_tf.acoustics._distortion import Distortion, harmonic_distortion
from soundq_tf.acoustics._filter_bank import band_powers
from soundq_tf.acoustics._filters import high_pass
from soundq_tf.acoustics._fluctuation import fluctuation_strength
from soundq_tf.acoustics._levels import (
    SILENCE_DB,
    equivalent_level,
    laeq,
    sound_pressure_level,
    third_octave_levels,
    third_octave_spectrum,
)
from soundq_tf.acoustics._loudness import (
    StationaryLoudness,
    StationarySharpness,
    loudness,
    loudness_from_band_powers,
    loudness_from_levels,
    sharpness,
    specific_loudness,
    stationary_loudness,
    stationary_sharpness,
)
from soundq_tf.acoustics._measurement import (
    COLUMNS,
    QUANTITIES,
    Analyser,
    Measurement,
    measure,
    psychoacoustic_annoyance,
)
from soundq_tf.acoustics._roughness import roughness
from soundq_tf.acoustics._speech import (
    articulation_from_levels,
    articulation_index,
    sii_from_spectrum,
    speech_intelligibility,
)
from soundq_tf.acoustics._stream import REFERENCE_PA
from soundq_tf.acoustics._tables_iso532 import THIRD_OCTAVES_HZ
from soundq_tf.acoustics._tonality import tonality
from soundq_tf.acoustics._trace import BandTrace, Trace

__all__ = [
    "COLUMNS",
    "QUANTITIES",
    "REFERENCE_PA",
    "SILENCE_DB",
    "THIRD_OCTAVES_HZ",
    "Analyser",
    "BandTrace",
    "Distortion",
    "Measurement",
    "StationaryLoudness",
    "StationarySharpness",
    "Trace",
    "articulation_from_levels",
    "articulation_index",
    "band_powers",
    "equivalent_level",
    "fluctuation_strength",
    "harmonic_distortion",
    "high_pass",
    "laeq",
    "loudness",
    "loudness_from_band_powers",
    "loudness_from_levels",
    "measure",
    "psychoacoustic_annoyance",
    "roughness",
    "sharpness",
    "sii_from_spectrum",
    "sound_pressure_level",
    "specific_loudness",
    "speech_intelligibility",
    "stationary_loudness",
    "stationary_sharpness",
    "third_octave_levels",
    "third_octave_spectrum",
    "tonality",
]
