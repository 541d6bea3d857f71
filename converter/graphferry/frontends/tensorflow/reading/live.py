"""Sources that need TensorFlow itself: functions, and other Python objects."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.functions import Library, functions_named
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.keras_models import read_keras_model
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Original, Signature, Source
from graphferry.ir import Array
from graphferry.support.errors import ConversionError, InputError

# The attributes in which a reader of a table has the types of its keys and values.
_TABLE_TYPES = {"LookupTableFindV2": ("Tin", "Tout"), "LookupTableExportV2": ("Tkeys", "Tvalues")}


def _array(tensor: Any) -> Array:
    value = tensor.numpy()
    return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)


def _table_types(library: Library, graph: SourceGraph, handle: Tensor) -> list[Message] | None:
    """The types of a captured table's keys and values, as a lookup in it tells them."""
    for node in graph.nodes.values():
        for position, tensor in enumerate(node.inputs):
            if graph.producer(tensor) != handle:
                continue
            if node.op in _TABLE_TYPES:
                return list(map(node.attr, _TABLE_TYPES[node.op]))
            if node.op == "WordpieceTokenizeWithOffsets":
                return [schema.message_type("AttrValue")(type=each) for each in ("DT_STRING", "DT_INT64")]
            for reference in functions_named(node.attrs):
                body = library.body(reference, node.name)
                inner = body.parameters[position - len(node.inputs)]
                if types := _table_types(library, body.graph, inner):
                    return types
    return None


def _variable_value(captured: Any, variables: dict[int, Any]) -> Any:
    """The value behind a handle, or None if it is no variable's. A loaded function does not list its variables."""
    tf = import_tensorflow("converting a function")
    if id(captured) in variables:
        return variables[id(captured)].read_value()
    if described := getattr(getattr(captured, "_handle_data", None), "shape_and_type", None):
        with contextlib.suppress(tf.errors.OpError):
            return tf.raw_ops.ReadVariableOp(resource=captured, dtype=described[0].dtype)
    return None


def _bind_capture(source: Source, name: str, captured: Any, variables: dict[int, Any], names: set[str]) -> None:
    tf, graph = import_tensorflow("converting a function"), source.graph
    if captured.dtype != tf.resource:
        graph.nodes[name] = SourceNode(name, "Const", load=partial(_array, captured))
    elif (value := _variable_value(captured, variables)) is not None:
        attr = schema.message_type("AttrValue")
        dtype, stored = (
            attr(type=value.dtype.as_datatype_enum),
            graph.add_constant(f"{name}/saved", partial(_array, value)),
        )
        filler = SourceNode(name, "AssignVariableOp", [Tensor(name), stored], attrs={"dtype": dtype})
        variable = variables.get(id(captured))
        shape = attr(shape={"unknown_rank": True})
        if variable is not None:
            shape.shape.ParseFromString(variable.shape.as_proto().SerializeToString())
        # Variables may have the same name, but handles with the same shared name are one variable.
        label = name if variable is None else variable.name.removesuffix(":0")
        while label in names:
            label += "_"
        names.add(label)
        attrs = {"dtype": dtype, "shape": shape, "shared_name": attr(s=label.encode())}
        graph.nodes[name] = SourceNode(name, "VarHandleOp", attrs=attrs, initializer=filler)
    elif found := _table_types(source.library, graph, Tensor(name)):
        types = {"key_dtype": found[0], "value_dtype": found[1]}
        keys_type, values_type = (tf.as_dtype(attr.type) for attr in types.values())
        contents = tf.raw_ops.LookupTableExportV2(table_handle=captured, Tkeys=keys_type, Tvalues=values_type)
        order = np.argsort(contents[0].numpy(), kind="stable")
        columns = [graph.add_constant(f"{name}/saved", partial(np.take, _array(c), order, 0)) for c in contents]
        attrs = {"Tin": types["key_dtype"], "Tout": types["value_dtype"]}
        filler = SourceNode(name, "LookupTableImportV2", [Tensor(name), *columns], attrs=attrs)
        graph.nodes[name] = SourceNode(name, "HashTableV2", attrs=types, initializer=filler)
    else:
        raise ConversionError("the function uses a resource that cannot be read.", name, "export a SavedModel")


def _read_function(function: Any) -> Source:
    tf = import_tensorflow("converting a function")
    proto = schema.message_type("GraphDef").FromString(function.graph.as_graph_def().SerializeToString())
    library = Library(proto.library)
    source = Source("function", library.flatten(proto.node), library, Original(function))
    own = function.inputs[: len(function.inputs) - len(function.captured_inputs)]
    variables = {id(variable.handle): variable for variable in function.variables}
    names_taken: set[str] = set()
    for placeholder, captured in zip(function.inputs[len(own) :], function.captured_inputs, strict=True):
        _bind_capture(source, placeholder.op.name, captured, variables, names_taken)
    structure = function.structured_outputs
    keyed = isinstance(structure, dict) and all(
        isinstance(value, tf.Tensor | tf.TensorSpec) for value in structure.values()
    )
    names = sorted(structure) if keyed else [f"output_{position}" for position in range(len(function.outputs))]
    signature = Signature(
        {placeholder.op.name: Tensor(placeholder.op.name) for placeholder in own},
        {str(name): source.graph.tensor(tensor.name) for name, tensor in zip(names, function.outputs, strict=True)},
    )
    return replace(source, signatures={"serving_default": signature})


def read_object(source: Any) -> Source:
    if hasattr(source, "export") and hasattr(source, "layers"):
        return read_keras_model(source)
    if hasattr(source, "get_concrete_function"):
        try:
            source = source.get_concrete_function()
        except TypeError as error:
            advice = "give the tf.function an input_signature, or pass function.get_concrete_function(...)"
            raise InputError("the function's input types are not known.", advice=advice) from error
    if hasattr(source, "captured_inputs"):
        return _read_function(source)
    raise InputError(
        f"a {type(source).__name__} cannot be converted.",
        advice="pass a path, a GraphDef, a tf.function, a concrete function or a Keras model",
    )
