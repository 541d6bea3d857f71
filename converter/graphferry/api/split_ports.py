"""The ports that `--split64 auto` stands for."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from graphferry.formats.metadata import Metadata
from graphferry.ir import Graph, Value, dtypes
from graphferry.ir.builder import parameter
from graphferry.ir.dtypes import MOST_ELEMENTS_IN_32_BITS
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.analyses.wide_ports import WIDE_INTEGERS
from graphferry.passes.rewriter import Rewriter, Rewritten


class _WithNarrowInputs(Rewriter):
    """Derives every bound again, given that the inputs which are not split hold indices and sizes."""

    def __init__(self, is_split: list[bool]) -> None:
        super().__init__(most_elements=MOST_ELEMENTS_IN_32_BITS)
        self._is_split = is_split

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if old.dtype not in WIDE_INTEGERS or self._is_split[position]:
            return super().enter(position, old)
        low = max(dtypes.limits(old.dtype)[0], -MOST_ELEMENTS_IN_32_BITS)
        port = parameter(old.dtype, old.shape, old.origin, (low, MOST_ELEMENTS_IN_32_BITS))
        return port, port


def _moved_floats(graph: Graph, metadata: Metadata) -> Iterator[str]:
    """The float64 outputs that are only copies, and the inputs that they are copied from."""
    sources = copy_sources(graph)
    for output, result in zip(metadata.outputs, graph.results, strict=True):
        origins = copied_into([result], sources) if dtypes.real_part(result.dtype) == dtypes.FLOAT64 else {}
        if origins and all(value.node is None or value in sources for value in origins):
            yield output.name
            yield from (port.name for port, x in zip(metadata.inputs, graph.parameters, strict=True) if x in origins)


def ports_to_split(graph: Graph, metadata: Metadata, inputs: Collection[str]) -> list[str]:
    """These inputs, the outputs that may then pass 32 bits, and float64 that can be kept whole."""
    results = _WithNarrowInputs([port.name in inputs for port in metadata.inputs]).run(graph).results
    outputs = [
        port.name
        for port, result in zip(metadata.outputs, results, strict=True)
        if result.dtype in WIDE_INTEGERS and not result.within(*dtypes.limits(dtypes.INT32))
    ]
    return [*inputs, *outputs, *_moved_floats(graph, metadata)]
