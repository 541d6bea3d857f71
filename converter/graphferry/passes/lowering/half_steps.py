"""Round each step on 16-bit floats, as TensorFlow does. Left alone, the runtimes chain such steps in float32."""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ordering, spatial
from graphferry.ir.primitives.joined import embed
from graphferry.passes.patterns import rebuilt, replace_nodes

# Their results need no rounding.
_EXACT = (
    p.convert, p.neg, p.floor, p.maximum, p.minimum, f.abs_, f.ceil, f.round_, f.sign, f.relu, f.fmod,
    spatial.max_pool, ordering.top_k, embed,
)  # fmt: skip


def _rounds(node: Node) -> bool:
    op = node.primitive
    is_half = node.outputs[0].dtype in (FLOAT16, BFLOAT16)
    return is_half and op.moves is None and op not in _EXACT and not node.subgraphs


def _in_float32(node: Node, *inputs: Value) -> Value:
    half = node.outputs[0].dtype
    return p.cast(rebuilt(node, *(p.cast(x, FLOAT32) if x.dtype == half else x for x in inputs)), half)


def round_half_steps(graph: Graph) -> Graph:
    return replace_nodes(graph, _rounds, _in_float32)
