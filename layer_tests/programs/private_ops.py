"""`tf.raw_ops`, with the ops that it leaves out: those that only TensorFlow's own tools put in a graph."""

from functools import partial

import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

_LATER = "later_"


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


def _global_batch_norm(*, t, m, v, beta, gamma, variance_epsilon, scale_after_normalization):
    node = tf.raw_ops.IdentityN(input=[t, m, v, beta, gamma], name=f"{_LATER}BatchNormWithGlobalNormalization")[0].op
    node._set_attr("_variance_epsilon", tf.compat.v1.AttrValue(f=variance_epsilon))
    node._set_attr("_scale_after_normalization", tf.compat.v1.AttrValue(b=scale_after_normalization))
    return node.outputs[0]


def _frozen_update(op, *, ref, value):
    return tf.raw_ops.Add(x=ref, y=value, name=f"{_LATER}{op}")


def graph_def_of(graph):
    """With the ops that no graph of today takes. Until now, a node had such an op in its name."""
    graph_def = graph.as_graph_def()
    for node in graph_def.node:
        if node.name.startswith(_LATER):
            node.op, node.attr["T"].type = node.name.split("_")[1], tf.float32.as_datatype_enum
            for hidden in [name for name in node.attr if name.startswith("_")]:
                node.attr[hidden[1:]].CopyFrom(node.attr[hidden])
    return graph_def


class _Ops:
    BatchNormWithGlobalNormalization = staticmethod(_global_batch_norm)
    AssignAdd, AssignSub = (staticmethod(partial(_frozen_update, op)) for op in ("AssignAdd", "AssignSub"))

    def __getattr__(self, op):
        return partial(_private_op, op) if op.startswith("_Fused") else getattr(tf.raw_ops, op)


ops = _Ops()
