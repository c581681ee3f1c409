"""A SavedModel as TF Serving wants it: one signature, warm-up requests, and a note on what it rates."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from soundq_tf.io.writing import write_json

SIGNATURE = "serving_default"


def write_saved_model(
    folder: Path,
    serve: tf.types.experimental.ConcreteFunction,
    requests: Sequence[Mapping[str, np.ndarray]],
    about: Mapping[str, object],
) -> None:
    """Write one version. Keras's ``ExportArchive`` would trace the model again and store it twice."""
    module = tf.Module()
    module.weights = list(serve.variables)
    tf.saved_model.save(module, str(folder), signatures={SIGNATURE: serve})
    write_json(folder / "assets.extra" / "soundq.json", about)
    with tf.io.TFRecordWriter(str(folder / "assets.extra" / "tf_serving_warmup_requests")) as writer:
        for request in requests:
            writer.write(_prediction_log(request))


def _prediction_log(request: Mapping[str, np.ndarray]) -> bytes:
    log = prediction_log_pb2.PredictionLog()
    log.predict_log.request.model_spec.signature_name = SIGNATURE
    for name, value in request.items():
        log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return log.SerializeToString()
