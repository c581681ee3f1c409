"""Conversion to ONNX, and joining and shrinking the graphs."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import tensorflow as tf
import tf2onnx

from soundq_tf.deploy.onnx_fourier import lower_rffts

OPSET = 18
INNER = "inner_"
_WORTH_PACKING = 400  # bytes


def to_onnx(
    function: Callable[..., Any],
    signature: Sequence[tf.TensorSpec],
    about: Mapping[str, object] | None = None,
) -> onnx.ModelProto:
    """Convert a ``tf.function``."""
    # Otherwise tf2onnx copies the whole graph before each of its passes, which takes longer than they do.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "false")
    model, _ = tf2onnx.convert.from_function(function, signature, opset=OPSET, custom_rewriter=[lower_rffts])
    _pack_rows(model.graph)
    _pack_whole_numbers(model.graph)
    describe(model, about or {})
    return model


@cache
def plain_onnx(function: tf.types.experimental.ConcreteFunction, *inputs: str) -> bytes:
    """Convert a function of no weights, to a dictionary, as it stands. Give its ``inputs`` these names.

    On thousands of operations ``to_onnx`` takes six times as long, since it converts a function again for
    each call of it, and optimises what ONNX Runtime will optimise anyway.
    """
    called: dict[str, Any] = {}

    def call(graph: Any, node: Any, *_: object) -> None:
        node.type = node.get_attr_str("f")
        node.attr.clear()
        called[node.type] = tf2onnx.tf_loader.find_function(node.type)

    given, outputs = ([each.name for each in side] for side in (function.inputs, function.outputs))
    graph = tf2onnx.tfonnx.process_tf_graph(
        function.graph,
        opset=OPSET,
        input_names=given,
        output_names=outputs,
        tensors_to_rename=dict(
            zip(given + outputs, [*inputs, *sorted(function.structured_outputs)], strict=True)
        ),
        custom_op_handlers={"PartitionedCall": (call, [])},
        custom_rewriter=[lower_rffts],
    )
    model, helper = graph.make_model(""), onnx.helper
    for name, each in called.items():
        body = each.make_graph("")
        constants = [
            helper.make_node("Constant", [], [value.name], value=value) for value in body.initializer
        ]
        nodes = [*constants, *body.node]
        model.functions.append(
            helper.make_function("", name, each.input_names, each.outputs, nodes, model.opset_import)
        )
    return onnx.inliner.inline_local_functions(model).SerializeToString()


def with_default(model: onnx.ModelProto, name: str) -> onnx.ModelProto:
    """Let an input of ``over_batch`` have one row for all, or be left out, which leaves its rows empty."""
    graph, node = model.graph, onnx.helper.make_node
    (scan,) = graph.node
    steps = [
        node("Shape", [scan.input[0]], ["batch_size"], end=1),
        node("Constant", [], ["one"], value_ints=[1]),
        node("Concat", ["batch_size", "one"], ["batch_shape"], axis=0),
        node("Expand", [name, "batch_shape"], ["batch_rows"]),
    ]
    scan.input[list(scan.input).index(name)] = "batch_rows"
    for step in reversed(steps):
        graph.node.insert(0, step)
    next(each for each in graph.input if each.name == name).type.tensor_type.shape.dim[0].dim_param = "rows"
    graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((1, 0), np.float32), name))
    return model


def describe(model: onnx.ModelProto, about: Mapping[str, object]) -> None:
    """Set the model's metadata, each value as JSON."""
    onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in about.items()})


def between(before: onnx.ModelProto, inner: onnx.ModelProto, after: onnx.ModelProto) -> onnx.ModelProto:
    """Join three models where their names agree, and drop what the last one does not need.

    The outer two call the inner one's inputs and outputs by their names with ``INNER`` in front.
    """
    first, last = (
        onnx.compose.add_prefix(each, prefix, rename_inputs=False, rename_outputs=False).graph
        for each, prefix in ((before, "before_"), (after, "after_"))
    )
    graphs = first, onnx.compose.add_prefix(inner, INNER).graph, last
    nodes, constants = (
        [item for each in graphs for item in getattr(each, part)] for part in ("node", "initializer")
    )
    inner.graph.CopyFrom(onnx.helper.make_graph(nodes, inner.graph.name, first.input, last.output, constants))
    inputs, outputs = ([value.name for value in values] for values in (first.input, last.output))
    return onnx.utils.Extractor(inner).extract_model(inputs, outputs)


def over_batch(model: onnx.ModelProto) -> onnx.ModelProto:
    """Give a model of one example a batch axis, by a ``Scan``.

    tf2onnx would convert a ``tf.map_fn`` too, but cannot make a native LSTM inside its loop.
    """

    def batched(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        tensor = value.type.tensor_type
        shape = ["batch", *(size.dim_value or None for size in tensor.shape.dim)]
        return onnx.helper.make_tensor_value_info(value.name, tensor.elem_type, shape)

    inputs, outputs = list(map(batched, model.graph.input)), list(map(batched, model.graph.output))
    scan = onnx.helper.make_node(
        "Scan",
        [value.name for value in inputs],
        [value.name for value in outputs],
        body=onnx.compose.add_prefix_graph(model.graph, "example/"),
        num_scan_inputs=len(inputs),
    )
    model.graph.CopyFrom(onnx.helper.make_graph([scan], model.graph.name, inputs, outputs))
    return model


def shorten_names(model: onnx.ModelProto) -> None:
    """Number the inner tensors and the nodes. TensorFlow's names take a third of a file."""
    names = {"": ""} | {value.name: value.name for value in (*model.graph.input, *model.graph.output)}

    def short(name: str) -> str:
        return names.setdefault(name, f"t{len(names):x}")

    graphs = [model.graph]
    for graph in graphs:
        del graph.value_info[:]
        for value in (*graph.input, *graph.output, *graph.initializer):
            value.name = short(value.name)
        for node in graph.node:
            node.input[:], node.output[:] = list(map(short, node.input)), list(map(short, node.output))
            node.name = node.output[0]  # ONNX Runtime 1.20 cannot fuse nodes that have none
            graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _pack_rows(graph: onnx.GraphProto) -> None:
    """Store each row once, of a matrix that mostly repeats them, as one that sums lines into bands does."""
    for tensor in [each for each in graph.initializer if len(each.dims) == 2]:
        rows, index = np.unique(values := onnx.numpy_helper.to_array(tensor), axis=0, return_inverse=True)
        if values.nbytes >= _WORTH_PACKING and 4 * len(rows) < len(values):
            names = [tensor.name + "_rows", tensor.name + "_index"]
            graph.node.insert(0, onnx.helper.make_node("Gather", names, [tensor.name]))
            tensor.CopyFrom(onnx.numpy_helper.from_array(rows, names[0]))
            graph.initializer.append(onnx.numpy_helper.from_array(index.ravel(), names[1]))


def _pack_whole_numbers(graph: onnx.GraphProto) -> None:
    """Store the constants that are small whole numbers in fewer bytes. A runtime unpacks them as it loads."""
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.nbytes < _WORTH_PACKING or values.itemsize < 4 or not np.abs(values).max() < 2**15:
            continue
        packed = values.astype(np.int8 if np.abs(values).max() < 2**7 else np.int16)
        if np.array_equal(packed, values):
            name = tensor.name + "_packed"
            graph.node.insert(0, onnx.helper.make_node("Cast", [name], [tensor.name], to=tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(packed, name))
