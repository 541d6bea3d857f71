"""Reductions over windows: poolings, running totals, and the gradient of a max pooling."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.frontends.stablehlo.ops.reductions import is_identity, reduction_of
from graphferry.frontends.stablehlo.reading.module import Block, Op
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.formulas import combiner_of
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import scans
from graphferry.ir.dtypes import BOOL, FLOAT32, FLOATS, INT32
from graphferry.ir.linear import known_numbers
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import spatial
from graphferry.oplib.arguments import entries, is_number, known_ints
from graphferry.oplib.padding import pad_or_crop
from graphferry.oplib.reductions import running_totals
from graphferry.passes.analyses.layers import follows_a_convolution
from graphferry.support.errors import ConversionError

_MOST_TAPS = 1024  # elements of a window that is read one at a time


@dataclass
class _Windows:
    """Each list has an entry for each axis."""

    sizes: list[Value]
    strides: list[int]
    low: list[Value]
    high: list[Value]
    base_dilations: list[int]
    dilations: list[int]

    @classmethod
    def of(
        cls, sizes: Value, strides: Sequence[int], padding: Value | None, base_dilations: Sequence[int] = (),
        dilations: Sequence[int] = (),
    ) -> _Windows:  # fmt: skip
        listed = entries(sizes, "the window")
        widths = entries(p.vector([0, 0] * len(listed)) if padding is None else p.flatten(padding), "the padding")
        strides, base_dilations, dilations = (
            list(e or [1] * len(listed)) for e in (strides, base_dilations, dilations)
        )
        return cls(listed, strides, widths[::2], widths[1::2], base_dilations, dilations)

    @property
    def axes(self) -> list[int]:
        """Those along which something happens."""
        return [axis for axis in range(len(self.sizes)) if not self._is_plain(axis)]

    def _is_plain(self, axis: int) -> bool:
        is_unpadded = is_number(self.low[axis], 0) and is_number(self.high[axis], 0)
        return is_number(self.sizes[axis], 1) and is_unpadded and self.strides[axis] == self.base_dilations[axis] == 1

    def known_sizes(self) -> list[int]:
        return known_ints(p.vector(self.sizes), "the size of a window")

    def padded(self, x: Value, fill: Value) -> Value:
        return pad_or_crop(x, fill, self.low, self.high, [step - 1 for step in self.base_dilations])

    def taps(self, padded: Value) -> Iterator[Value]:
        """For each position in the window, what it reads as the window slides."""
        if math.prod(sizes := self.known_sizes()) > _MOST_TAPS:
            cause = f"a window of more than {_MOST_TAPS} elements is supported only for sums and maxima of floats."
            raise ConversionError(cause, advice="reshape, and reduce along an axis")
        image = p.unsqueeze(padded, axes=[0, 1])
        for _, tap in spatial.taps(image, tuple(sizes), tuple(self.strides), tuple(self.dilations)):
            yield p.squeeze(tap, axes=[0, 1])


def _running(walk: Walk, region: Block, x: Value, initial: Value, windows: _Windows) -> Value | None:
    """A window as long as its axis, which starts with one element in it, as JAX writes cumsum and its kin."""
    if len(windows.axes) != 1 or {*windows.strides, *windows.base_dilations, *windows.dilations} != {1}:
        return None
    (axis,), kind = windows.axes, reduction_of(region, x)
    size, low, high = windows.sizes[axis], windows.low[axis], windows.high[axis]
    if known_numbers(p.vector([size - low - high])) != [1] or initial.const is None:
        return None
    excess = known_numbers(p.vector([size - p.dim(x, axis)]))
    # A window of open size has no other way to convert, and the two sizes may be one that is computed in two ways.
    if excess != [0] and (excess is not None or size.const is not None):
        return None
    if not (is_number(low, 0) or is_number(high, 0)) or (kind and not is_identity(initial, kind)):
        return None
    if kind is None and initial.const != -math.inf:  # which is where JAX's cumlogsumexp starts
        return None
    if excess is None:
        p.enforce(size >= p.dim(x, axis), cause="a window of open size is shorter than its axis; fix it with --inputs")

    def combine(later: Value, earlier: Value) -> Value:
        return walk.map(region, [earlier, later])[0]

    neutral = initial.const.item()
    totals = p.cumsum if kind == "sum" else functools.partial(scans.scan, combine=combine, neutral=neutral)
    return running_totals(x, p.as_size(axis), totals, neutral, exclusive=False, reverse=not is_number(high, 0))


def _is_checked_finite(x: Value, depth: int = 10) -> bool:
    """Both targets check what enters a convolution that a ReLU follows. Sums, products and moves keep that finite."""
    if x.node is None or not depth:
        return x.const is not None and bool(np.isfinite(x.const).all())
    op, inputs = x.node.primitive, x.node.inputs
    if op is f.relu and follows_a_convolution(inputs[0]):
        return True
    keeps_finite = op.moves is not None or op in (p.add, p.sub, p.mul, f.relu, spatial.convolve, spatial.max_pool)
    return keeps_finite and all(_is_checked_finite(each, depth - 1) for each in inputs[op.moves or slice(None)])


def _max_pooled(image: Value, pool: Callable[[Value], Value]) -> Value:
    """The primitive passes over NaN, and starts from the least finite number. XLA's maximum does neither."""
    if image.dtype == FLOAT32 and follows_a_convolution(image) and _is_checked_finite(image):
        return pool(image)
    worst = pool(p.where(f.is_nan(image), 2, p.cast(image > -math.inf, image.dtype)))
    return p.where(worst > 1, math.nan, p.where(worst < 1, -math.inf, pool(image)))


