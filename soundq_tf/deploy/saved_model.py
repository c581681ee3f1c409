"""A SavedModel as TF Serving wants it: its signatures, warm-up requests, and a note on what it rates."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from soundq_tf.io.writing import write_json

SIGNATURE = "serving_default"

Signatures = dict[str, tf.types.experimental.ConcreteFunction]


def signature_for(request: Mapping[str, object], signatures: Signatures) -> str:
    """Name the signature that takes just these inputs."""
    taken = {name: tf.nest.flatten(each.structured_input_signature) for name, each in signatures.items()}
    return next(name for name, inputs in taken.items() if {each.name for each in inputs} == set(request))


def write_saved_model(
    folder: Path,
    signatures: Signatures,
    requests: Sequence[Mapping[str, np.ndarray]],
    about: Mapping[str, object],
) -> None:
    """Write one version. Keras's ``ExportArchive`` would trace the model again and store it twice."""
    module = tf.Module()
    module.weights = list(signatures[SIGNATURE].variables)
    tf.saved_model.save(module, str(folder), signatures=signatures)
    write_json(folder / "assets.extra" / "soundq.json", about)
    with tf.io.TFRecordWriter(str(folder / "assets.extra" / "tf_serving_warmup_requests")) as writer:
        for request in requests:
            writer.write(_prediction_log(request, signature_for(request, signatures)))


def _prediction_log(request: Mapping[str, np.ndarray], signature: str) -> bytes:
    log = prediction_log_pb2.PredictionLog()
    log.predict_log.request.model_spec.signature_name = signature
    for name, value in request.items():
        log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return log.SerializeToString()
