"""OpenVINO can do little more with strings than gather them, so the model moves their positions instead.

Strings that may end up in one tensor share a pool: a vector of all of them. Each string tensor
becomes int32 positions in its pool, and only the model's outputs gather the strings themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import EVERY, Spec, building, current_scope, emit, emit_many, parameter, primitive
from graphferry.ir.dtypes import INT32, STRING, UINT8
from graphferry.ir.graph import Primitive, Scope
from graphferry.ir.primitives.strings import make_strings, string_spans
from graphferry.oplib.strings import vectors as v
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.rewriter import Rewriter, Rewritten
from graphferry.support.errors import ConversionError

Rule = TypeVar("Rule", bound=Callable[..., Any])
_RULES: dict[Primitive[..., Any], Callable[..., Any]] = {}


@primitive(finds=EVERY)
def unpack_strings(*vectors: Value) -> list[Value]:
    """Where each string of the vectors begins and ends, and the bytes of all.

    An empty string follows them, since OpenVINO cannot unpack no strings.
    """
    counts = shapes.static([vector.dims[0] for vector in vectors])
    offsets = [Spec(INT32, [None if counts is None else sum(counts) + 1]) for _ in range(2)]
    return emit_many(unpack_strings, vectors, [*offsets, Spec(UINT8, [None])])


@primitive()
def pack_strings(begins: Value, ends: Value, text: Value) -> Value:
    """The reverse. The offsets must ascend."""
    return emit(pack_strings, [begins, ends, text], Spec(STRING, begins.shape))


@primitive()
def take_strings(pool: Value, positions: Value) -> Value:
    """A gather that a check can be tied to."""
    return emit(take_strings, [pool, positions], Spec(STRING, positions.shape))


@contextmanager
def outside_control_flow() -> Iterator[Scope]:
    """Work on a pool depends on the model's inputs alone, so no branch or loop has to hold strings."""
    scope = current_scope()
    origin = scope.origin
    while scope.parent is not None:
        scope = scope.parent
    with building(scope), p.originating(origin):
        yield scope


def lengths_and_bytes(strings: Value) -> list[Value]:
    if strings.const is not None:
        joined = np.frombuffer(b"".join(strings.const), UINT8)
        return [p.constant([len(each) for each in strings.const], INT32), p.constant(joined)]

    begins, ends, text = unpack_strings(strings)
    return [v.but_last(ends - begins), text]


@dataclass
class Strings:
    """A string tensor, as the rules for primitives that read strings see it."""

    positions: Value
    vectors: Sequence[Value]  # joined, they are the pool

    def pool_bytes(self) -> tuple[Value, Value, Value]:
        """Where each string of the pool begins, how long it is, and the bytes of all, which are never empty."""
        parts = [*map(lengths_and_bytes, self.vectors), [p.constant([1], INT32), p.constant([32], UINT8)]]
        lengths, text = (p.concat(*column, axis=0) for column in zip(*parts, strict=True))
        return p.cumsum(lengths) - lengths, lengths, text

    def spans(self) -> list[Value]:
        with outside_control_flow():
            begins, lengths, text = self.pool_bytes()
        return [p.gather(begins, self.positions), p.gather(lengths, self.positions), p.cast(text, INT32)]

    def gathered(self) -> Value:
        constants = [vector.const for vector in self.vectors if vector.const is not None]
        if len(constants) == len(self.vectors):
            # A gather from a single string would be optimised away, with the checks on its positions.
            pool = p.constant(np.concatenate([*constants, np.array([b"", b""], object)]))
        elif len(self.vectors) == 1 and self.vectors[0].dims != (1,) and not self.vectors[0].is_empty:
            pool = self.vectors[0]
        else:
            begins, lengths, text = self.pool_bytes()
            pool = pack_strings(begins, begins + lengths, text)
        return take_strings(pool, self.positions)


def on_strings(op: Primitive[..., Any]) -> Callable[[Rule], Rule]:
    """Register how `op` reads its string operands, which it is given as `Strings`."""

    def register(rule: Rule) -> Rule:
        _RULES[op] = rule
        return rule

    return register


on_strings(string_spans)(Strings.spans)


def _joined_inputs(strings: Value, inputs: Collection[Value]) -> list[Value] | None:
    """The inputs whose strings these are, all of them and in order."""
    node = strings.node
    if node is None:
        return [strings] if strings in inputs and not strings.is_empty else None
    if node.primitive in (p.reshape, p.squeeze, p.unsqueeze):
        return _joined_inputs(node.inputs[0], inputs)
    if node.primitive is not p.concat or node.attrs["axis"]:
        return None
    parts = [_joined_inputs(part, inputs) for part in node.inputs]
    return None if None in parts else [each for part in parts for each in part or ()]