def _pooled(region: Block, x: Value, initial: Value, windows: _Windows) -> Value | None:
    """By the runtimes' poolings, which slide over one to three axes."""
    kind, space = reduction_of(region, x), windows.axes
    if kind not in ("sum", "max", "min") or x.dtype not in FLOATS or not 1 <= len(space) <= 3:
        return None
    if not is_identity(initial, kind) or set(windows.dilations) != {1} or x.const is not None:
        return None
    if x.rank > 3 and space[0] > 0 and space[-1] < x.rank - 1:
        space = list(range(1, x.rank - 1)) if x.rank <= 5 else space  # an image stays one, though a window is flat
    sizes, others = windows.known_sizes(), [axis for axis in range(x.rank) if axis not in space]
    window, strides = tuple(sizes[axis] for axis in space), tuple(windows.strides[axis] for axis in space)
    widths = p.vector([*(windows.low[axis] for axis in space), *(windows.high[axis] for axis in space)]).const
    pads = spatial.no_pads(len(space))
    fits = widths is not None and all(0 <= width < size for width, size in zip(widths, window * 2, strict=True))
    if widths is not None and fits and kind != "sum" and set(windows.base_dilations) == {1}:
        pads = tuple(zip(widths[: len(space)].tolist(), widths[len(space) :].tolist(), strict=True))
    else:
        x = windows.padded(x, initial)
    moved = p.transpose(x, perm=[*others, *space])
    leading = p.dims(moved, 0, len(others))
    image = moved if len(others) == 2 else p.reshape(moved, [p.product(leading), 1, p.dims(moved, len(others))])
    if kind == "sum":
        pooled = spatial.average_pool(image, window=window, strides=strides, pads=pads) * math.prod(window)
    else:
        pool = functools.partial(spatial.max_pool, window=window, strides=strides, pads=pads)
        pooled = _max_pooled(image, pool) if kind == "max" else -_max_pooled(-image, pool)
    pooled = pooled if len(others) == 2 else p.reshape(pooled, [leading, p.dims(pooled, 2)])
    return p.transpose(pooled, perm=[[*others, *space].index(axis) for axis in range(x.rank)])


def _reduced(walk: Walk, op: Op, operands: Sequence[Value], windows: _Windows) -> list[Value]:
    (region,), count = op.regions, len(op.results)
    tensors, initial = operands[:count], list(operands[count:])
    if 0 in op.results[0].shape:
        sizes = [p.dim(tensors[0], axis) if size is None else size for axis, size in enumerate(op.results[0].shape)]
        return [p.full(sizes, first) for first in initial]
    if count == 1 and (found := _running(walk, region, tensors[0], initial[0], windows)) is not None:
        return [found]
    if count == 1 and (found := _pooled(region, tensors[0], initial[0], windows)) is not None:
        return [found]
    totals = initial
    for taps in zip(
        *(windows.taps(windows.padded(x, first)) for x, first in zip(tensors, initial, strict=True)), strict=True
    ):
        totals = walk.map(region, [*totals, *taps])
    return totals


@translates("stablehlo.reduce_window")
def reduce_window(
    *operands: Value,
    window_dimensions: list[int],
    window_strides: Sequence[int] = (),
    base_dilations: Sequence[int] = (),
    window_dilations: Sequence[int] = (),
    padding: Sequence[Sequence[int]] = (),
    op: Op,
    walk: Walk,
) -> list[Value]:
    widths = p.constant(padding) if padding else None
    windows = _Windows.of(p.vector(window_dimensions), window_strides, widths, base_dilations, window_dilations)
    return _reduced(walk, op, operands, windows)


@translates("@stablehlo.dynamic_reduce_window")
def dynamic_reduce_window(*operands: Value, op: Op, walk: Walk) -> list[Value]:
    *tensors, sizes, strides, base_dilations, dilations, padding = operands
    steps = [known_ints(each, "a window's stride or dilation") for each in (strides, base_dilations, dilations)]
    return _reduced(walk, op, tensors, _Windows.of(sizes, steps[0], padding, *steps[1:]))


@translates("stablehlo.select_and_scatter")
def select_and_scatter(
    x: Value,
    source: Value,
    initial: Value,
    *,
    window_dimensions: list[int],
    window_strides: Sequence[int] = (),
    padding: Sequence[Sequence[int]] = (),
    op: Op,
    walk: Walk,
) -> Value:
    """Each window selects one of its elements, to which that window's element of `source` is added."""
    select, combine = op.regions
    if combiner_of(combine) != "add" or source.dtype == BOOL:
        raise ConversionError("select_and_scatter is supported only with a sum.", advice="export it without that part")
    windows = _Windows.of(p.vector(window_dimensions), window_strides, p.constant(padding) if padding else None)
    count = p.cast(p.size(x), INT32)
    # The padding is numbered past the elements, and is never selected.
    numbers = windows.padded(p.reshape_like(p.arange(count), x), count)
    taps = zip(windows.taps(windows.padded(x, p.zero(x.dtype))), windows.taps(numbers), strict=True)
    ((best, chosen),) = itertools.islice(taps, 1)
    for value, number in taps:
        stays = p.equal(number, count) | ((chosen < count) & walk.map(select, [best, value])[0])
        best, chosen = p.where(stays, best, value), p.where(stays, chosen, number)
    totals = p.scatter(p.full([count + 1], initial), p.flatten(chosen), p.flatten(source), reduce="sum")
    return p.reshape_like(p.slice_(totals, [0], [count]), x)
