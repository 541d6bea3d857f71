"""For each tensor of a source graph: which inputs it comes from, and how coarsely it is rounded on the way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from graphferry.frontends.tensorflow.listing import ops_inside
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.functions import FunctionBody, functions_named
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import measures
from graphferry.ir import dtypes
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, DType
from graphferry.verification.compare.arrays import INEXACT

PRODUCTS = re.compile(r"(Batch|SparseTensorDense)?MatMul(V\d)?|Einsum|(Depthwise)?Conv(\d[Dd].*)?")
SELECTIONS = ("TopKV2", "ArgMax", "ArgMin")
ORDERINGS = ("Less", "LessEqual", "Greater", "GreaterEqual")

_COARSEST_FIRST = (BFLOAT16, FLOAT16, FLOAT32, FLOAT64)
# The elements of the first input, in other places.
_MOVES_FIRST = re.compile(
    r"Identity|Snapshot|(Stop|Prevent)Gradient|CheckNumerics(V2)?|EnsureShape|PlaceholderWithDefault|Reshape|Squeeze"
    r"|ExpandDims|Transpose|BroadcastTo|Tile|(Strided)?Slice|SplitV|Unpack|(Mirror)?Pad(V2)?|Reverse.*|Roll"
    r"|(Resource)?Gather(V2|Nd)?|(SpaceTo|DepthTo|BatchTo).*|ResizeNearestNeighbor|ExtractImagePatches"
)
_JOINS = re.compile(r"Concat(V2)?|Pack|Split|IdentityN")
_EXACT = re.compile(
    r"Const|Placeholder(V2)?|_Arg|ReadVariableOp|Variable(V2)?|(Zeros|Ones)Like|Fill|OneHot|Select(V2)?|Abs|Neg|Sign"
    r"|Floor|Ceil|Round|Rint|Relu6?|ClipByValue|(Max|Min)(imum)?|MaxPool.*|TopKV2|(Unsorted)?Segment(Max|Min)(V2)?"
    r"|Ragged(Gather|TensorTo.*)|Sparse(ToDense|Reorder|FillEmptyRows|Concat|Slice)|.*Dynamic(Stitch|Partition)"
    r"|Unique.*|LookupTableFind(V2)?|Matrix(BandPart|(Set)?Diag.*)|Diag(Part)?|TensorScatterUpdate|Real|Imag|Complex"
    r"|Conj|Parse.*Example.*"
)


@dataclass(frozen=True)
class Flow:
    """The first four fields name inputs, each a subset of the one before."""

    inputs: frozenset[str] = frozenset()  # whose values or sizes matter
    values: frozenset[str] = frozenset()
    near: frozenset[str] = frozenset()  # with no product, table or loop on the way
    copied: frozenset[str] = frozenset()  # with no arithmetic on the way
    precision: DType | None = None  # the coarsest type that is rounded to; None if nothing is


def coarsest(types: Iterable[DType | None]) -> DType | None:
    found = {dtypes.real_part(dtype) for dtype in types if dtype is not None}
    return next((dtype for dtype in _COARSEST_FIRST if dtype in found), None)


def result_types(node: SourceNode) -> list[DType | None]:
    """None for lists, resources, a body's parameters and the results of calls."""
    if node.op == "_Arg":
        return [None]
    return [tensors.tensor_type(code) for code in node.output_types()]


def _types_in_module(node: SourceNode) -> list[DType | None]:
    return [x.dtype for op in ops_inside(node) for x in op.results]


def rounds(node: SourceNode) -> bool:
    """Whether two correct runtimes may differ in this node's float results."""
    if node.op == "Cast":
        source, result = (tensors.tensor_type(node.attr(name).type) for name in ("SrcT", "DstT"))
        return source in INEXACT and result in INEXACT and source != result == coarsest([source, result])
    return not any(ops.fullmatch(node.op) for ops in (_MOVES_FIRST, _JOINS, _EXACT))


def _bodies(source: Source, node: SourceNode) -> list[FunctionBody]:
    references = functions_named({name: attr for name, attr in node.attrs.items() if name != "cond"})
    return [source.library.body(reference, node.name) for reference in references]


def bodies_inside(source: Source, node: SourceNode) -> Iterator[FunctionBody]:
    """A node's branches or loop body, at any depth."""
    for body in _bodies(source, node):
        yield body
        for inner in body.graph.nodes.values():
            yield from bodies_inside(source, inner)


