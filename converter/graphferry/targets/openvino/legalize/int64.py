"""Fit 64-bit values into the 32 bits that OpenVINO computes in, exactly or loudly.

A 64-bit value becomes a `Pair` of words if it may not fit. Otherwise it stays narrow: it keeps its
type in the IR, is stored in 32 bits, and a run-time check guards each step that could overflow.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.formats.metadata import Metadata
from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, parameter, primitive
from graphferry.ir.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, MOST_ELEMENTS_IN_32_BITS, UINT64
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.ir.primitives.functions import abs_
from graphferry.ir.primitives.ordering import unique
from graphferry.ir.primitives.words import join_words, rotate_right
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.rewriter import Pair, Rewriter, Rewritten, as_list
from graphferry.support.errors import ConversionError
from graphferry.targets.openvino.legalize import int64_emulation as emulation
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST, LEAST
from graphferry.targets.openvino.legalize.joined_ports import joined_ports, past_32_bits
from graphferry.targets.openvino.legalize.overflow import (
    NARROW,
    OVERFLOW,
    WRAPPING,
    guarded,
    wanted_whole,
    widening_cast,
    wrapped_negatives,
)

_WIDE_INTEGERS = (INT64, UINT64)
_WIDE = (*_WIDE_INTEGERS, FLOAT64)
_GREATEST_FLOAT = float(np.finfo(FLOAT32).max)
# Primitives whose integer result is never larger than their operands, or is a position.
CANNOT_OVERFLOW = {
    p.maximum, p.minimum, p.floor_mod, p.bitwise_and, p.bitwise_or, p.bitwise_xor, p.shape_of, p.arange, p.nonzero,
    shift_right,
}  # fmt: skip


@primitive()
def survives_narrowing(port: Value) -> Value:
    """Which elements of a 64-bit input fit in an int32."""
    return emit(survives_narrowing, [port], Spec(BOOL, port.shape))


@dataclass(frozen=True)
class _Reason:
    """Where a pair's wide values come from, as a message says it."""

    text: str
    is_constant: bool = False

    def __str__(self) -> str:
        return self.text


