"""`tf.raw_ops`, with the ops that it leaves out: those that only TensorFlow's own tools put in a graph."""

from functools import partial

import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry


def _private_op(op, **arguments):
    definition = op_def_registry.get(op)
    counts = {each.number_attr for each in definition.input_arg}
    defaults = {
        attr.name: None for attr in definition.attr if attr.HasField("default_value") and attr.name not in counts
    }

    def apply():
        results = op_def_library._apply_op_helper(op, name=op.lstrip("_"), **(defaults | arguments))[3]
        return list(results) if len(results) > 1 else results[0]

    return tf.function(apply, autograph=False)() if tf.executing_eagerly() else apply()


class _Ops:
    def __getattr__(self, op):
        return partial(_private_op, op) if op.startswith("_Fused") else getattr(tf.raw_ops, op)


ops = _Ops()
