"""End a chain of element-wise steps before its fused kernel needs more registers than AVX2 has, and does not load.

An operand that is broadcast along the last axis is kept in a register for the whole kernel. A step with several
readers is kept until the last of them.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_combinations.py::test_a_long_fused_kernel_runs_out_of_registers_without_avx512
"""

from __future__ import annotations

from collections import Counter

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS, INTEGERS
from graphferry.passes.patterns import rebuilt, replace_nodes
from graphferry.targets.common.opaque import opaque

_MOST_KEPT = 4  # of 16 registers; constants and the steps themselves take the others
_MOST_SHARED = 7


def unfused(x: Value) -> Value:
    """Nothing is fused across a change of rank, and the step between the two keeps them from cancelling."""
    return x if x.const is not None or x.shape is None else p.squeeze(opaque(p.unsqueeze(x, axes=[0])), axes=[0])


def _is_column(x: Value) -> bool:
    return x.shape is not None and x.shape[-1:] in ((), (1,))


def _ends(graph: Graph) -> set[Value]:
    kept, ends = dict[Value, set[Value]](), set[Value]()
    for node in graph.walk():
        if node.primitive.elementwise and (result := node.outputs[0]).shape and not _is_column(result):
            operands = [x for x in node.inputs if x.const is None]
            found = {*filter(_is_column, operands), *(each for x in operands for each in kept.get(x, ()))}
            if len(found) >= _MOST_KEPT and result.dtype in FLOATS and not result.is_empty:
                ends.add(result)
            elif found:
                kept[result] = found
    return ends


def _ends_of_long_formulas(graph: Graph) -> set[Value]:
    """Such as the series in which JAX writes digamma."""
    steps = [node for node in graph.walk() if node.primitive.elementwise and node.outputs[0].shape is not None]
    readers = Counter(x for node in steps for x in set(node.inputs))
    shared, ends = dict[Value, set[Value]](), set[Value]()
    for node in steps:
        result = node.outputs[0]
        found = {each for x in node.inputs for each in shared.get(x, ())} | ({result} if readers[result] > 1 else set())
        if len(found) >= _MOST_SHARED and result.dtype in FLOATS and not result.is_empty:
            ends.add(result)
        elif result.dtype not in INTEGERS:
            shared[result] = found
    return ends


def limit_fused_kernels(graph: Graph) -> Graph:
    ends = _ends(graph) | _ends_of_long_formulas(graph)
    return replace_nodes(graph, lambda node: node.outputs[0] in ends, lambda *each: unfused(rebuilt(*each)))
