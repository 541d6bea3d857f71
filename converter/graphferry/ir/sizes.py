"""Bounds that follow from the limit on a tensor's elements: those of sizes, and of sums and products over axes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from graphferry.ir import dtypes, shapes
from graphferry.ir.builder import largest_size
from graphferry.ir.dtypes import DType
from graphferry.ir.graph import Array, Bounds, Value
from graphferry.ir.shapes import Dim, Symbol


def fitting(bounds: Bounds | None, dtype: DType) -> Bounds | None:
    """None if the type cannot hold them, since a value that wraps may be anything."""
    low, high = dtypes.limits(dtype)
    return bounds if bounds and low <= bounds[0] and bounds[1] <= high else None


def tightest(first: Bounds | None, second: Bounds | None) -> Bounds | None:
    """What two facts about one value come to. Where they leave no number, the value is empty or never computed."""
    if first is None or second is None:
        return first or second
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return (low, high) if low <= high else first


def largest(dim: Dim) -> int:
    return dim if isinstance(dim, int) else dim.largest or largest_size()


def is_size(element: object) -> bool:
    """Whether one of `Value.elements` is known to be neither negative nor larger than a tensor."""
    return shapes.fits_a_tensor(element) if isinstance(element, Symbol) else isinstance(element, int) and element >= 0


def size_bounds(elements: Array | None, dtype: DType) -> Bounds | None:
    """For elements that are all sizes. TensorFlow has no int32 size for a tensor that outgrows int32."""
    if elements is None or dtype not in (dtypes.INT32, dtypes.INT64) or not all(map(is_size, elements.flat)):
        return None
    return 0, min(max(map(largest, elements.flat), default=0), dtypes.limits(dtype)[1])


def _op(x: Value) -> str | None:
    return None if x.node is None else x.node.primitive.name


def _most_terms(x: Value, axes: Iterable[int] | None) -> int:
    """How many elements a reduction along these axes takes in."""
    if x.shape is None:
        return largest_size()
    dims = x.shape if axes is None else [x.shape[axis] for axis in axes]
    count = math.prod(map(largest, dims))
    return count if shapes.static(dims) is not None else min(count, largest_size())


def sum_bounds(x: Value, axes: Iterable[int] | None = None) -> Bounds:
    """Of the sum of any elements along these axes, before it wraps."""
    count = _most_terms(x, axes)
    low, high = min(x.bounds[0], 0) * count, max(x.bounds[1], 0) * count
    if x.node is None or not x.known_bounds:
        return low, high
    # A histogram adds up to what went into it, however large one bin may be.
    if _op(x) == "scatter" and x.node.attrs["reduce"] == "sum":
        parts: Sequence[Value] = x.node.inputs[::2]
    elif _op(x) in ("concat", "convert") and all(_is_histogram(part, x) for part in x.node.inputs):
        parts = x.node.inputs
    else:
        return low, high
    lows, highs = zip(*map(sum_bounds, parts), strict=True)
    return max(low, sum(lows)), min(high, sum(highs))


def _is_histogram(part: Value, whole: Value) -> bool:
    plain = part.const is not None or _op(part) in ("scatter", "convert")
    return plain and part.dtype in dtypes.INTEGERS and part.within(*whole.bounds)


def _is_part_of_a_shape(x: Value) -> bool:
    """Whether each innermost row holds a tensor's sizes, each at most once, and otherwise ones."""
    if x.node is None:
        return False
    op, (first, *rest) = _op(x), x.node.inputs
    if op == "where":
        return _is_scalar_one(rest[1]) and _keeps_rows(rest[0], x) and _is_part_of_a_shape(rest[0])
    if op == "maximum":
        return _is_scalar_one(rest[0]) and _is_part_of_a_shape(first)
    return op == "shape_of" or (op in ("slice", "after") and _is_part_of_a_shape(first))


def _is_scalar_one(x: Value) -> bool:
    return x.shape == () and x.within(0, 1)


def _keeps_rows(part: Value, whole: Value) -> bool:
    return part.shape is not None and whole.shape is not None and part.shape[-1:] == whole.shape[-1:]


def product_bounds(x: Value, axes: Sequence[int] | None) -> Bounds | None:
    """Of the product along these axes, before it wraps."""
    if x.shape is not None and list(axes or ()) == [x.rank - 1] and _is_part_of_a_shape(x):
        return 0, largest_size()
    reach, count = max(1, *map(abs, x.bounds)), _most_terms(x, axes)
    if reach > 1 and count > 64:
        return None
    return 0 if x.bounds[0] >= 0 else -(reach**count), reach**count
