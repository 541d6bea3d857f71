"""onnxruntime's Concat does not look at the shape of an empty part, and leaves its share of the result unwritten.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_fusions.py::test_onnxruntime_joins_an_empty_part_of_another_shape
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INTEGERS
from graphferry.passes.analyses.sizes import unproven_sizes
from graphferry.passes.lowering.joins import UNEQUAL_PARTS, check_joins
from graphferry.passes.matching import operands
from graphferry.passes.optimizing.sizes import share_sizes
from graphferry.passes.patterns import replace_nodes

_FEWEST_COUNTED = 8


def _vectors(parts: list[Value], axis: int) -> list[Value]:
    """What can be joined along its first axis to count the elements, if each part is one feature's ids."""
    if not all(x.dtype in INTEGERS and x.rank == 2 and x.dims[axis] == 1 for x in parts):
        return []
    inner = [vector for x in parts for vector in operands(x, p.unsqueeze) if x.node and x.node.attrs["axes"] == (axis,)]
    return inner if len(inner) == len(parts) else parts if axis else []


def _is_counted(node: Node) -> bool:
    return len(unproven_sizes(node)) >= _FEWEST_COUNTED and bool(_vectors(list(node.inputs), node.attrs["axis"]))


def _with_counted_parts(node: Node, *parts: Value) -> Value:
    """Concat itself refuses other lengths, so the total shows an empty part. That saves a Shape for each."""
    vectors = _vectors(list(parts), node.attrs["axis"])
    total = p.dims(p.concat(*vectors, axis=0), 0, 1)
    p.check(p.equal(total, p.dims(vectors[0], 0, 1) * len(vectors)), UNEQUAL_PARTS)
    return p.concat(*parts, **node.attrs)


def check_joined_parts(graph: Graph, *, shares_sizes: bool) -> Graph:
    checked = check_joins(graph, (node for node in graph.walk() if not _is_counted(node)))
    if graph.scope.index_checks:
        checked = replace_nodes(checked, _is_counted, _with_counted_parts)
    return share_sizes(checked) if shares_sizes and checked is not graph else checked
