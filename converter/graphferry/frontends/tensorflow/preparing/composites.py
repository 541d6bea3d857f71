"""Which of a signature's ports make up one ragged or sparse tensor."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from graphferry.frontends.contents import Composite
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading import limits, schema
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Source

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def _ragged_parts(count: int) -> list[str]:
    return ["values", *(f"row_splits_{level}" if count > 2 else "row_splits" for level in range(count - 1))]


def _parts(spec: Message, count: int) -> tuple[str, list[str]] | None:
    """What kind of tensor a type spec describes, and its parts in TensorFlow's order."""
    kind = spec.TypeSpecClass.Name(spec.type_spec_class) if spec.type_spec_class in spec.TypeSpecClass.values() else ""
    if kind == "SPARSE_TENSOR_SPEC":
        return "sparse", list(_SPARSE_PARTS)
    if kind == "RAGGED_TENSOR_SPEC":
        return "ragged", _ragged_parts(min(count, limits.RANK + 1))
    return None


def _declared(role: str, infos: Message) -> Iterator[Composite]:
    for key in sorted(infos):
        if infos[key].HasField("coo_sparse"):
            yield Composite(key, role, "sparse", {part: f"{key}_{part}" for part in _SPARSE_PARTS})
        elif infos[key].HasField("composite_tensor"):
            whole = infos[key].composite_tensor
            if found := _parts(whole.type_spec, len(whole.components)):
                yield Composite(key, role, found[0], {part: f"{key}_{i}" for i, part in enumerate(found[1])})


def _specs(structure: Message) -> Iterator[Message | None]:
    """For each tensor of a function's arguments, in the order of tf.nest, the type spec that starts at it."""
    kind = structure.WhichOneof("kind")
    if kind == "type_spec_value":
        yield structure.type_spec_value
        yield from itertools.repeat(None, min(structure.type_spec_value.num_flat_components, limits.RANK + 1) - 1)
    elif kind in ("tensor_spec_value", "bounded_tensor_spec_value"):
        yield None
    elif kind == "dict_value":
        for key in sorted(structure.dict_value.fields):
            yield from _specs(structure.dict_value.fields[key])
    elif kind in ("list_value", "tuple_value", "named_tuple_value"):
        for item in getattr(structure, kind).values:
            yield from _specs(item.value if kind == "named_tuple_value" else item)


def _saved_specs(arguments: Message, keys: list[str]) -> Iterator[Composite]:
    for start, spec in enumerate(itertools.islice(_specs(arguments), len(keys))):
        if spec is not None and (found := _parts(spec, spec.num_flat_components)):
            yield Composite(keys[start], "input", found[0], dict(zip(found[1], keys[start:], strict=False)))


def _guessed(function: Message, keys: list[str], infos: Message) -> Iterator[Composite]:
    """The parts of one argument share its name. So do the tensors of a list, which may have the same types."""

    def argument(position: int) -> object:
        attrs = function.arg_attr[position].attr if position in function.arg_attr else {}
        return attrs["_user_specified_name"].s if "_user_specified_name" in attrs else position

    for _, positions in itertools.groupby(range(len(keys)), argument):
        own = [keys[position] for position in positions]
        forms = [(schema.type_name(infos[key].dtype), len(infos[key].tensor_shape.dim)) for key in own]
        if len(own) == 3 and (forms[0], forms[1][1], forms[2]) == (("int64", 2), 1, ("int64", 1)):
            yield Composite(own[0], "input", "sparse", dict(zip(_SPARSE_PARTS, own, strict=True)), certain=False)
        elif set(forms[1:]) in ({("int64", 1)}, {("int32", 1)}):
            parts = dict(zip(_ragged_parts(len(own)), own, strict=True))
            yield Composite(own[0], "input", "ragged", parts, certain=False)


def _flattened(meta_graph: Message, infos: Message) -> Iterator[Composite]:
    """A signature of TensorFlow 2 takes plain tensors, and puts them together for the function that it wraps."""
    functions = {function.signature.name: function for function in meta_graph.graph_def.library.function}
    by_node = {Tensor.parse(info.name).node: key for key, info in infos.items()}

    def called(nodes: Iterable[Message], by_name: dict[str, str]) -> tuple[Message | None, list[str]]:
        for node in nodes:
            if "f" in node.attr and node.input and node.input[0] in by_name:
                taken = itertools.takewhile(by_name.__contains__, node.input)
                return functions.get(node.attr["f"].func.name), [by_name[name] for name in taken]
        return None, []

    wrapper, keys = called(meta_graph.graph_def.node, by_node)
    if wrapper is None:
        return
    names = [argument.name for argument in wrapper.signature.input_arg]
    function, keys = called(wrapper.node_def, dict(zip(names, keys, strict=False)))
    if function is None:
        return
    saved = meta_graph.object_graph_def.concrete_functions
    if function.signature.name in saved:
        yield from _saved_specs(saved[function.signature.name].canonicalized_input_signature, keys)
    else:
        yield from _guessed(function, keys, infos)


def composites_of(source: Source, interface: Interface) -> list[Composite]:
    if source.kind != "SavedModel" or interface.signature is None:
        return []
    definition = source.original.model.signature_def[interface.signature]
    found = [
        *_declared("input", definition.inputs),
        *_flattened(source.original.model, definition.inputs),
        *_declared("output", definition.outputs),
    ]
    ports = {"input": {port.name for port in interface.inputs}, "output": set(interface.outputs)}
    return [each for each in found if set(each.ports.values()) <= ports[each.role]]
