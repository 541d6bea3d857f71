"""A choice between x and x times a slope is one operator in both formats, which is several times as quick."""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.prelu import prelu
from graphferry.passes.patterns import apply_rule, rewrites


def _are_slopes(x: Value, slopes: Value) -> bool:
    # OpenVINO takes slopes that are all 0 for a ReLU, which loses NaN.
    if x.dtype != FLOAT32 or not x.shape or slopes.const is None or not slopes.const.any() or slopes.rank > x.rank:
        return False
    return all(size in (1, dim) for size, dim in zip(slopes.dims[::-1], x.dims[::-1], strict=False))


@rewrites(lambda x, slopes: p.where(x < 0, x * slopes, x), when=_are_slopes)
def _as_prelu(x: Value, slopes: Value) -> Value:
    return prelu(x, p.unsqueeze(slopes, axes=range(x.rank - slopes.rank)))


def fuse_prelu(graph: Graph) -> Graph:
    return apply_rule(graph, _as_prelu)
