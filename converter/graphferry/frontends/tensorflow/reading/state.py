"""Find what fills each variable and table, by reading the ops that would restore and initialise them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial

from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.checkpoint import Checkpoint, Extents
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.graph import (
    PLACEHOLDERS,
    SourceGraph,
    SourceNode,
    Tensor,
)
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.registry import is_reader, is_writer
from graphferry.support.errors import InputError

VARIABLES = frozenset({"VarHandleOp", "VariableV2", "Variable"})
ASSIGNMENTS = frozenset({"AssignVariableOp", "Assign"})
TABLE_FILLERS = frozenset(
    name + version
    for name in ("InitializeTable", "InitializeTableFromTextFile", "LookupTableImport")
    for version in ("", "V2")
)
_STATIC_TABLES = frozenset({"HashTable", "HashTableV2", "AnonymousHashTable"})
_SAVER_OPS = frozenset({"Save", "SaveV2", "SaveSlices", "Restore", "RestoreV2", "RestoreSlice", "MergeV2Checkpoints"})
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # the shared name of a resource that is not shared
_EXTENTS = re.compile(rb"(\d+ )+((-|\d{1,18},\d{1,18})(:(-|\d{1,18},\d{1,18}))*)")


def _fills(node: SourceNode) -> bool:
    return (node.op in ASSIGNMENTS or node.op in TABLE_FILLERS) and bool(node.inputs)


def _resource(graph: SourceGraph, user: SourceNode) -> SourceNode:
    return graph.nodes[graph.producer(user.inputs[0]).node]


def _extents(text: bytes, node: str) -> Extents | None:
    """Parse a saver's '10 4 0,5:-': the whole shape, then a start and length for each axis."""
    if not text:
        return None
    if not (match := _EXTENTS.fullmatch(text)):
        raise InputError("the saver names a part of a variable that cannot be read.", node)
    pairs = (part.split(b",") if part != b"-" else (0, -1) for part in match[2].split(b":"))
    return [(int(start), int(length)) for start, length in pairs]


def _saver_strings(graph: SourceGraph, restore: SourceNode, position: int) -> list[bytes]:
    node = graph.nodes[graph.producer(restore.inputs[position]).node] if len(restore.inputs) == 3 else restore
    if node.op != "Const" or (strings := node.constant()).dtype != object:
        raise InputError("the saver's tensor names are not constant strings.", restore.name)
    return list(strings.flat)


def restore_from(graph: SourceGraph, restore_op: str, checkpoint: Checkpoint) -> None:
    """Make variables and tables read the checkpoint. Nothing is loaded until a translator asks."""
    nodes = graph.needed([restore_op])
    stored: dict[Tensor, tuple[bytes, Extents | None]] = {}
    for node in nodes:
        if node.op in ("Restore", "RestoreSlice"):
            raise InputError("this is a version 1 checkpoint.", node.name, "save it again with a current TensorFlow")
        if node.op == "RestoreV2":
            pairs = zip(_saver_strings(graph, node, 1), _saver_strings(graph, node, 2), strict=False)
            for output, (name, extents) in enumerate(pairs):
                stored[Tensor(node.name, output)] = name, _extents(extents, node.name)
    for node in nodes:
        for position, tensor in enumerate(node.inputs):
            if node.op != "Identity" and (entry := stored.get(graph.producer(tensor))):
                owner = graph.producer(node.inputs[0]).node
                node.inputs[position] = graph.add_constant(f"{owner}/saved", partial(checkpoint.read, *entry))
    attach_initializers(graph, nodes)


def restore_by_name(graph: SourceGraph, variables: Iterable[Message], checkpoint: Checkpoint) -> None:
    """As the saver that TensorFlow makes for a graph without one. `variables` are VariableDefs."""
    for variable in variables:
        node = graph.nodes.get(Tensor.parse(variable.variable_name).node)
        if node is None or node.op not in VARIABLES:
            raise InputError(f"the variable '{variable.variable_name}' is not in the graph.", advice="export it again")
        part = variable.save_slice_info_def
        extents = list(zip(part.var_offset, part.var_shape, strict=False))
        load = partial(checkpoint.read, (part.full_name or node.name).encode(), extents)
        inputs = [Tensor(node.name), graph.add_constant(f"{node.name}/saved", load)]
        node.initializer = SourceNode(node.name, "AssignVariableOp", inputs, attrs={"dtype": node.attr("dtype")})


