"""Turn a test's function into a GraphDef with a placeholder for each feed, or into a concrete function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.ir import Array
from graphferry.ir.given_data import as_bytes

Shapes = Mapping[str, Sequence[int | None] | None]


def as_feed(data: Any) -> Array:
    """Plain Python numbers become int32 and float32, as in TensorFlow."""
    array = np.asarray(data)
    if array.dtype.kind in "OSUT":
        return as_bytes(array)
    if not isinstance(data, np.ndarray | np.generic) and array.dtype.kind in "if":
        return np.array(data, np.int32 if array.dtype.kind == "i" else np.float32)
    return array


def is_keras_layer(function: object) -> bool:
    return hasattr(function, "call") and hasattr(function, "trainable_weights")


def _call_layer(layer: Any, inputs: dict[str, Any]) -> Any:
    """The feeds that `call` has no keyword for are its first argument: one tensor, or a list or dict of them."""
    keywords = list(inspect.signature(layer.call).parameters)[1:]
    first = {name: tensor for name, tensor in inputs.items() if name not in keywords}
    others = {name: tensor for name, tensor in inputs.items() if name in keywords}
    if isinstance(getattr(layer, "input", None), dict):
        return layer(first, **others)
    return layer(list(first.values()) if len(first) > 1 else next(iter(first.values()), None), **others)


def trace_with_state(function: Callable[..., Any], feeds: Mapping[str, Array], shapes: Shapes, *, dynamic: bool) -> Any:
    """A concrete function, which unlike a graph can use the variables and tables that were made outside it."""
    tf = import_tensorflow("a layer test")

    def flat(*tensors: Any) -> list[Any]:
        inputs = dict(zip(feeds, tensors, strict=True))
        results = _call_layer(function, inputs) if is_keras_layer(function) else function(**inputs)
        return [tf.identity(result) for result in tf.nest.flatten(results, expand_composites=True)]

    def traced(is_open: Callable[[int, int], bool]) -> Any:
        specs = []
        for name, array in feeds.items():
            dims = [None if is_open(axis, array.ndim) else size for axis, size in enumerate(array.shape)]
            specs.append(tf.TensorSpec(shapes.get(name, dims), tf.as_dtype(array.dtype), name))
        return tf.function(flat, autograph=False).get_concrete_function(*specs)

    if not dynamic:
        return traced(lambda axis, rank: False)
    # Weights fix the last dimension, and some layers need all but the batch.
    with suppress(ValueError, TypeError):
        return traced(lambda axis, rank: axis < max(rank - 1, 1))
    return traced(lambda axis, rank: axis == 0)


def trace(
    function: Callable[..., Any], feeds: Mapping[str, Array], shapes: Shapes, *, may_be_invalid: bool
) -> tuple[Any, list[str]]:
    """The graph and the names of its outputs."""
    tf = import_tensorflow("a layer test")

    def build(known: Shapes) -> tuple[Any, list[str]]:
        with tf.Graph().as_default() as graph:
            inputs = {n: tf.compat.v1.placeholder(tf.as_dtype(a.dtype), known.get(n), n) for n, a in feeds.items()}
            results = tf.nest.flatten(function(**inputs), expand_composites=True)
            names = [tf.identity(result, f"output_{i}").name for i, result in enumerate(results)]
        return graph.as_graph_def(), names

    try:
        return build(shapes)
    except ValueError:
        if not may_be_invalid:
            raise
    # TensorFlow will not build what its shape rules reject, so the shapes are written in afterwards.
    graph_def, names = build({})
    for node in graph_def.node:
        if node.name in shapes:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shapes[node.name]).as_proto())
    return graph_def, names
