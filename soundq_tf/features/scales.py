"""What the descriptors are, and the scales on which listeners hear them. It loads without TensorFlow."""

from dataclasses import dataclass

from soundq_tf.acoustics import THIRD_OCTAVES_HZ


@dataclass(frozen=True)
class Descriptor:
    """One column of the ``Descriptors`` layer.

    Listeners notice about a change of ``least`` near zero, and of ``share`` of the value on top of that.
    ``chance`` is how likely it is to matter to a jury, before any score is seen.
    """

    unit: str
    least: float
    share: float
    chance: float

    @property
    def knee(self) -> float:
        """The value above which it is heard by ratios, not by differences. ``share`` must be above 0."""
        return self.least / self.share

    def noticeable(self, value: float) -> float:
        """Give the just noticeable difference at a value."""
        return self.least + self.share * abs(value)


LEVEL = "laeq_db"

DESCRIPTORS = {
    LEVEL: Descriptor("dB(A)", 1.0, 0.0, 0.5),
    "loudness_sone": Descriptor("sone", 0.07, 0.07, 0.5),
    "peak_loudness_sone": Descriptor("sone", 0.07, 0.07, 0.2),
    "mean_loudness_sone": Descriptor("sone", 0.07, 0.07, 0.2),
    "median_loudness_sone": Descriptor("sone", 0.07, 0.07, 0.15),
    "loudness_range": Descriptor("doublings", 0.1, 0.03, 0.15),
    "loudness_variation": Descriptor("", 0.03, 0.05, 0.15),
    "impulsiveness": Descriptor("", 0.015, 0.07, 0.2),
    "sharpness_acum": Descriptor("acum", 0.04, 0.01, 0.4),
    "mean_sharpness_acum": Descriptor("acum", 0.04, 0.01, 0.3),
    "roughness_asper": Descriptor("asper", 0.03, 0.1, 0.4),
    "mean_roughness_asper": Descriptor("asper", 0.03, 0.1, 0.15),
    "fluctuation_vacil": Descriptor("vacil", 0.03, 0.1, 0.4),
    "tonality_tu": Descriptor("t.u.", 0.03, 0.05, 0.4),
    "mean_tonality_tu": Descriptor("t.u.", 0.03, 0.05, 0.15),
    "whine_db": Descriptor("dB", 1.5, 0.05, 0.2),
    "boom": Descriptor("", 0.02, 0.0, 0.25),
}

SPECTRUM = tuple(f"share_{frequency_hz:g}_hz_db" for frequency_hz in THIRD_OCTAVES_HZ)
"""The columns that ``Descriptors(spectrum=True)`` adds."""
