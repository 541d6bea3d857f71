"""Where a 64-bit value that is held in 32 bits can outgrow them, and the checks that notice."""

from __future__ import annotations

from collections import Counter

from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT32, UINT64, DType
from graphferry.ir.primitives.elementwise import shift_left
from graphferry.ir.primitives.joined import enforce_elements
from graphferry.passes.rewriter import Pair, Rewritten
from graphferry.targets.openvino.legalize import int64_emulation as emulation
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST, LEAST

NARROW = "OpenVINO computes in 32 bits"
OVERFLOW = f"a 64-bit result does not fit, and {NARROW}"
WRAPPING = (p.add, p.sub, p.mul, p.neg, shift_left, p.bitwise_and, p.bitwise_or, p.bitwise_xor)


def wanted_whole(graph: Graph, split: list[Value]) -> set[Value]:
    """The sums and products that may outgrow 32 bits for good: those of a hash, or of a split output."""
    wanted = set(split)
    for node in reversed(list(graph.walk())):
        op = node.primitive
        if op is p.floor_mod and node.inputs[1].within(1, GREATEST):
            wanted.add(node.inputs[0])
        elif not wanted.isdisjoint(node.outputs) and (op in WRAPPING or op.moves is not None):
            wanted.update(node.inputs[op.moves or slice(None)])
    return wanted


def wrapped_negatives(graph: Graph) -> set[Value]:
    """The sums in `where(i < 0, i + size, i)`, which Keras puts before a lookup. One that overflows is not chosen."""
    readers = Counter(graph.values())
    sums = set()
    for node in graph.walk():
        if node.primitive is not p.where or readers[node.inputs[1]] > 1:
            continue
        test, add = node.inputs[0].node, node.inputs[1].node
        if test is None or add is None or (test.primitive, add.primitive) != (p.less, p.add):
            continue
        wraps = test.inputs[0] is add.inputs[0] and add.inputs[0].dtype.kind in "iu"
        if wraps and test.inputs[1].within(0, 0) and add.inputs[1].within(0, GREATEST):
            sums.add(node.inputs[1])
    return sums


def widening_cast(x: Value, dtype: DType) -> Rewritten:
    if x.dtype in dtypes.FLOATS:
        wide = p.cast(x, FLOAT32)
        # A float64 just below the least int32 is rounded to it.
        is_not_below = wide > -1.0 if dtype == UINT64 else wide > LEAST if x.dtype == FLOAT64 else wide >= LEAST
        token = enforce_elements((wide < 2.0**31) & is_not_below, OVERFLOW)
        return p.after(p.cast(x, dtype), token)
    if x.dtype == UINT32 and not x.within(0, GREATEST):
        return Pair(p.cast(x, INT32), p.zeros(p.shape_of(x), INT32))
    if dtype == UINT64 and x.bounds[0] < 0:
        return Pair(p.cast(x, INT32), emulation.sign_word(p.cast(x, INT32)))
    return p.cast(x, dtype)


def guarded(node: Node, inputs: list[Value], result: Value) -> Value:
    """Repeat the step in float32, which is coarse but does not wrap; a wrapped result is 2**32 away from it."""
    op, dtype = node.primitive, result.dtype
    if op is p.floor_div:
        ok = p.not_equal(inputs[0], LEAST) | p.not_equal(inputs[1], -1) if dtype == INT64 else p.constant(True)
    else:
        positions = range(len(inputs))[op.indexes or slice(0)]
        coarse = [x if i in positions or x.dtype != dtype else p.cast(x, FLOAT32) for i, x in enumerate(inputs)]
        word = p.cast(result, INT32)
        error = op(*coarse, **node.attrs) - p.cast(word, FLOAT32)
        ok = (error < 2.0**30) & (error > -(2.0**30))
        ok = ok & (word >= 0) if dtype == UINT64 else ok
    low, high = max(result.bounds[0], LEAST), min(result.bounds[1], GREATEST)
    return p.after(result, enforce_elements(ok, OVERFLOW), bounds=(min(low, high), high))
