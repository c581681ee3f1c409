"""The real Fourier transform, which tf2onnx lacks.

ONNX has a DFT operator, but ONNX Runtime computes it three times slower than the two small matrix products
below. They are one Cooley-Tukey step: with n = columns * i + j and k = p + rows * q, a transform over i is
followed, for each p, by one over j. A real signal needs only half of the p.
"""

from typing import Any

import numpy as np
import onnx
import tf2onnx


def lower_rffts(graph: Any, nodes: list[Any]) -> list[Any]:
    """Rewrite each transform of a tf2onnx graph. It must take (frames, size) and feed only Real and Imag."""
    for transform in [node for node in nodes if node.type == "RFFT"]:
        size = transform.inputs[1].get_tensor_value()[0]
        for part, output in _transform(graph, transform.input[0], size).items():
            for user in graph.find_output_consumers(transform.output[0]):
                if user.type == part:
                    graph.replace_all_inputs(user.output[0], output)
                    graph.remove_node(user.name)
        graph.remove_node(transform.name)
    return graph.get_nodes()


def _transform(graph: Any, frames: str, size: int) -> dict[str, str]:
    """Add the nodes of one transform, and name the tensors that hold its real and imaginary parts."""

    def node(kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [
            value
            if isinstance(value, str)
            else graph.make_const(tf2onnx.utils.make_name("dft"), value).output[0]
            for value in inputs
        ]
        return graph.make_node(kind, names, attributes).output[0]

    def sines(rows: np.ndarray, columns: np.ndarray) -> str:
        # The matrices would take a megabyte of the file. A runtime computes them once, as it loads.
        return node("Cast", node("Sin", node("MatMul", rows, columns)), to=onnx.TensorProto.FLOAT)

    factors = (factor for factor in range(1, size + 1) if size % factor == 0)
    columns = min(factors, key=lambda factor: size // factor + 2 * factor)  # the fewest multiplications
    rows = size // columns
    p = np.arange(rows // 2 + 1)
    line = p[:, None] + rows * np.arange(columns)
    mirrored = line > size // 2  # line k is the conjugate of line size - k
    first = sines(
        _row_terms(p.repeat(2), np.tile([1, 2], len(p))),
        _column_terms(np.arange(rows) / rows, np.zeros(rows)),
    )
    second = sines(
        _row_terms(np.hstack([line, line]), np.hstack([np.ones_like(line), 2 + 2 * mirrored])),
        _column_terms(np.tile(np.arange(columns) / size, 2), np.repeat([0, -1], columns)),
    )
    values = node("Reshape", node("Transpose", frames, perm=[1, 0]), np.array([rows, -1]))
    values = node("Reshape", node("MatMul", first, values), np.array([len(p), 2 * columns, -1]))
    values = node("Reshape", node("MatMul", second, values), np.array([len(p) * 2 * columns, -1]))

    position = np.empty(size // 2 + 1, dtype=np.int64)  # of each line's real part
    position[np.minimum(line, size - line)] = 2 * columns * p[:, None] + np.arange(columns)
    return {
        part: node("Transpose", node("Gather", values, index, axis=0), perm=[1, 0])
        for part, index in (("Real", position), ("Imag", position + columns))
    }


def _row_terms(line: np.ndarray, quarter_turns: np.ndarray) -> np.ndarray:
    """Times ``_column_terms``, these give angles. One quarter turn gives a real part, two an imaginary."""
    return np.stack([line, quarter_turns, np.ones_like(line)], axis=-1, dtype=float)


def _column_terms(turns: np.ndarray, quarter_turns: np.ndarray) -> np.ndarray:
    return np.pi / 2 * np.stack([4 * turns, np.ones_like(turns), quarter_turns])
