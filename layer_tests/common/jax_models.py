"""JAX functions as TensorFlow graphs of one XlaCallModule, held to JAX's own answers."""

import jax
import numpy as np
import tensorflow as tf
from jax._src.interpreters import mlir
from jax.experimental import jax2tf
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from tensorflow.compiler.tf2xla.python import xla


class JaxOracle:
    framework, version = "JAX", jax.__version__

    def __init__(self, function):
        self._function = jax.jit(function)

    def run(self, feeds):
        results = jax.tree.leaves(self._function(*feeds.values()))
        return {f"output_{position}:0": np.asarray(result) for position, result in enumerate(results)}


def _graph(function, arrays, shapes):
    with tf.Graph().as_default() as graph:
        pairs = enumerate(zip(arrays, shapes, strict=True))
        inputs = [tf.compat.v1.placeholder(array.dtype, shape, f"x{i}") for i, (array, shape) in pairs]
        results = tf.nest.flatten(function(*inputs))
        names = [tf.identity(result, f"output_{position}").op.name for position, result in enumerate(results)]
    return graph.as_graph_def(), names


def exported(function, arrays, symbolic=None, **options):
    """A GraphDef and its outputs. `symbolic` has JAX's polymorphic shape for each array."""
    shapes = [array.shape for array in arrays]
    if symbolic:
        given = [jax.export.symbolic_shape(each, like=shape) for each, shape in zip(symbolic, shapes, strict=True)]
        shapes = [[size if isinstance(size, int) else None for size in shape] for shape in given]
    options = {"with_gradient": False, "polymorphic_shapes": symbolic, **options}
    return _graph(jax2tf.convert(function, **options), arrays, shapes)


def as_feeds(arrays):
    return {f"x{position}": array for position, array in enumerate(arrays)}


def check_jax(check, function, *arrays, symbolic=None, more=(), **options):
    """With dynamic shapes it is exported with the `symbolic` ones, and also gets each tuple of arrays in `more`."""
    is_open = symbolic and check.shapes == "dynamic"
    graph, outputs = exported(function, arrays, symbolic if is_open else None, **options)
    trials = map(as_feeds, [arrays, *(more if is_open else ())])
    check.options(oracle=JaxOracle(function)).model(graph, *trials, outputs=outputs)


def bytecode_of(text):
    with mlir.make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), "1.8.0", True)


def calling(bytecode, arrays, results):
    """A GraphDef that calls a module, and its outputs. `results` have the shapes and types of the module's."""

    def call(*inputs):
        shapes, types = [each.shape for each in results], [each.dtype for each in results]
        return xla.call_module(list(inputs), version=9, module=bytecode, Tout=types, Sout=shapes, platforms=["CPU"])

    return _graph(call, arrays, [array.shape for array in arrays])


def check_text(check, text, function, *arrays):
    """For ops that the installed JAX does not write. `function` computes the same as the module in `text`."""
    graph, outputs = calling(bytecode_of(text), arrays, jax.tree.leaves(jax.eval_shape(function, *arrays)))
    check.options(oracle=JaxOracle(function)).model(graph, as_feeds(arrays), outputs=outputs)
