"""What the exports of a model of recordings need beyond any other's: a background that may be left out."""

import numpy as np
import onnx
import tensorflow as tf

from soundq_tf.deploy.export import KerasModel, converted
from soundq_tf.deploy.onnx_graph import INNER, between, over_batch, plain_onnx, to_onnx, with_default
from soundq_tf.deploy.saved_model import Signatures
from soundq_tf.evaluation.results import Arrays

BACKGROUND = "background_pa"


class SeatExport(KerasModel):
    """A ``SeatModel``. It is called eagerly, since all its copies then share one optimised front end."""

    def __call__(self, **inputs: np.ndarray) -> Arrays:
        return {name: values.numpy() for name, values in self.model(inputs).items()}

    def signatures(self) -> Signatures:
        """A request can leave out none of its signature's inputs, so there are two."""
        both = tf.function(lambda *inputs: self.model(*inputs), autograph=False)
        background = tf.TensorSpec((None, None), name=BACKGROUND)
        return super().signatures() | {
            "with_background": both.get_concrete_function(*self.signature, background)
        }

    def onnx(self) -> onnx.ModelProto:
        """Join a clip's measurement, the model of its features, and the bounds."""
        layer = self.model.layers[-1]
        measuring = layer.measuring()
        before = onnx.load_from_string(plain_onnx(measuring, "pressure_pa", BACKGROUND))
        before.graph.node.append(onnx.helper.make_node("Identity", ["features"], [INNER + "features"]))
        before.graph.output.add(name=INNER + "features")
        inputs = (
            {name: tf.TensorSpec((None,), name=INNER + name) for name in layer.model.output},
            {
                name: tf.TensorSpec.from_tensor(each, name)
                for name, each in measuring.structured_outputs.items()
            },
        )
        after = to_onnx(tf.function(layer.bound, autograph=False), inputs)
        return with_default(over_batch(between(before, converted(layer.model), after)), BACKGROUND)
