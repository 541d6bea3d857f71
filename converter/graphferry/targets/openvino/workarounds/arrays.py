"""What OpenVINO lacks or gets wrong when it slices, joins, pads or squeezes.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_arrays.py::test_openvino_rounds_the_fill_of_a_pad
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.ir import Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST, as_written, largest_size
from graphferry.ir.dtypes import INT32, INTEGERS, limits
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions
from graphferry.ir.primitives.layout import as_dims, squeeze_ones
from graphferry.ir.primitives.rearranging import pad, tile
from graphferry.targets.common.opaque import opaque
from graphferry.targets.common.rearranging import pad_by_joining
from graphferry.targets.common.workarounds import works_around, works_around_each

_EXACT_IN_FLOAT = 2**24


@works_around(pad)
def pad_exactly(x: Value, widths: Value, fill: Value) -> Value | None:
    """Pad keeps its fill in a float32, and uses any number for an integer that is not constant."""
    if fill.const is None or (fill.dtype in INTEGERS and not fill.within(-_EXACT_IN_FLOAT, _EXACT_IN_FLOAT)):
        return pad_by_joining(x, widths, fill)
    return None


@works_around(p.unsqueeze)
def unsqueeze_empty(x: Value, *, axes: Sequence[int]) -> Value | None:
    """This, Squeeze and Reshape all get a -1 for one unknown size, which comes out as 0 beside a known size of 0."""
    if not x.is_empty:
        return None
    sizes = iter(range(x.rank))
    return p.zeros([1 if axis in axes else p.dim(x, next(sizes)) for axis in range(x.rank + len(axes))], x.dtype)


@works_around(p.squeeze)
def squeeze_empty(x: Value, *, axes: Sequence[int]) -> Value | None:
    return p.zeros([p.dim(x, axis) for axis in range(x.rank) if axis not in axes], x.dtype) if x.is_empty else None


@works_around(p.concat)
def concat_empty(*parts: Value, axis: int) -> Value | None:
    """OpenVINO leaves out a part without elements, though it adds to the length along the axis."""
    empty = next((part for part in parts if part.is_empty and part.dims[axis] != 0), None)
    if empty is None or len(parts) == 1:
        return None
    sizes = [p.dim(empty, each) for each in range(empty.rank)]
    for part in parts:
        sizes[axis] = p.dim(part, axis)
        p.check_shape(p.shape_of(part), sizes, "the parts of a concat differ in shape")
    sizes[axis] = sum((p.dim(part, axis) for part in parts), p.as_size(0))
    return p.zeros(sizes, empty.dtype)


@works_around(p.reshape)
def reshape_empty(x: Value, shape: Value) -> Value | None:
    dims = as_dims(shape) or []
    return p.zeros(shape, x.dtype) if 0 in dims and -1 not in dims else None


@works_around(p.reshape)
def reshape_to_a_zero(x: Value, shape: Value) -> Value | None:
    """A size that keeps its place is written as 0, for "the same". Any other size of 0 then means that too."""
    dims = as_dims(shape)
    if dims is None or x.shape is None or shape.node is None or shape.node.primitive is opaque:
        return None
    kept = [isinstance(dim, Symbol) and dim is own for dim, own in zip(dims, x.shape, strict=False)]
    own_factors = [shapes.factorize([own])[1] for own in x.shape] + [[]] * len(dims)
    at_risk = [
        dim is None or shapes.factorize([dim])[1] not in ([], own) for dim, own in zip(dims, own_factors, strict=False)
    ]
    if not any(kept) or not any(at_risk):
        return None
    with as_written():
        return p.reshape(x, opaque(shape))


def _follows_an_open_reshape(x: Value) -> bool:
    """Behind one, OpenVINO may take sizes for open that are known here."""
    while x.node is not None and x.node.primitive.moves == FIRST:
        if x.node.primitive is p.reshape and x.node.inputs[1].const is None:
            return True
        x = x.node.inputs[0]
    return False


@works_around(p.transpose)
def transpose_of_ones(x: Value, *, perm: Sequence[int]) -> Value | None:
    """A Transpose that moves only sizes of 1 becomes a Reshape with -1 and 0, which both misread a size of 0."""
    if x.shape is None:
        return None
    others = [axis for axis in perm if x.dims[axis] != 1]
    may_be_zero = sum(not shapes.conflict(dim, 0) for dim in x.dims)
    if others != sorted(others) or may_be_zero < (1 if _follows_an_open_reshape(x) else 2):
        return None
    return p.reshape(x, [p.dim(x, axis) for axis in perm])


@works_around(p.arange)
def arange_of_nothing(count: Value) -> Value | None:
    """Range takes the magnitude of a negative count."""
    known = as_dims(p.vector([count]))
    if count.bounds[0] >= 0 or (known is not None and known[0] is not None):
        return None
    count = p.maximum(count, 0)
    with as_written():
        return p.arange(count)


@works_around(squeeze_ones)
def squeeze_known_ones(x: Value) -> Value | None:
    """A rank that depends on the data cannot be compiled, so the sizes that vary must not be 1."""
    if x.shape is None:
        return None
    varying = p.vector([p.dim(x, axis) for axis, dim in enumerate(x.shape) if not isinstance(dim, int)])
    cause = "a size of 1 changes the rank of a Squeeze that has no axis; give it one, or fix that size with --inputs"
    p.enforce(p.not_equal(varying, 1), cause=cause)
    return p.squeeze(x, axes=[axis for axis, dim in enumerate(x.shape) if dim == 1])


@works_around_each(p.add, p.sub, p.mul, p.div, p.maximum, p.minimum, p.equal, p.less, p.less_equal, functions.power)
def rank_from_a_constant(op: Primitive[..., Value], a: Value, b: Value) -> Value | None:
    """An operation with a constant of one element is moved in front of a Gather, and that constant's rank is lost."""
    for constant, x in ((a, b), (b, a)):
        if constant.const is not None and constant.const.size == 1 and x.shape is not None and x.rank < constant.rank:
            plain = op(*(p.reshape(each, []) if each is constant else each for each in (a, b)))
            return p.unsqueeze(plain, axes=range(constant.rank - x.rank))
    return None