class _Narrowing(Rewriter):
    def __init__(self, graph: Graph, metadata: Metadata) -> None:
        super().__init__(most_elements=MOST_ELEMENTS_IN_32_BITS)
        self.metadata, self.sources = metadata, copy_sources(graph)
        split = [value for value, port in zip(graph.results, metadata.outputs, strict=True) if port.split64]
        self.exact_floats = copied_into([value for value in split if value.dtype == FLOAT64], self.sources)
        self.wanted_whole = wanted_whole(graph, split)
        self.harmless = wrapped_negatives(graph)
        # Why a pair must stay one. A pair with no reason holds sentinels or casts, and narrows under a check.
        self.reasons: dict[Value, _Reason] = {}
        self.readers: dict[Value, str] = {}
        for node in graph.walk():
            if node.primitive is not p.shape_of:
                for value in node.inputs:
                    self.readers.setdefault(value, node.origin)
        ports = zip(graph.parameters, metadata.inputs, strict=True)
        self.joined = joined_ports(graph, {value: port.name for value, port in ports if not port.split64})
        self.guarded_jointly = {port for each in self.joined.values() for port in each.ports}
        self.readers.update({v: v.origin for v in graph.results if v not in self.readers})

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        name = self.metadata.inputs[position].name
        if self.metadata.inputs[position].split64:
            self.reasons[old] = _Reason(f"the split input '{name}'")
            port = parameter(INT32, None if old.shape is None else [*old.shape, 2], old.origin)
            return port, Pair(p.gather(port, 0, axis=-1), p.gather(port, 1, axis=-1))
        if old.dtype == FLOAT64:
            # OpenVINO reads infinity as the greatest float32.
            port = parameter(old.dtype, old.shape, old.origin)
            with p.originating(self.readers.get(old, old.origin)):
                return port, p.where(abs_(port) < _GREATEST_FLOAT, port, port * math.inf)
        if old.dtype not in _WIDE_INTEGERS or old not in self.readers:
            return super().enter(position, old)
        port = parameter(old.dtype, old.shape, old.origin, (LEAST if old.dtype == INT64 else 0, GREATEST))
        if old not in self.guarded_jointly:
            with p.originating(self.readers[old]):
                p.enforce(survives_narrowing(port), cause=past_32_bits(name))
        return port, port

    def constant(self, old: Value) -> Rewritten:
        assert old.const is not None
        if old.dtype == FLOAT64 and old in self.exact_floats:
            self.reasons[old] = _Reason("float64 values that a split output needs exactly")
        elif old.dtype not in _WIDE_INTEGERS or old.within(LEAST, GREATEST):
            return old
        else:
            low, high = dtypes.limits(old.dtype)
            large = old.const[(old.const > GREATEST) & (old.const < high) | (old.const < LEAST) & (old.const > low + 1)]
            if large.size:
                kind = "table" if old.const.size > 1 else "constant"
                self.reasons[old] = _Reason(f"a {kind} holding {large.flat[0]}", is_constant=True)
        return emulation.of_constant(old.const)

    def reason(self, old: Value) -> _Reason | None:
        if (old not in self.reasons and old.node is None and old.const is None) or (old.node and old.node.subgraphs):
            return next((self.reasons[v] for v in copied_into([old], self.sources) if v in self.reasons), None)
        return self.reasons.get(old)

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        name = self.metadata.outputs[position].name
        if self.metadata.outputs[position].split64:
            words = self.widen(old, new)
            return p.stack([words.first, words.second], -1)
        if isinstance(new, Pair) and not (old.dtype == FLOAT64 and old.const is not None) and (why := self.reason(old)):
            raise ConversionError(f"'{name}' comes from {why}, and {NARROW}.", old.origin, f"--split64 {name}")
        new = self.narrow(old, new, f"the output '{name}' holds a value past 32 bits, which needs --split64 {name}")
        if old.dtype == FLOAT64:
            ok = p.all_(p.not_equal(abs_(p.cast(new, FLOAT32)), math.inf))
            cause = f"the float64 output '{name}' is infinite in float32, which OpenVINO cannot return"
            if ok.const is not None and not ok.const:
                raise ConversionError(f"{cause}.", advice=f"--split64 {name}")
            p.enforce(ok, cause=f"{cause}; cast it to float32, or use --split64 if it is only moved")
        return new

    def widen(self, old: Value, new: Rewritten) -> Pair:
        if isinstance(new, Pair):
            return new
        if old.const is not None:
            return emulation.of_constant(old.const)
        if old.dtype == FLOAT64:
            inputs = [
                port.name
                for port, v in zip(self.metadata.inputs, self.graph.parameters, strict=True)
                if v in copied_into([old], self.sources) and not port.split64
            ]
            cause = f"this float64 value has to be exact for a split port, and {NARROW}."
            advice = f"--split64 {','.join(inputs)} as well" if inputs else "leave out --split64, or convert to ONNX"
            raise ConversionError(cause, old.origin, advice)
        low = p.cast(new, INT32)
        return Pair(low, emulation.sign_word(low))

    def narrow(self, old: Value, new: Rewritten, cause: str = OVERFLOW) -> Value:
        if isinstance(new, Value):
            return new
        if old.dtype == FLOAT64 and old.const is not None:
            return old
        if why := self.reason(old):
            advice = "reduce it first, as with ids % buckets, or convert to ONNX"
            raise ConversionError(f"this arithmetic on {why} cannot be exact: {NARROW}.", advice=advice)
        return self._checked_low_word(old, new, cause)

    def loop_control(self, old: Value) -> Value:
        count = self.lookup(old)
        cause = f"a loop has 2**31 iterations or more, and {NARROW}"
        return count if isinstance(count, Value) else self._checked_low_word(old, count, cause)

    def _checked_low_word(self, old: Value, new: Pair, cause: str) -> Value:
        if (ok := p.all_(emulation.fits(new, old.dtype))).const is not None and not ok.const:
            raise ConversionError(f"{cause}.", advice="use a smaller constant, or convert to ONNX")
        return p.cast(p.after(new.first, p.enforce(ok, cause=cause)), old.dtype)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, everything = node.primitive, range(len(inputs))
        if node in self.joined:
            return self.joined[node].narrowed(inputs, [self.plain(port) for port in self.joined[node].ports])
        if op is join_words or op is rotate_right:
            self.reasons[node.outputs[0]] = _Reason("a 64-bit hash or number")
            if op is join_words:
                return emulation.joined(*inputs)
            return emulation.rotated_right(self.widen(node.inputs[0], inputs[0]), **node.attrs)
        moved = everything[op.moves or slice(0)]
        counts = everything if op is p.in_range else everything[op.indexes or slice(0)]
        for i in counts:
            if isinstance(inputs[i], Pair) and i not in moved:
                old = node.inputs[i]
                inputs[i] = (
                    old
                    if old.const is not None and op.indexes
                    else p.cast(emulation.saturated(inputs[i], old.dtype), old.dtype)
                )
        if not any(isinstance(x, Pair) for x in inputs):
            return self._on_narrow(node, inputs)
        reasons = (self.reason(old) for old, x in zip(node.inputs, inputs, strict=True) if isinstance(x, Pair))
        if why := next(filter(None, reasons), None):
            self.reasons.update(dict.fromkeys(node.outputs, why))
        result = self.move_pairs(node, inputs) if moved else self._on_pairs(node, inputs)
        if result is None:
            return self._on_narrow(node, [self.narrow(old, x) for old, x in zip(node.inputs, inputs, strict=True)])
        return [
            p.cast(x.first, old.dtype)
            if isinstance(x, Pair) and old.dtype != FLOAT64 and old.within(LEAST, GREATEST)
            else x
            for old, x in zip(node.outputs, as_list(result), strict=True)
        ]

    def _on_pairs(self, node: Node, inputs: list[Any]) -> Rewritten | list[Value] | None:
        """None where there is no exact way."""
        op, dtype, attrs = node.primitive, node.inputs[0].dtype, node.attrs
        if op is p.shape_of:
            return p.shape_of(inputs[0].first)
        if dtype == FLOAT64 and op is not p.equal:
            return None
        if op is p.convert:
            wanted, x = attrs["dtype"], inputs[0]
            if wanted in dtypes.FLOATS:
                # Float64 would hold digits that are lost here.
                return None if wanted == FLOAT64 else p.cast(emulation.as_float(x, dtype), wanted)
            return x if wanted in _WIDE else p.cast(x.first | x.second if wanted == BOOL else x.first, wanted)
        if op is p.floor_div or op is p.floor_mod:
            return self._divide(node, *inputs)
        if op is p.reduce and attrs["kind"] in ("max", "min"):
            return emulation.reduce_extreme(inputs[0], dtype, **attrs)
        if op is p.scatter and attrs["reduce"] in ("max", "min"):
            base, updates = (self.widen(node.inputs[i], inputs[i]) for i in (0, 2))
            return emulation.scatter_extreme(base, inputs[1], updates, dtype, **attrs)
        if op is p.cumsum:
            return emulation.cumsum(inputs[0], **attrs)
        if op is unique:
            return unique(p.as_matrix(p.stack([inputs[0].first, inputs[0].second], -1), 1))
        if op is p.equal:
            self._refuse_hopeless_match(node, inputs)
        rule = _PAIR_RULES.get(op)
        return rule and rule(*map(self.widen, node.inputs, inputs), dtype)

    def _divide(self, node: Node, x: Rewritten, y: Rewritten) -> Rewritten | None:
        (dividend, divisor), wants_rest = node.inputs, node.primitive is p.floor_mod
        if not (self.reason(dividend) or self.reason(divisor) or 0 < divisor.bounds[0] <= GREATEST):
            return None
        words, (low, high) = self.widen(dividend, x), divisor.bounds
        if divisor.shape == () and low == high > 0 and low & (low - 1) == 0:
            mask = emulation.of_constant(np.array(low - 1, divisor.dtype))
            if wants_rest:
                return Pair(words.first & mask.first, words.second & mask.second)
            return emulation.right_shifted(words, p.constant(low.bit_length() - 1, INT32), dividend.dtype)
        small = p.cast(y, INT32) if isinstance(y, Value) else y.first
        ok = p.all_(small > 0 if isinstance(y, Value) else p.equal(y.second, 0) & (small > 0))
        if ok.const is not None and not ok.const:
            return None
        token = p.enforce(ok, cause=f"a 64-bit value is divided by a number that is not in [1, 2**31), and {NARROW}")
        quotient, rest = emulation.divide(words, p.after(small, token, bounds=(1, GREATEST)), dividend.dtype)
        return p.cast(rest, dividend.dtype) if wants_rest else quotient

    def _refuse_hopeless_match(self, node: Node, inputs: list[Any]) -> None:
        """An input that is matched against large constants is meant to hold such values."""
        for (mine, other), x in zip((node.inputs, node.inputs[::-1]), inputs, strict=True):
            if isinstance(x, Value) and (why := self.reason(other)) and why.is_constant:
                origins = copied_into([mine], self.sources)
                for port, value in zip(self.metadata.inputs, self.graph.parameters, strict=True):
                    if value in origins:
                        cause = f"'{port.name}' is compared with {why}, and {NARROW}."
                        raise ConversionError(cause, advice=f"--split64 {port.name}")

    def _on_narrow(self, node: Node, inputs: list[Value]) -> Any:
        op, first = node.primitive, node.outputs[0]
        if first.dtype not in _WIDE_INTEGERS or op.moves is not None or op in CANNOT_OVERFLOW:
            return op(*inputs, **node.attrs)
        if op is p.convert:
            return widening_cast(inputs[0], first.dtype)
        result = op(*inputs, **node.attrs)
        if not isinstance(result, Value) or not any(x.dtype == first.dtype for x in inputs):
            return result
        if result.const is not None:
            new = self.constant(result)
            self.reasons.update({first: self.reasons[result]} if result in self.reasons else {})
            return new
        if result.within(LEAST, GREATEST) or first.within(LEAST, GREATEST) or first in self.harmless:
            return result
        if op is shift_left or (op in WRAPPING and first in self.wanted_whole):
            return _PAIR_RULES[op](*map(self.widen, node.inputs, inputs), first.dtype)
        if first.elements is not None and None not in first.elements.flat:
            # A size does not wait for its check, which would hide it from OpenVINO's shape inference.
            guarded(node, inputs, result)
            return result
        if node.attrs.get("kind", node.attrs.get("reduce")) in ("max", "min"):
            # Of no elements, a reduction gives the extreme of its own type.
            wide = self.widen(node.inputs[0], inputs[0])
            return emulation.reduce_extreme(wide, first.dtype, **node.attrs) if op is p.reduce else result
        return guarded(node, inputs, result)