def _spans_of_inputs(vectors: Sequence[Value]) -> list[Value]:
    """Without positions, which cost a dozen operations for each input."""
    begins, ends, text = unpack_strings(*vectors)
    spans = [v.but_last(begins), v.but_last(ends - begins)]
    if len(vectors) == 1:
        # Their length keeps the input's symbol, on which the proofs of index checks rest.
        spans = [p.reshape_like(each, vectors[0]) for each in spans]
    return [*spans, v.append(v.int32(text), 32)]


def _made(splits: Value, data: Value) -> Value:
    """Computed strings, as the gather that every string output is. Two more keep that from being optimised away."""
    offsets = p.concat(splits, p.full([2], p.last(splits)), axis=0)
    text = p.cast(p.concat(data, p.constant([32], INT32), axis=0), UINT8)
    pool = pack_strings(p.slice_(offsets, [0], [-1]), p.slice_(offsets, [1], [p.END]), text)
    return take_strings(pool, p.cast(p.arange(p.dim(splits, 0) - 1), INT32))


class _Positions(Rewriter):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        sources = {new: old for new, old in copy_sources(graph).items() if new.dtype == STRING}
        neighbours: dict[Value, list[Value]] = defaultdict(list)
        for new, olds in sources.items():
            for old in olds:
                neighbours[new].append(old)
                neighbours[old].append(new)
        # For each string tensor, the constants and inputs that make up its pool.
        self.roots: dict[Value, list[Value]] = {}
        for value in graph.values():
            if value.dtype == STRING and value not in self.roots:
                group = copied_into([value], neighbours)
                roots = [member for member in group if member.const is not None]
                self.roots.update(dict.fromkeys(group, roots + [x for x in graph.parameters if x in group]))
        self.ports: dict[Value, Value] = {}
        self.ends: dict[Value, Value] = {}  # of each input in its pool

    def _vectors(self, old: Value) -> list[Value]:
        with outside_control_flow():
            return [p.flatten(self.ports.get(root, root)) for root in self.roots[old]]

    def _own_positions(self, old: Value) -> Value:
        """Constants come first in a pool and inputs in order, so those before this one are known by now."""
        roots, tensor = self.roots[old], self.ports.get(old, old)
        earlier = roots[: roots.index(old)]
        if earlier and earlier[-1] in self.ends:
            start = self.ends[earlier[-1]]  # adding up all of them again would be quadratic
        else:
            start = sum((v.int32(p.size(root)) for root in earlier), v.int32(0))
        if old in self.ports:
            self.ends[old] = start + v.int32(p.size(tensor))
        return p.reshape_like(v.int32(p.arange(p.size(tensor))) + start, tensor)

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if old.dtype != STRING:
            return super().enter(position, old)
        self.ports[old] = parameter(STRING, old.shape, old.origin)
        return self.ports[old], self._own_positions(old)

    def lookup(self, old: Value) -> Rewritten:
        # Not remembered: a large constant's positions are computed, in whichever graph reads them.
        return self._own_positions(old) if old.dtype == STRING and old.const is not None else super().lookup(old)

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        assert isinstance(new, Value)
        return Strings(new, self._vectors(old)).gathered() if old.dtype == STRING != new.dtype else new

    def _same_shape(self, old: Value) -> Value:
        """An input or its flat form needs no positions to be measured."""
        is_flattened = old.node is not None and old.node.primitive is p.reshape and len(old.shape or ()) == 1
        if old.node and is_flattened and old.node.inputs[0] in self.ports:
            return p.flatten(self.ports[old.node.inputs[0]])
        return self.ports[old] if old in self.ports else self.plain(old)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op = node.primitive
        if op is make_strings:
            return _made(*inputs)
        if op is string_spans and (joined := _joined_inputs(node.inputs[0], self.ports)):
            with outside_control_flow():
                return _spans_of_inputs([p.flatten(self.ports[each]) for each in joined])
        if op is p.shape_of and node.inputs[0].dtype == STRING and current_scope().parent is None:
            return p.shape_of(self._same_shape(node.inputs[0]))
        if op is p.reshape and inputs[0].dtype == STRING:
            pool, positions = inputs[0].node.inputs
            return take_strings(pool, p.reshape(positions, inputs[1]))
        if op.moves is not None or op is p.shape_of or all(old.dtype != STRING for old in node.inputs):
            return super().visit(node, inputs)
        if op not in _RULES:
            raise ConversionError(f"OpenVINO cannot compute '{op}' on strings.", advice="convert to ONNX")
        pairs = zip(node.inputs, inputs, strict=True)
        operands = (Strings(x, self._vectors(old)) if old.dtype == STRING else x for old, x in pairs)
        return _RULES[op](*operands, **node.attrs)


def strings_to_positions(graph: Graph) -> Graph:
    return _Positions(graph).run(graph) if any(value.dtype == STRING for value in graph.values()) else graph
