"""What an interior run trains and how it is judged."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from soundq_tf.models.settings import CHECKED, NetworkSettings, PerceptualSettings

Network = Literal["cnn", "cnn_attention", "cnn_bilstm"]

BASELINES = ("level_line", "metric_regression")


@dataclass(frozen=True, config=CHECKED)
class InteriorSettings:
    """``default_model`` is refitted on all the data and exported. ``networks`` are scored beside it."""

    default_model: Literal["perceptual"] | Network = "perceptual"
    networks: tuple[Network, ...] = ("cnn_bilstm",)
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    seeds: Annotated[int, Field(ge=1, le=100)] = 3
    paper_protocol: bool = False
    network: NetworkSettings = NetworkSettings()
    perceptual: PerceptualSettings = PerceptualSettings()

    @property
    def trained_networks(self) -> tuple[str, ...]:
        """The networks that the run trains."""
        return tuple(
            name for name in dict.fromkeys((*self.networks, self.default_model)) if name != "perceptual"
        )