@works_around(tile)
def tile_two_axes_at_a_time(x: Value, counts: Value) -> Value | None:
    """Past three dimensions, a Tile by open counts along three axes or more leaves its result unwritten."""
    if counts.const is not None or (x.shape is not None and x.rank <= 3):
        return None
    if x.shape is None:
        sizes = p.shape_of(x)
        shape = sizes * counts
        places = p.unravel(p.arange(p.product(shape)), shape) % p.maximum(sizes, 1)
        return p.reshape(p.gather(p.flatten(x), p.reduce(places * p.strides(sizes), kind="sum", axes=[1])), shape)
    axes = [axis for axis, count in enumerate(as_dims(counts) or [None] * x.rank) if count != 1]
    if len(axes) <= 2:
        return None
    for pair in (axes[start : start + 2] for start in range(0, len(axes), 2)):
        x = tile(x, [p.gather(counts, axis) if axis in pair else 1 for axis in range(x.rank)])
    return x


@works_around(tile)
def tile_one_channel(x: Value, counts: Value) -> Value | None:
    """With open sizes and one channel, Tile takes the channels to be last. It has no other layout at rank 6."""
    if x.shape is None or x.rank not in (4, 5) or shapes.conflict(x.dims[1], 1):
        return None
    extra = range(6 - x.rank)
    return p.squeeze(tile(p.unsqueeze(x, axes=extra), [*(1 for _ in extra), counts]), axes=extra)


@works_around(p.slice_)
def slice_between_both_ends(x: Value, starts: Value, stops: Value, **attrs: Any) -> Value | None:
    """OpenVINO takes a slice to grow with an open axis. One whose ends count from opposite sides may shrink."""
    firsts, lasts, mended = as_dims(starts) or (), as_dims(stops) or (), {}
    for position, (first, axis, step) in enumerate(zip(firsts, attrs["axes"], attrs["steps"], strict=False)):
        last, length = lasts[position] if lasts else None, p.dim(x, axis)
        if not isinstance(first, int) or length.const is not None:
            continue
        if step < 0 <= first:
            mended[position] = p.minimum(p.gather(starts, position), length - 1)
        elif first < 0 and step < -1:  # it would allot memory for 2**62 rows
            mended[position] = length - 1 if first == -1 else p.maximum(-length - 1, max(first, -largest_size()))
        elif first < 0 < step and isinstance(last, int) and 0 < last < limits(INT32)[1]:
            mended[position] = p.maximum(length + max(first, -largest_size()), 0)
    if not mended:
        return None
    each = [mended[i] if i in mended else p.gather(starts, i) for i in range(len(firsts))]
    return p.slice_(x, each, stops, **attrs)
