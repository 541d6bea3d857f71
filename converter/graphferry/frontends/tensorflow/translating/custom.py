"""A node of a custom op is a call of the user's function, traced for what is known of the node's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.custom_ops import where_defined
from graphferry.frontends.tensorflow.reading.custom_tracing import Operand, trace
from graphferry.frontends.tensorflow.reading.functions import FunctionBody
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Value
from graphferry.support.errors import ConversionError


def _operand(node: SourceNode, x: object) -> Operand:
    if not isinstance(x, Value):
        advice = "replace the op in the model, and export it again"
        raise ConversionError(f"a custom op takes tensors, but {node.op} is given a table or list.", advice=advice)
    shape = None if x.shape is None else tuple(dim if isinstance(dim, int) else None for dim in x.shape)
    return Operand.of(x.dtype, shape, x.const)


def body_of(source: Source, node: SourceNode, inputs: Sequence[Any], count: int) -> FunctionBody:
    """The model reads the first `count` results."""
    function, operands = source.custom_ops[node.op], tuple(_operand(node, x) for x in inputs)
    # Loops and whole models are walked more than once, and have to meet the same nodes each time.
    if (node, operands) not in source.custom_ops.traces:
        source.custom_ops.traces[node, operands] = trace(source.library, node, function, operands)
    signature = source.custom_ops.traces[node, operands].signature
    if len(signature.output_arg) < count:
        cause = f"the function for {node.op} returns {len(signature.output_arg)} results, but the model reads {count}."
        raise ConversionError(cause, advice="return a tensor for each output", details=where_defined(function))
    if node.foreign:
        node.foreign.types = [output.type for output in signature.output_arg]
    return source.library.body(schema.message_type("NameAttrList")(name=signature.name), node.name)
