"""The least size that a model's crops, slices and windows leave something of."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator

from graphferry.ir import Graph, Value
from graphferry.ir.primitives.spatial import average_pool, convolve, convolve_transposed, max_pool
from graphferry.verification.cost import CostModel, Shapes

MOST_ELEMENTS = 2**24  # of the inputs
_MOST_STATED = 16


def windows_in(graph: Graph) -> list[Value]:
    """The results of its convolutions and poolings."""
    windows = (convolve, convolve_transposed, max_pool, average_pool)
    return [node.outputs[0] for node in graph.walk() if node.primitive in windows]


def leaves_something(costs: CostModel, shapes: Shapes) -> bool:
    """Whether the IR takes inputs of these shapes, and neither a result nor an image on the way is empty."""
    graph = costs.with_shapes(shapes)
    return graph is not None and not any(value.is_empty for value in [*graph.results, *windows_in(graph)])


def _stated_sizes(graph: Graph) -> list[int]:
    sizes = (size for value in graph.values() for size in value.shape or () if isinstance(size, int) and size > 2)
    return list(dict.fromkeys(sizes))[:_MOST_STATED]


def least_sizes(costs: CostModel, shapes_for: Callable[[int], Shapes]) -> Iterator[int]:
    """Sizes to try, the likeliest first. `shapes_for` puts one into some open dimensions of the inputs."""

    def fits(size: int) -> bool:
        shapes = shapes_for(size)
        return sum(map(math.prod, shapes.values())) <= MOST_ELEMENTS and leaves_something(costs, shapes)

    if enough := next(filter(fits, (2**power for power in range(1, MOST_ELEMENTS.bit_length()))), None):
        yield bisect_left(range(enough), True, lo=enough // 2, key=fits)
    # A reshape or a product may take one size only, which is then among those that the graph states.
    yield from filter(fits, _stated_sizes(costs.graph) if costs.graph else ())
