"""Give image ports their channels first, on request. The layout pass then cancels the transposes that this adds."""

from __future__ import annotations

from collections.abc import Collection

from graphferry.ir import Graph, Value
from graphferry.ir.builder import parameter
from graphferry.ir.primitives.spatial import channels_first, channels_last
from graphferry.passes.rewriter import Rewriter, Rewritten


class _MovedPorts(Rewriter):
    def __init__(self, inputs: Collection[int], outputs: Collection[int]) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if position not in self.inputs:
            return super().enter(position, old)
        batch, *pixels, channels = old.dims
        port = parameter(old.dtype, [batch, channels, *pixels], old.origin)
        return port, channels_last(port)

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        result = super().leave(position, old, new)
        return channels_first(result, old.rank) if position in self.outputs else result


def move_channels(graph: Graph, *, inputs: Collection[int], outputs: Collection[int]) -> Graph:
    """`inputs` and `outputs` are the positions of the ports."""
    return _MovedPorts(inputs, outputs).run(graph)
