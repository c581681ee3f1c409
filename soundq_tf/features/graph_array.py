"""Running NumPy code on tensors, so that what prediction computes without TensorFlow can also be exported.

NumPy hands every call on a ``GraphArray`` back to it, and it makes the ``keras.ops`` call of the same name.
A graph knows neither its values nor its length, so such code cannot branch on them or call ``len``.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops, tree
from numpy.lib.mixins import NDArrayOperatorsMixin

from soundq_tf.features import frames

_NARROWER = {"f": "float32", "i": "int32", "b": "bool"}


class GraphArray(NDArrayOperatorsMixin):
    """A ``tensor`` that NumPy's functions and operators take."""

    def __init__(self, tensor: tf.Tensor) -> None:
        self.tensor = tensor

    @property
    def shape(self) -> tuple[Any, ...]:
        """Whole numbers, or a ``GraphArray`` for a size that only the input decides."""
        return tree.map_structure(wrapped, ops.shape(self.tensor))

    @property
    def T(self) -> Any:
        """The transpose."""
        return _applied(tf.transpose, self)

    def astype(self, dtype: type) -> Any:
        """Convert to the 32-bit type of this kind."""
        return _applied(tf.cast, self, _NARROWER[np.dtype(dtype).kind])

    def __getitem__(self, index: Any) -> Any:
        gathers = isinstance(index, GraphArray | np.ndarray) and unwrapped(index).dtype != "bool"
        return _applied(tf.gather if gathers else tf.Tensor.__getitem__, self, index)

    def __iter__(self) -> Iterator[Any]:
        return map(GraphArray, tf.unstack(self.tensor))

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on its values. Use numpy.where.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> Any:
        return _applied(_operation(ufunc), *(np.array(x) if isinstance(x, tuple) else x for x in inputs))

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        return _applied(_operation(function), *args, **kwargs)


def wrapped(value: Any) -> Any:
    """Make a tensor a ``GraphArray``, and leave anything else."""
    return GraphArray(value) if tf.is_tensor(value) else value


def unwrapped(value: Any) -> Any:
    """Give what TensorFlow takes for any argument of NumPy's."""
    if isinstance(value, GraphArray):
        return value.tensor
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value, _NARROWER[value.dtype.kind])
    if isinstance(value, slice):
        return slice(*map(unwrapped, (value.start, value.stop, value.step)))
    return type(value)(map(unwrapped, value)) if isinstance(value, list | tuple) else value


def _applied(operation: Callable[..., tf.Tensor], *args: Any, **kwargs: Any) -> Any:
    return GraphArray(operation(*unwrapped(args), **kwargs))


def _sort(values: tf.Tensor, axis: int) -> tf.Tensor:
    """``tf.sort`` takes four times as many operations."""
    assert axis == 0
    return -tf.transpose(tf.math.top_k(tf.transpose(-values), tf.shape(values)[0]).values)


# Keras lacks these, or gives them in a form that ONNX lacks or that is slow to convert.
_OWN: dict[object, Callable[..., tf.Tensor]] = {
    np.sort: _sort,
    np.argsort: lambda values, kind: tf.math.top_k(-values, tf.size(values)).indices,
    np.arange: tf.range,
    np.argmax: tf.argmax,
    np.einsum: tf.einsum,
    np.remainder: ops.mod,
    np.bitwise_and: tf.logical_and,
    np.bitwise_or: tf.logical_or,
    np.invert: tf.logical_not,
}


def _operation(function: Any) -> Callable[..., tf.Tensor]:
    return _OWN.get(function) or getattr(ops, function.__name__)


@frames.sliding.register(GraphArray)
def _(values: GraphArray, size: int, combine: np.ufunc) -> Any:  # type: ignore[misc]
    """One pooling takes the place of a dozen slices."""
    pool = partial(tf.nn.avg_pool1d if combine is np.add else tf.nn.max_pool1d, ksize=size, strides=1)
    sign = -1.0 if combine is np.minimum else 1.0
    pooled = tf.squeeze(pool(tf.expand_dims(sign * values.tensor, 0), padding="VALID"), 0)
    return GraphArray(pooled * (size if combine is np.add else sign))
