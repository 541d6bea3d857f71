"""Trace the user's function for a node into the source's library, where it is a function like any other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.custom_calls import CustomCall
from graphferry.frontends.tensorflow.reading.custom_ops import fault_of, where_defined
from graphferry.frontends.tensorflow.reading.functions import Library, functions_named
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError, GraphferryError

_LARGEST_CONSTANT = 256  # elements; axes and sizes are passed as constants, and weights are not copied


class Operand(NamedTuple):
    """What the function may know of an input."""

    dtype: DType
    shape: tuple[int | None, ...] | None
    values: tuple[Any, ...] | None = None

    @classmethod
    def of(cls, dtype: DType, shape: tuple[int | None, ...] | None, constant: Array | None) -> Operand:
        if constant is None or constant.size > _LARGEST_CONSTANT:
            return cls(dtype, shape)
        # As bytes, since -0 equals 0.
        return cls(dtype, shape, tuple(constant.flat if dtype == dtypes.STRING else constant.tobytes()))

    def constant(self) -> Array | None:
        if self.values is None:
            return None
        flat = (
            np.array(self.values, object)
            if self.dtype == dtypes.STRING
            else np.frombuffer(bytes(self.values), self.dtype)
        )
        return flat.reshape([dim or 0 for dim in self.shape or ()])

    def __or__(self, other: Operand) -> Operand:
        if self == other:
            return self
        if self.shape is None or other.shape is None or len(self.shape) != len(other.shape):
            return Operand(self.dtype, None)
        return Operand(self.dtype, tuple(a if a == b else None for a, b in zip(self.shape, other.shape, strict=True)))


def rename_inputs(function: Message, names: Mapping[str, str]) -> None:
    for node in function.node_def:
        node.input[:] = [names.get(name, name) for name in node.input]
    for key in list(function.ret):
        function.ret[key] = names.get(function.ret[key], function.ret[key])


def _concrete(call: CustomCall, operands: Sequence[Operand]) -> Any:
    tf = import_tensorflow("a custom op")

    def traced(function: Callable[..., Any]) -> Any:
        def body(*inputs: Any) -> list[Any]:
            with tf.name_scope(re.sub(r"[^\w./]", "_", call.node.name, flags=re.ASCII).strip("_/") or "custom"):
                constants = [each.constant() for each in operands]
                given = [
                    x if known is None else tf.constant(known, x.dtype)
                    for x, known in zip(inputs, constants, strict=True)
                ]
                positional, keywords = call.arguments(given)
                return call.results(function(*positional, **keywords))

        specs = [tf.TensorSpec(each.shape, tf.as_dtype(dtypes.name(each.dtype))) for each in operands]
        return tf.function(body, autograph=False).get_concrete_function(*specs)

    try:
        try:
            return traced(call.function)
        except tf.errors.OperatorNotAllowedInGraphError:
            # Only an `if` or a loop on a tensor needs AutoGraph, which is slow and blurs errors.
            return traced(tf.function(call.function))
    except GraphferryError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"the function for {call.node.op} fails."
        raise ConversionError(cause, call.node.name, "correct it", fault_of(call.function, error)) from error


def _with_captures(call: CustomCall, concrete: Any) -> Message:
    """The tensors that the function closes over become its constants."""
    tf = import_tensorflow("a custom op")
    function = schema.message_type("FunctionDef").FromString(concrete.function_def.SerializeToString())
    arguments = function.signature.input_arg
    first = len(arguments) - len(concrete.captured_inputs)
    for argument, captured in zip(arguments[first:], concrete.captured_inputs, strict=True):
        if captured.dtype in (tf.resource, tf.variant):
            cause = f"the function for {call.node.op} uses a variable or table of its own."
            raise ConversionError(cause, advice="use constants", details=where_defined(call.function))
        node = function.node_def.add(name=argument.name, op="Const")
        node.attr["dtype"].type = argument.type
        node.attr["value"].tensor.ParseFromString(
            tf.make_tensor_proto(captured.numpy(), captured.dtype).SerializeToString()
        )
    rename_inputs(function, {argument.name: f"{argument.name}:output:0" for argument in arguments[first:]})
    del arguments[first:]
    function.ClearField("arg_attr")
    function.ClearField("attr")
    return function


def _add(library: Library, functions: Iterable[Message]) -> str:
    """The model's functions may have the same names, so these get new ones. Returns that of the last."""
    pending, names = {function.signature.name: function for function in functions}, dict[str, str]()

    def add(old: str) -> str:
        if old not in names:
            for node in pending[old].node_def:
                for reference in functions_named(node.attr):
                    reference.name = add(reference.name)
            names[old] = library.add(pending[old])
        return names[old]

    return add(list(pending)[-1])


def trace(library: Library, node: SourceNode, function: Callable[..., Any], operands: Sequence[Operand]) -> Message:
    """The FunctionDef, which takes every input of the node."""
    call = CustomCall(node, function)
    concrete = _concrete(call, operands)
    inner = schema.message_type("FunctionDefLibrary").FromString(
        concrete.graph.as_graph_def().library.SerializeToString()
    )
    traced = _with_captures(call, concrete)
    _add(library, [*inner.function, traced])
    return traced
