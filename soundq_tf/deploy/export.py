"""Saving a model three ways, and proving that each reloaded copy agrees with it."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np
import onnx
import tensorflow as tf

from soundq_tf.deploy.onnx_graph import INNER, between, describe, over_batch, shorten_names, to_onnx
from soundq_tf.deploy.saved_model import SIGNATURE, Signatures, signature_for, write_saved_model
from soundq_tf.deploy.session import OnnxModel
from soundq_tf.evaluation.results import Arrays, Figures
from soundq_tf.features.pooled import Pooled
from soundq_tf.io.writing import atomic_write

TOLERANCE = 1e-3
"""How far an export may depart from Keras, as a share of an output's range."""

_GRAPHS: WeakKeyDictionary[keras.Model, bytes] = WeakKeyDictionary()


class KerasModel:
    """A Keras model with named inputs and a dictionary of outputs, traced once for inputs of any size."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self.signature = [tf.TensorSpec(each.shape, each.dtype, name=each.name) for each in model.inputs]
        self.function = tf.function(
            lambda *inputs: model(keras.tree.pack_sequence_as(model.input, inputs), training=False),
            input_signature=self.signature,
            autograph=False,
        )

    def __call__(self, **inputs: np.ndarray) -> Arrays:
        outputs = self.function(*(inputs[each.name] for each in self.signature))
        return {name: values.numpy() for name, values in outputs.items()}

    def signatures(self) -> Signatures:
        """Give what its SavedModel serves."""
        return {SIGNATURE: self.function.get_concrete_function()}

    def onnx(self) -> onnx.ModelProto:
        """Give its ONNX graph."""
        last = self.model.layers[-1]
        return over_batch(_pooled_graph(last)) if isinstance(last, Pooled) else converted(self.model)


@dataclass(frozen=True)
class ExportChecks:
    """``batches`` of inputs, which also become the warm-up requests, and the range of each output to compare.

    ``about`` travels with the exports. ``wrapper`` calls and converts the model.
    """

    batches: Sequence[Arrays]
    ranges: Mapping[str, float]
    about: Mapping[str, object] = field(default_factory=dict)
    wrapper: type[KerasModel] = KerasModel


def export_model(model: keras.Model, folder: Path, checks: ExportChecks) -> Figures:
    """Write ``model.keras``, ``saved_model/1`` and ``model.onnx``. Give the size and largest departures."""
    with atomic_write(folder / "model.keras") as temporary:
        model.save(temporary)
    traced = export_onnx(model, folder / "model.onnx", checks.about, checks.wrapper)
    # TF Serving loads any numbered folder that it sees, so this one is numbered only once it is whole.
    shutil.rmtree(folder / "saved_model", ignore_errors=True)
    serve = traced.signatures()
    write_saved_model(folder / "saved_model" / "partial", serve, checks.batches, checks.about)
    served = (folder / "saved_model" / "partial").rename(folder / "saved_model" / "1")

    saved = tf.saved_model.load(str(served))
    copies: dict[str, Callable[..., Any]] = {
        "model.keras": checks.wrapper(keras.saving.load_model(folder / "model.keras")),
        "saved_model": lambda **batch: saved.signatures[signature_for(batch, serve)](**batch),
        "model.onnx": OnnxModel(folder / "model.onnx"),
    }
    expected = [traced(**batch) for batch in checks.batches]
    departures = {
        name: largest_departures(name, [copy(**batch) for batch in checks.batches], expected, checks.ranges)
        for name, copy in copies.items()
    }
    return {"export_departures": departures, "bytes": (folder / "model.onnx").stat().st_size}


def export_onnx(
    model: keras.Model, path: Path, about: Mapping[str, object], wrapper: type[KerasModel] = KerasModel
) -> KerasModel:
    """Write a model as ONNX, and give what was converted."""
    traced = wrapper(model)
    graph = traced.onnx()
    describe(graph, about)
    shorten_names(graph)
    with atomic_write(path) as temporary:
        temporary.write_bytes(graph.SerializeToString())
    return traced


def converted(model: keras.Model) -> onnx.ModelProto:
    """Convert a model once, since a pooled one is also exported alone and a conversion takes seconds."""
    if model not in _GRAPHS:
        traced = KerasModel(model)
        _GRAPHS[model] = to_onnx(traced.function, traced.signature).SerializeToString()
    return onnx.load_from_string(_GRAPHS[model])


def _pooled_graph(layer: Pooled) -> onnx.ModelProto:
    """Give the graph for one clip: the cut into segments, the model of a segment, and the pooling."""
    model, names = layer.model, [each.name for each in layer.model.inputs]

    def cut(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        segments, weights = layer.cut(*inputs)
        return {INNER + name: each for name, each in zip(names, segments, strict=True)} | {"weights": weights}

    def pool(weights: tf.Tensor, *outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return layer.pool(dict(zip(layer.OUTPUTS, outputs, strict=True)), weights)

    clip = [tf.TensorSpec(each.shape[1:], each.dtype, each.name) for each in model.inputs]
    rated = [tf.TensorSpec((None,), tf.int32, "weights")]
    rated += [tf.TensorSpec(model.output[name].shape, name=INNER + name) for name in layer.OUTPUTS]
    before, after = (
        to_onnx(tf.function(step, autograph=False), inputs) for step, inputs in ((cut, clip), (pool, rated))
    )
    return between(before, converted(model), after)


def largest_departures(
    name: str, found: Sequence[Arrays], expected: Sequence[Arrays], ranges: Mapping[str, float]
) -> dict[str, float]:
    """Compare batches of outputs, and stop the run if one departs by more than the tolerance."""
    departures = {}
    for output, size in ranges.items():
        pairs = [
            np.nan_to_num([a[output], b[output]], nan=np.nan) for a, b in zip(found, expected, strict=True)
        ]
        gaps = [np.ptp(pair, axis=0).max() for pair in pairs]  # two infinite bounds agree
        departures[output] = float(np.max(gaps))
        if not departures[output] <= TOLERANCE * size:
            raise RuntimeError(
                f"{name} differs from the Keras model by {departures[output]:.3g} in {output}, where "
                f"{TOLERANCE * size:.3g} is allowed. The run is left unfinished."
            )
    return departures