def _union(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset().union(*sets)


class Flows:
    """The flows of one graph: the model's own, or a branch or loop body."""

    def __init__(self, source: Source, graph: SourceGraph, fed: dict[Tensor, Flow], results: Iterable[Tensor]) -> None:
        self.source, self.graph, self._fed = source, graph, fed
        self._flows: dict[str, Flow] = {}
        self.nodes = self.behind(results)
        for node in self.nodes:
            self._flows[node.name] = self._through(node)

    def behind(self, results: Iterable[Tensor]) -> list[SourceNode]:
        """The nodes that compute these tensors, producers first. Assertions are not among them."""
        roots = [tensor.node for tensor in results if tensor not in self._fed]
        return self.graph.needed(roots, self._fed, controls=False)

    def __getitem__(self, tensor: Tensor) -> Flow:
        return self._fed.get(tensor) or self._flows.get(tensor.node, Flow())

    def dtype(self, tensor: Tensor) -> DType | None:
        is_parameter = self.graph.nodes[self.graph.producer(tensor).node].op == "_Arg"
        return None if is_parameter else tensors.tensor_type(self.graph.type_code(tensor))

    def inside(self, node: SourceNode) -> Iterator[Flows]:
        """Those of a node's branches, or of its loop body."""
        for body in _bodies(self.source, node):
            fed = {each: self[given] for each, given in zip(body.parameters[::-1], node.inputs[::-1], strict=False)}
            for parameter, result in zip(body.parameters, body.results if "While" in node.op else (), strict=False):
                if body.graph.producer(result) != parameter:  # it changes from iteration to iteration
                    fed[parameter] = replace(self[Tensor(node.name)], near=fed[parameter].near)
            yield Flows(self.source, body.graph, fed, body.results)

    def _through(self, node: SourceNode) -> Flow:
        flows = [self[tensor] for tensor in node.inputs]
        flow = Flow(_union(each.inputs for each in flows))
        if measures(node.op):
            return flow
        inner = [each for body in bodies_inside(self.source, node) for each in body.graph.nodes.values()]
        own = [dtype for each in (node, *inner) if rounds(each) for dtype in result_types(each)]
        own += _types_in_module(node)
        # An index or a condition passes on no rounding.
        carried = [
            each.precision
            for each, tensor in zip(flows, node.inputs, strict=True)
            if each.precision is not None and self.dtype(tensor) in {*INEXACT, None}
        ]
        flow = replace(flow, values=_union(each.values for each in flows), precision=coarsest([*own, *carried]))
        if _MOVES_FIRST.fullmatch(node.op) or (node.op == "Cast" and not rounds(node)):
            return replace(flow, near=flows[0].near, copied=flows[0].copied) if flows else flow
        if inner or PRODUCTS.fullmatch(node.op) or node.op.startswith(("LookupTable", "XlaCallModule")):
            return flow
        copied = _union(each.copied for each in flows if _JOINS.fullmatch(node.op))
        return replace(flow, near=_union(each.near for each in flows), copied=copied)


class Dataflow(Flows):
    """The flows of a whole model."""

    def __init__(self, source: Source, interface: Interface) -> None:
        self.interface = interface
        self.inputs = {port.name: port.tensor for port in interface.inputs}
        self._types = {port.tensor: port.dtype for port in interface.inputs}
        own = {tensor: frozenset([name]) for name, tensor in self.inputs.items()}
        fed = {tensor: Flow(names, names, names, names) for tensor, names in own.items()}
        super().__init__(source, source.graph, fed, interface.outputs.values())

    def dtype(self, tensor: Tensor) -> DType | None:
        return self._types[tensor] if tensor in self._types else super().dtype(tensor)

    @cached_property
    def has_float64(self) -> bool:
        bodies = [body for node in self.nodes for body in bodies_inside(self.source, node)]
        nodes = [*self.nodes, *(node for body in bodies for node in body.graph.nodes.values())]
        types = [*self._types.values(), *(dtype for node in nodes for dtype in result_types(node))]
        types += [dtype for node in nodes for dtype in _types_in_module(node)]
        return any(dtype is not None and dtypes.real_part(dtype) == FLOAT64 for dtype in types)
