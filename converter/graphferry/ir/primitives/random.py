"""The runtime's random numbers."""

from __future__ import annotations

from graphferry.ir.builder import FIRST, Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.graph import Value
from graphferry.ir.primitives.layout import as_dims


@primitive(indexes=FIRST)
def random_uniform(shape: Value, *, stream: int, seeded: bool) -> Value:
    """float32 in [0, 1], new each time that it runs. No two nodes of a model have the same `stream`.

    If `seeded`, the sequence is that stream's own, and the same whenever the model is loaded. If not, it is new with
    each load, but a runtime may give it to other nodes too.
    """
    return emit(random_uniform, [shape], Spec(FLOAT32, as_dims(shape)), stream=stream, seeded=seeded)
