"""A model's decisions: the nodes that behave one way on one side of a bound, and another way on the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.ir import Array, dtypes
from graphferry.verification.dataflow import Flow, Flows, coarsest

BELOW, AT, ABOVE = -1, 0, 1
_MOST_COLUMNS = 256  # up to which each element of a constant is a bound of its own
_FLOAT_CODES = frozenset(map(tensors.code_of, dtypes.FLOATS))
_OPEN_END = 2**31 - 1  # a slice up to here means "to the end"


class Kind(Enum):
    BEND = auto()  # the result is continuous at the bound, as at a clip
    STEP = auto()  # it jumps
    MATCH = auto()  # the bound itself is singled out
    FLAG = auto()  # true or false
    SIZE = auto()  # a dimension is cut off at the bound


class Column(NamedTuple):
    """Values that all face the same bounds."""

    place: int
    values: Array
    bounds: Array


_FIXED_BOUNDS = {"Relu6": [0, 6], **{op: [0] for op in ("Relu", "LeakyRelu", "Elu", "Selu", "Abs", "Sign")}}
# The first step of each rounding, and a later one, where a wrong scale shows more.
_ROUNDINGS = dict.fromkeys(("Floor", "Ceil", "Cast"), (1.0, 20.0)) | dict.fromkeys(("Round", "Rint"), (0.5, 20.5))
_QUOTIENTS, _REMAINDERS = ("FloorDiv", "TruncateDiv"), ("FloorMod", "Mod", "TruncateMod")
# For `x OP bound`: the side that a value equal to the bound behaves like.
_BINARY = {
    "Greater": (Kind.STEP, BELOW),
    "LessEqual": (Kind.STEP, BELOW),
    "Less": (Kind.STEP, ABOVE),
    "GreaterEqual": (Kind.STEP, ABOVE),
    "Maximum": (Kind.BEND, BELOW),
    "Minimum": (Kind.BEND, ABOVE),
    "Equal": (Kind.MATCH, AT),
    "NotEqual": (Kind.MATCH, AT),
}


@dataclass(eq=False)
class Decision:
    node: SourceNode
    kind: Kind
    flow: Flow  # of the values that are decided on
    operands: Sequence[int]  # the node's inputs that hold those values, and the bounds
    equal_is: int = BELOW
    fixed: Sequence[float] | None = None  # bounds that are in no operand
    is_relative: bool = False  # the bound varies too, so the values are the differences, and the bound is 0
    constant_parts: Sequence[Sequence[bool] | None] = ()  # of a slice's begin and end; None for all of it
    is_inner: bool = False  # it is in a branch or loop

    @property
    def is_periodic(self) -> bool:
        """It has steps without end, of which the bounds are only a sample."""
        return self.node.op in (*_ROUNDINGS, *_QUOTIENTS, *_REMAINDERS)

    @property
    def is_on_integers(self) -> bool:
        return "T" in self.node.attrs and tensors.tensor_type(self.node.attrs["T"].type) in dtypes.INTEGERS

    @property
    def reads_shape(self) -> bool:
        """Only the shape of the first operand is needed."""
        return self.node.op in ("StridedSlice", "Slice")

    @property
    def is_on_sizes(self) -> bool:
        return self.kind is Kind.SIZE or not self.flow.values

    def columns(self, arrays: Sequence[Array]) -> list[Column]:
        """`arrays` are the operands, in one run of the node."""
        if self.kind is Kind.SIZE:
            cuts = _ragged_cuts(self.node, arrays) if self.node.op == "RaggedTensorToTensor" else self._cuts(arrays)
            return [Column(i, np.array([size], float), np.array([cut], float)) for i, size, cut in cuts]
        if arrays[0].dtype == dtypes.STRING:
            return [Column(0, arrays[0].ravel(), np.unique(arrays[1])[:_MOST_COLUMNS])]
        if arrays[0].dtype in dtypes.COMPLEXES:
            return []
        values, *others = (array if array.dtype.kind in "fiu" else array.astype(float) for array in arrays)
        if self.node.op.startswith("Logical"):
            values = (np.minimum if self.node.op == "LogicalAnd" else np.maximum)(values, others[0])
        if self.fixed is not None:
            return [Column(0, values.ravel(), np.array(self.fixed, float))]
        bounds = others[0].astype(float)
        distinct = np.unique(bounds[np.isfinite(bounds)]) if not self.is_relative else bounds
        if not self.is_relative and (self.node.op.endswith("Bound") or len(distinct) <= 1):
            return [Column(0, values.ravel(), distinct)]
        if self.is_relative or bounds.size > _MOST_COLUMNS:
            with np.errstate(invalid="ignore"):
                return [Column(0, (values.astype(float) - bounds).ravel(), np.zeros(1))]
        values, places = np.broadcast_arrays(values, np.arange(bounds.size).reshape(bounds.shape))
        rows = values.ravel()[np.argsort(places, None, "stable")].reshape(bounds.size, -1)
        return [Column(i, rows[i], bounds.flat[i : i + 1]) for i in range(bounds.size) if np.isfinite(bounds.flat[i])]

    def _cuts(self, arrays: Sequence[Array]) -> Iterator[tuple[int, int, int]]:
        shape, begins, ends = (array.tolist() for array in arrays)
        masks = {
            name: self.node.attr(f"{name}_mask").i if self.node.op == "StridedSlice" else 0
            for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
        }
        axis = 0
        for i, (begin, end) in enumerate(zip(begins, ends, strict=True)):
            is_set = {name: mask >> i & 1 for name, mask in masks.items()}
            if is_set["ellipsis"]:
                axis = len(shape) - (len(begins) - i - 1 - (masks["new_axis"] >> i + 1).bit_count())
            elif not is_set["new_axis"]:
                if self.node.op == "Slice":
                    end = begin + end if end >= 0 else 0
                for side, (name, cut) in enumerate((("begin", begin), ("end", end))):
                    is_constant = (parts := self.constant_parts[side]) is None or any(parts[i : i + 1])
                    if is_constant and 0 < abs(cut) < _OPEN_END and not (is_set[name] or is_set["shrink_axis"]):
                        yield 2 * i + side, shape[axis], abs(cut)
                axis += 1


def _ragged_cuts(node: SourceNode, arrays: Sequence[Array]) -> Iterator[tuple[int, int, int]]:
    shape, *partitions = arrays
    kinds = zip(node.attr("row_partition_types").list.s, partitions, strict=True)
    lengths = [
        np.diff(partition) if kind == b"ROW_SPLITS" else np.unique(partition, return_counts=True)[1]
        for kind, partition in kinds
        if kind != b"FIRST_DIM_SIZE"
    ]
    for i, (rows, cut) in enumerate(zip(lengths, shape.ravel()[1:].tolist(), strict=False)):
        if cut > 0:
            yield i, int(rows.max(initial=0)), cut


def _constant_parts(flows: Flows, node: SourceNode, position: int) -> list[bool] | None:
    tensor = flows.graph.producer(node.inputs[position])
    if not flows[tensor].inputs:
        return None
    maker = flows.graph.nodes[tensor.node]
    return [not flows[part].inputs for part in maker.inputs] if maker.op == "Pack" else []


def _between_two(node: SourceNode, operands: list[Flow]) -> Iterator[Decision]:
    (kind, equal_is), (first, second) = _BINARY[node.op], operands
    if not second.inputs:
        yield Decision(node, kind, first, (0, 1), equal_is)
    elif not first.inputs:
        yield Decision(node, kind, second, (1, 0), equal_is if kind is Kind.BEND else -equal_is)
    elif (first.values or second.values) and kind is not Kind.MATCH:
        flow = Flow(first.inputs | second.inputs, first.values | second.values, first.near | second.near)
        flow = replace(flow, precision=coarsest([first.precision, second.precision]))
        yield Decision(node, kind, flow, (0, 1), equal_is, is_relative=True)


def _staircase(flows: Flows, node: SourceNode, operands: list[Flow]) -> Iterator[Decision]:
    """Integers that reach a modulo are left out: they are drawn from the whole range, or are hashes."""
    is_float = node.attr("SrcT" if node.op == "Cast" else "T").type in _FLOAT_CODES
    if not operands[0].near:
        return
    if node.op in _ROUNDINGS:
        if is_float and (node.op != "Cast" or flows.dtype(Tensor(node.name)) in dtypes.INTEGERS):
            yield Decision(node, Kind.STEP, operands[0], (0,), ABOVE, _ROUNDINGS[node.op])
    elif not operands[1].inputs and (is_float or node.op in _QUOTIENTS):
        yield Decision(node, Kind.STEP, operands[0], (0, 1), ABOVE)


def _decisions_at(flows: Flows, node: SourceNode) -> Iterator[Decision]:
    op, operands = node.op, [flows[tensor] for tensor in node.inputs]
    if op in _FIXED_BOUNDS:
        for bound in _FIXED_BOUNDS[op]:
            kind = Kind.STEP if op == "Sign" else Kind.BEND
            yield Decision(node, kind, operands[0], (0,), ABOVE if bound else BELOW, [bound])
    elif op in _BINARY:
        yield from _between_two(node, operands)
    elif op in (*_ROUNDINGS, *_QUOTIENTS, *_REMAINDERS):
        yield from _staircase(flows, node, operands)
    elif op == "FakeQuantWithMinMaxArgs":
        for name, side in (("min", BELOW), ("max", ABOVE)):
            yield Decision(node, Kind.BEND, operands[0], (0,), side, [node.attr(name).f])
    elif op in ("ClipByValue", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"):
        for position, side in ((1, BELOW), (2, ABOVE)):
            yield Decision(node, Kind.BEND, operands[0], (0, position), side, None, bool(operands[position].inputs))
    elif op == "Bucketize":
        bounds = sorted({bound for bound in node.attr("boundaries").list.f if np.isfinite(bound)})
        yield Decision(node, Kind.STEP, operands[0], (0,), ABOVE, bounds)
    elif op in ("LowerBound", "UpperBound") and not operands[0].values:
        yield Decision(node, Kind.STEP, operands[1], (1, 0), BELOW if op == "LowerBound" else ABOVE)
    elif op in ("If", "StatelessIf"):
        yield Decision(node, Kind.FLAG, operands[0], (0,), fixed=[0.5])
    elif op in ("LogicalAnd", "LogicalOr") and all(operand.values for operand in operands):
        yield Decision(node, Kind.FLAG, flows[Tensor(node.name)], (0, 1), fixed=[0.5])
    elif op in ("Case", "StatelessCase"):
        yield Decision(node, Kind.MATCH, operands[0], (0,), AT, range(len(node.attr("branches").list.func)))
    elif op in ("StridedSlice", "Slice") and flows.graph.nodes[node.inputs[0].node].op not in ("Shape", "ShapeN"):
        parts = [_constant_parts(flows, node, position) for position in (1, 2)]
        yield Decision(node, Kind.SIZE, operands[0], (0, 1, 2), constant_parts=parts)
    elif op == "RaggedTensorToTensor" and _constant_parts(flows, node, 0) is None:
        yield Decision(node, Kind.SIZE, operands[-1], (0, *range(3, len(operands))))


def find_decisions(flows: Flows, *, is_inner: bool = False) -> Iterator[Decision]:
    """Those that the inputs have a say in, at any depth."""
    for node in flows.nodes:
        for decision in _decisions_at(flows, node):
            decision.is_inner = is_inner
            if decision.flow.inputs:
                yield decision
        for body in flows.inside(node):
            yield from find_decisions(body, is_inner=True)