def _wordwise(op: Any) -> Any:
    return lambda a, b, dtype: Pair(op(a.first, b.first), op(a.second, b.second))


_PAIR_RULES: dict[Any, Any] = {
    emulation.high_word: lambda x, dtype: x.second,
    p.equal: emulation.equal,
    p.less: emulation.less,
    p.less_equal: lambda a, b, dtype: ~emulation.less(b, a, dtype),
    p.maximum: lambda a, b, dtype: emulation.where(emulation.less(a, b, dtype), b, a),
    p.minimum: lambda a, b, dtype: emulation.where(emulation.less(a, b, dtype), a, b),
    p.add: lambda a, b, dtype: emulation.add(a, b),
    p.sub: lambda a, b, dtype: emulation.subtract(a, b),
    p.mul: lambda a, b, dtype: emulation.multiply(a, b),
    shift_left: lambda x, count, dtype: emulation.left_shifted(x, count.first),
    shift_right: lambda x, count, dtype: emulation.right_shifted(x, count.first, dtype),
    p.neg: lambda x, dtype: emulation.negate(x),
    **{op: _wordwise(op) for op in (p.bitwise_and, p.bitwise_or, p.bitwise_xor)},
}


def bound_sizes(graph: Graph) -> Graph:
    """Derive every bound again, from the sizes that a tensor can have here. What then fits needs no guard."""
    if any(x.dtype in _WIDE_INTEGERS for node in graph.walk() for x in node.outputs):
        return Rewriter(most_elements=MOST_ELEMENTS_IN_32_BITS).run(graph)
    return graph


def fit_to_32_bits(graph: Graph, metadata: Metadata) -> Graph:
    return _Narrowing(graph, metadata).run(graph)
