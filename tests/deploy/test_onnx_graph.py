import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from keras import ops

from soundq_tf.deploy.onnx_graph import to_onnx


@pytest.mark.parametrize("size", [14, 180, 225, 1440])
def test_the_fourier_transform_equals_numpys(size):
    signature = [tf.TensorSpec((None, size), name="frames")]
    function = tf.function(lambda frames: ops.stack(ops.rfft(frames)), input_signature=signature)
    session = onnxruntime.InferenceSession(to_onnx(function, signature, {}).SerializeToString())
    frames = np.random.default_rng(size).standard_normal((3, size), np.float32)
    ((real, imaginary),) = session.run(None, {"frames": frames})
    np.testing.assert_allclose(real + 1j * imaginary, np.fft.rfft(frames.astype(float)), atol=1e-4)


def test_a_matrix_of_bands_takes_little_room_and_gives_the_same_sums():
    bands = np.repeat(np.eye(40, dtype="float32"), 50, axis=0)
    signature = [tf.TensorSpec((None, len(bands)), name="lines")]
    graph = to_onnx(tf.function(lambda lines: lines @ bands), signature).SerializeToString()
    assert len(graph) < bands.nbytes / 40
    lines = np.random.default_rng(0).random((3, len(bands)), np.float32)
    (sums,) = onnxruntime.InferenceSession(graph).run(None, {"lines": lines})
    np.testing.assert_allclose(sums, lines @ bands, rtol=1e-5)
