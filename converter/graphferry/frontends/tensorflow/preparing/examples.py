"""Cut a graph behind the op that parses its serialized tf.Examples, and keep that op's rules.

No runtime has such an op, and onnxruntime's Python binding could not even be fed a serialized Example.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from graphferry.frontends.tensorflow.preparing.interface import Input, Interface
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import PARSERS, PLACEHOLDERS, SourceGraph, SourceNode, Tensor
from graphferry.host.examples.rules import Feature, stored_default
from graphferry.host.examples.step import Examples
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError

_KEEP_ORDER = ("Identity", "EnsureShape", "Reshape", "Squeeze", "ExpandDims", "Pack")
_TYPES = (dtypes.FLOAT32, dtypes.INT64, dtypes.STRING)
_LARGEST_DEFAULT = 2**20  # elements; the metadata holds them as text
_DEEPEST = 16  # ops that a constant may be made by


class _StaysWhole(Exception):
    """The parser is left in the graph, for its translator."""


@dataclass
class _Parsed:
    feature: Feature
    parts: dict[str, Tensor]


def _constant(graph: SourceGraph, tensor: Tensor, depth: int = 0) -> Array:
    """Python reshapes each default, and writes a large one of zeros as a Fill."""
    node = graph.nodes[graph.producer(tensor).node]
    if node.op == "Const":
        return node.constant()
    if node.op not in ("Reshape", "Fill", "Cast") or depth > _DEEPEST:
        raise _StaysWhole
    first, *rest = (_constant(graph, each, depth + 1) for each in node.inputs)
    if node.op == "Cast":
        return first.astype(tensors.dtype_of(node.attr("DstT").type))
    return first.reshape(rest[0]) if node.op == "Reshape" else np.broadcast_to(rest[0], first)


def _way_up(graph: SourceGraph, tensor: Tensor, fed: Sequence[Tensor]) -> tuple[Tensor, list[SourceNode]]:
    """Where the Examples come from, and the ops on the way, the first of them first."""
    steps: list[SourceNode] = []
    while tensor not in fed and (node := graph.nodes[tensor.node]).op in _KEEP_ORDER and node.inputs:
        if node.op == "Pack" and len(node.inputs) > 1:
            break
        steps.insert(0, node)
        tensor = node.inputs[0]
    return tensor, steps


def _is_batched(graph: SourceGraph, parser: SourceNode, port: Input, steps: Sequence[SourceNode]) -> bool:
    """Where the rank is unknown, ParseExampleV2 is taken to have a vector."""
    rank = None if port.shape is None else len(port.shape)
    for node in steps:
        if node.op == "Reshape":
            rank = _constant(graph, node.inputs[1]).size
        elif rank is not None and node.op == "Squeeze":
            rank -= len(node.attr("squeeze_dims").list.i) or list(port.shape or ()).count(1)
        elif rank is not None and node.op in ("ExpandDims", "Pack"):
            rank += 1
    batched = parser.op == "ParseExample" or (parser.op == "ParseExampleV2" and rank != 0)
    if rank not in (None, int(batched)):
        wanted = "a vector" if batched else "a scalar"
        raise InputError(f"{parser.op} takes {wanted} of Examples, but it is given rank {rank}.", parser.name)
    return batched


def _keys(graph: SourceGraph, node: SourceNode) -> list[list[bytes]]:
    """Those of the sparse, the dense and the ragged features."""
    if node.op == "ParseSingleExample":
        return [list(node.attr("sparse_keys").list.s), list(node.attr("dense_keys").list.s), []]
    if node.op == "ParseExampleV2":
        return [_constant(graph, each).ravel().tolist() for each in node.inputs[2:5]]
    sparse, dense = node.attr("Nsparse").i, node.attr("Ndense").i
    keys = [_constant(graph, each).item() for each in node.inputs[2 : 2 + sparse + dense]]
    return [keys[:sparse], keys[sparse:], []]


def _dense_rule(graph: SourceGraph, node: SourceNode, feature: Feature, position: int) -> Feature:
    shapes = node.attr("dense_shapes").list.shape
    shape, default = tensors.shape_of(shapes[position]), _constant(graph, node.inputs[position - len(shapes)])
    if shape is None or None in shape[1:] or dtypes.name(default.dtype) != feature.dtype:
        raise ValueError
    if default.size > _LARGEST_DEFAULT:
        raise _StaysWhole
    feature = replace(feature, shape=list(shape), default=stored_default(default))
    if default.size not in ((1,) if feature.is_padded else (0, math.prod(feature.fixed_shape))):
        raise ValueError
    return feature


def _features(graph: SourceGraph, node: SourceNode, batched: bool) -> Iterator[_Parsed]:
    sparse, dense, ragged = _keys(graph, node)
    first_dense, types = 3 * len(sparse), node.output_types()
    first_ragged = first_dense + len(dense)
    if len(types) != first_ragged + 2 * len(ragged):
        raise ValueError
    layouts: list[tuple[Literal["dense", "sparse", "ragged"], list[bytes], dict[str, int]]] = [
        ("dense", dense, {"values": first_dense}),
        ("sparse", sparse, {"indices": 0, "values": len(sparse), "dense_shape": 2 * len(sparse)}),
        ("ragged", ragged, {"values": first_ragged} | ({"row_splits": first_ragged + len(ragged)} if batched else {})),
    ]
    for kind, keys, firsts in layouts:
        for position, key in enumerate(keys):
            parts = {part: Tensor(node.name, first + position) for part, first in firsts.items()}
            if (dtype := tensors.dtype_of(types[parts["values"].output])) not in _TYPES:
                raise ValueError
            feature = Feature(key.decode(errors="surrogateescape"), kind, dtypes.name(dtype), [], [], {})
            yield _Parsed(_dense_rule(graph, node, feature, position) if kind == "dense" else feature, parts)


def _part_shape(feature: Feature, part: str, batch: list[int | str | None]) -> list[int | str | None]:
    if feature.kind == "dense":
        return [*batch, *feature.shape]
    splits = batch[0] + 1 if batch and isinstance(batch[0], int) else None
    shapes: dict[str, list[int | str | None]] = {
        "values": [None], "indices": [None, len(batch) + 1], "dense_shape": [len(batch) + 1], "row_splits": [splits],
    }  # fmt: skip
    return shapes[part]


def _batch(port: Input) -> int | str | None:
    sizes = [size for size in port.shape or () if size != 1]
    return None if port.shape is None or len(sizes) > 1 else sizes[0] if sizes else 1


class _Cut:
    def __init__(self, graph: SourceGraph, interface: Interface) -> None:
        self.graph, self.interface = graph, interface
        self.names = {port.name for port in interface.inputs}

    def needed(self, fed: set[Tensor]) -> list[SourceNode]:
        return self.graph.needed((t.node for t in self.interface.outputs.values() if t not in fed), fed)

    def _input(self, port: Input, name: str, tensor: Tensor, shape: Sequence[int | str | None]) -> Input:
        """A name that is taken goes behind that of the Examples."""
        name = name.encode(errors="replace").decode() or "_"
        while name in self.names:
            name = f"{port.name}/{name}"
        self.names.add(name)
        dtype = tensors.dtype_of(self.graph.type_code(tensor))
        return replace(port, name=name, tensor=tensor, dtype=dtype, shape=shape)

    def behind(self, port: Input, parsers: Sequence[SourceNode]) -> tuple[list[Input], Examples]:
        graph, others = self.graph, {each.tensor for each in self.interface.inputs if each is not port}
        ways = [_way_up(graph, node.inputs[0], [port.tensor])[1] for node in parsers]
        batched, *differing = {_is_batched(graph, node, port, steps) for node, steps in zip(parsers, ways, strict=True)}
        parsed = [each for node in parsers for each in _features(graph, node, batched)]
        fed = others | {tensor for each in parsed for tensor in each.parts.values()}
        shapes = [
            Tensor(node.name)
            for node in self.needed(fed)
            if node.op == "Shape" and graph.producer(node.inputs[0]) == port.tensor and port.shape is not None
        ]
        nodes = self.needed({*fed, *shapes})
        read = {tensor for node in nodes for tensor in node.inputs} | set(self.interface.outputs.values())
        if differing or port.tensor in read or any(node in parsers for node in nodes):
            raise _StaysWhole
        inputs, batch = [], [_batch(port)] if batched else []
        for each in parsed:
            feature = each.feature
            for part, tensor in each.parts.items() if not read.isdisjoint(each.parts.values()) else ():
                name = feature.key if feature.kind == "dense" else f"{feature.key}/{part}"
                inputs.append(self._input(port, name, tensor, _part_shape(feature, part, batch)))
                feature.inputs[part] = inputs[-1].name
        sizes = [self._input(port, f"{port.name}/shape", each, [len(port.shape or ())]) for each in shapes]
        shape, features = None if port.shape is None else list(port.shape), [each.feature for each in parsed]
        return [*inputs, *sizes], Examples(port.name, shape, batched, features, [each.name for each in sizes])


def cut_behind_parsers(graph: SourceGraph, interface: Interface) -> Interface:
    """Each input that is only parsed gives way to the features that the model reads."""
    cut, fed = _Cut(graph, interface), [port.tensor for port in interface.inputs]
    parsers: dict[Tensor, list[SourceNode]] = defaultdict(list)
    for node in cut.needed(set(fed)):
        if node.op in PARSERS and node.inputs and not any(tensor.node == node.name for tensor in fed):
            parsers[_way_up(graph, node.inputs[0], fed)[0]].append(node)
    inputs, examples = [], []
    for port in interface.inputs:
        own = parsers[port.tensor] if graph.nodes[port.tensor.node].op in (*PLACEHOLDERS, "_Arg") else []
        try:
            features, rules = cut.behind(port, own) if own else ([port], None)
        except _StaysWhole:
            features, rules = [port], None
        except (ValueError, IndexError, AttributeError, TypeError) as error:
            cause = f"the keys, shapes and defaults of {own[0].op} do not fit together."
            raise InputError(cause, own[0].name, "export the model again") from error
        inputs += features
        examples += [rules] if rules else []
    return replace(interface, inputs=inputs, examples=examples, serialized=interface) if examples else interface