def attach_initializers(graph: SourceGraph, nodes: Iterable[SourceNode]) -> None:
    """The last writer among `nodes` gives a variable or a mutable table its value. A static table keeps its first."""
    done = set()
    first_fillers: dict[object, SourceNode] = {}
    for node in nodes:
        if _fills(node):
            node.inputs[1:] = map(graph.producer, node.inputs[1:])
            resource = _resource(graph, node)
            resource.initializer = node
            if resource.op in _STATIC_TABLES:
                resource.initializer = first_fillers.setdefault(resource_key(resource) or resource, node)
            done.add(node.name)
    # Nothing has to wait for what is done before serving starts.
    for node in graph.nodes.values() if done else ():
        if node.controls:
            node.controls = [name for name in node.controls if name not in done]


def run_init_op(graph: SourceGraph, library: Library, nodes: Sequence[SourceNode]) -> None:
    """A resource that the init op does more to than fill gets that node as its initializer, and is refused if used."""
    read: dict[SourceNode, SourceNode] = {}
    unfollowed: dict[SourceNode, SourceNode] = {}
    for node in nodes:
        if is_reader(node.op) and node.inputs:
            read[_resource(graph, node)] = node
        elif _fills(node):
            if (resource := _resource(graph, node)) in read:
                unfollowed[resource] = read[resource]
        elif node.inputs and is_writer(node.op):
            unfollowed[_resource(graph, node)] = node
        elif any(map(is_writer, library.ops_inside(node))):
            handles = [tensor for tensor in node.inputs if schema.type_name(graph.type_code(tensor)) == "resource"]
            unfollowed.update({graph.nodes[graph.producer(handle).node]: node for handle in handles})
    attach_initializers(graph, nodes)
    for resource, node in unfollowed.items():
        resource.initializer = SourceNode(node.name, node.op)


def declared_initializers(graph: SourceGraph, *, variables: bool) -> list[SourceNode]:
    """What `global_variables_initializer` and `tables_initializer` would run, for a graph with no init op."""
    found = [
        node
        for node in graph.nodes.values()
        if _fills(node)
        and (resource := _resource(graph, node)).initializer is None
        and (node.op in TABLE_FILLERS or (variables and node.name == f"{resource.name}/Assign"))
    ]
    # What is fed when the model starts is not in the file.
    fed = graph.downstream(graph.nodes.values(), lambda node: node.op in PLACEHOLDERS) if found else set()
    return [node for node in found if node.name not in fed]


def saver_nodes(graph: SourceGraph) -> set[str]:
    """The nodes of any saver in a plain GraphDef, with its file name."""
    savers = graph.downstream(graph.nodes.values(), lambda node: node.op in _SAVER_OPS)
    inner = {node.name for node in graph.needed(sorted(savers))}
    # A model that reads a checkpoint as it serves is no saver, and is refused by op.
    return set() if any(graph.nodes[name].op in PLACEHOLDERS for name in inner) else inner


def shared_name(node: SourceNode) -> str:
    name: str = node.attrs["shared_name"].s.decode(errors="replace") if "shared_name" in node.attrs else ""
    return "" if name == _ANONYMOUS else name


def variable_name(node: SourceNode) -> str:
    return shared_name(node) or node.name


def resource_key(node: SourceNode) -> tuple[object, ...] | None:
    """Handles with the same key are one resource. Without a key, a handle is a resource of its own."""
    if node.inputs or node.op == "Const" or not shared_name(node):
        return None
    return node.op, *(node.attrs[name].s if name in node.attrs else b"" for name in ("shared_name", "container"))


def share_by_name(graph: SourceGraph) -> None:
    """Only one of the handles of a resource was seen being filled."""
    keys = {node: key for node in graph.nodes.values() if (key := resource_key(node))}
    filled = {key: node.initializer for node, key in keys.items() if node.initializer}
    for node, key in keys.items():
        node.initializer = node.initializer or filled.get(key)
