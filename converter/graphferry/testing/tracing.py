"""Turn a test's function into a GraphDef with a placeholder for each feed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphferry.ir import Array
from graphferry.runtimes.feeds import as_bytes
from graphferry.tensorflow_import import import_tensorflow

Shapes = Mapping[str, Sequence[int | None] | None]


def as_feed(data: Any) -> Array:
    """Plain Python numbers become int32 and float32, as in TensorFlow."""
    array = np.asarray(data)
    if array.dtype.kind in "OSUT":
        return as_bytes(array)
    if not isinstance(data, np.ndarray | np.generic) and array.dtype.kind in "if":
        return np.array(data, np.int32 if array.dtype.kind == "i" else np.float32)
    return array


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
