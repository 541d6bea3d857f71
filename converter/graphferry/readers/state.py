"""Find what fills each variable and table, by reading the ops that would restore and initialise them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial

from graphferry.errors import InputError
from graphferry.readers.checkpoint import Checkpoint, Extents
from graphferry.readers.graph import SourceGraph, SourceNode, Tensor

VARIABLES = frozenset({"VarHandleOp", "VariableV2", "Variable"})
ASSIGNMENTS = frozenset({"AssignVariableOp", "Assign"})
TABLE_FILLERS = frozenset(
    name + version
    for name in ("InitializeTable", "InitializeTableFromTextFile", "LookupTableImport")
    for version in ("", "V2")
)
_EXTENTS = re.compile(rb"(\d+ )+((-|\d+,\d+)(:(-|\d+,\d+))*)")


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


def attach_initializers(graph: SourceGraph, nodes: Iterable[SourceNode]) -> None:
    """Of the writers among `nodes`, the last one for each variable or table gives its value."""
    done = set()
    for node in nodes:
        if (node.op in ASSIGNMENTS or node.op in TABLE_FILLERS) and node.inputs:
            node.inputs[1:] = map(graph.producer, node.inputs[1:])
            graph.nodes[graph.producer(node.inputs[0]).node].initializer = node
            done.add(node.name)
    # Nothing has to wait for what is done before serving starts.
    for node in graph.nodes.values() if done else ():
        if node.controls:
            node.controls = [name for name in node.controls if name not in done]


def declared_initializers(graph: SourceGraph, *, variables: bool) -> list[SourceNode]:
    """What `global_variables_initializer` and `tables_initializer` would run, for a graph with no init op."""
    return [
        node
        for node in graph.nodes.values()
        if node.inputs
        and graph.nodes[resource := graph.producer(node.inputs[0]).node].initializer is None
        and (node.op in TABLE_FILLERS or (variables and node.op in ASSIGNMENTS and node.name == f"{resource}/Assign"))
    ]


def share_by_name(graph: SourceGraph) -> None:
    """Handles with one shared name are one resource, though only one of them was seen being filled."""

    def key(node: SourceNode) -> tuple[str, bytes]:
        return node.op, node.attrs["shared_name"].s if "shared_name" in node.attrs else b""

    resources = [node for node in graph.nodes.values() if not node.inputs and key(node)[1]]
    filled = {key(node): node.initializer for node in resources if node.initializer}
    for node in resources:
        node.initializer = node.initializer or filled.get(key(node))
