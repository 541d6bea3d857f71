"""SpaceToBatch and BatchToSpace. They last only until the pass that looks for a convolution between them."""

from __future__ import annotations

import math

from graphferry.ir import shapes
from graphferry.ir.builder import FIRST, Spec, emit, primitive
from graphferry.ir.dtypes import INTEGERS
from graphferry.ir.graph import Value
from graphferry.ir.primitives.layout import as_dims, leftover

_WIDTHS = slice(1, 3)


def _known_sums(before: Value, after: Value) -> list[int | None]:
    pairs = map(shapes.static, zip(as_dims(before) or (), as_dims(after) or (), strict=True))
    return [None if pair is None else sum(pair) for pair in pairs]


@primitive(moves=FIRST, indexes=_WIDTHS)
def space_to_batch(x: Value, before: Value, after: Value, *, block: tuple[int, ...]) -> Value:
    """Pad the dimensions that follow the first, and move each position in a block to a batch of its own."""
    space = [
        (size + extra) // step if isinstance(size, int) and extra is not None else None
        for size, extra, step in zip(x.dims[1:], _known_sums(before, after), block, strict=False)
    ]
    dims = [shapes.product([x.dims[0], *block]), *space, *x.dims[1 + len(block) :]]
    bounds = (min(x.bounds[0], 0), max(x.bounds[1], 0)) if x.dtype in INTEGERS else None
    return emit(space_to_batch, [x, before, after], Spec(x.dtype, dims, bounds), block=block)


@primitive(moves=FIRST, indexes=_WIDTHS)
def batch_to_space(x: Value, before: Value, after: Value, *, block: tuple[int, ...]) -> Value:
    """The reverse, which crops."""
    space = [
        max(size * step - cropped, 0) if isinstance(size, int) and cropped is not None else None
        for size, cropped, step in zip(x.dims[1:], _known_sums(before, after), block, strict=False)
    ]
    dims = [leftover(x.dims[:1], [math.prod(block)]), *space, *x.dims[1 + len(block) :]]
    return emit(batch_to_space, [x, before, after], Spec(x.dtype, dims), block=block)
