"""JAX spells out what TensorFlow has one op for. Finding those again lets the same fusions and kernels apply.

Each is tried on the result of an element-wise op, so its operands have been recognised before.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphferry.frontends.stablehlo.translating.erfc import ERFC_RULES
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import FLOAT32, FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.matching import either_order, number_of, operands
from graphferry.passes.patterns import rewrites


@rewrites(lambda x: 1 / (1 + f.exp(-x)))
def _sigmoid(x: Value) -> Value:
    return f.sigmoid(x)


@rewrites(lambda x: p.where(p.equal(x - 0, x - 0), f.relu(x) + formulas.log1p(f.exp(-f.abs_(x - 0))), x + 0))
def _softplus(x: Value) -> Value:
    return f.softplus(x)


@rewrites(lambda x: p.where(x > 0, x, 1 * formulas.expm1(p.where(x > 0, 0, x))))
def _elu(x: Value) -> Value:
    return f.elu(x)


@rewrites(lambda x, slope: p.where(x >= 0, x, slope * x), when=lambda x, slope: 0 < (number_of(slope) or 0) < 1)
def _leaky_relu(x: Value, slope: Value) -> Value:
    return f.leaky_relu(x, alpha=number_of(slope) or 0)


def _clipped(x: Value) -> Value | None:
    """A maximum or minimum with a number."""
    for inner, bound in either_order(x, p.maximum):
        if number_of(bound) in (0, -math.inf):
            return f.relu(inner) if number_of(bound) == 0 else inner
    for inner, bound in either_order(x, p.minimum):
        if (high := number_of(bound)) is not None and 0 < high < math.inf and operands(inner, f.relu):
            return f.clamp(operands(inner, f.relu)[0], low=0.0, high=high)
    return None


def _reduced(x: Value, kind: str) -> tuple[Value, tuple[int, ...], bool] | None:
    """What `x` is this reduction of, along which axes, and whether it keeps them."""
    if x.node is None or x.node.attrs.get("kind", x.node.primitive.name) != kind:
        return None
    is_reduction = x.node.primitive in (p.reduce, reductions.mean)
    return (x.node.inputs[0], x.node.attrs["axes"], x.node.attrs["keepdims"]) if is_reduction else None


def _mean(x: Value) -> Value | None:
    total, divisor = operands(x, p.div) or (x, x)
    if (found := _reduced(total, "sum")) is None or divisor.shape != ():
        return None
    terms, axes, keepdims = found
    count = shapes.product(terms.dims[axis] for axis in axes)
    sizes = [elements_of(size) for size in operands(divisor, p.convert)]
    divides_by = sizes[0].item() if sizes and sizes[0] is not None else number_of(divisor)
    return reductions.mean(terms, axes=axes, keepdims=keepdims) if divides_by == count else None


def _along_last_axis(x: Value, kind: str) -> Value | None:
    """What `x` is this reduction of, along a last axis that it keeps."""
    found = _reduced(x, kind)
    return found[0] if found and found[1:] == ((x.rank - 1,), True) else None


def _less_its_maximum(shifted: Value) -> Value | None:
    x, maximum = operands(shifted, p.sub) or (None, shifted)
    return x if _along_last_axis(maximum, "max") is x else None


def _softmax(x: Value) -> Value | None:
    powers, total = operands(x, p.div) or (x, x)
    if _along_last_axis(total, "sum") is powers and (shifted := operands(powers, f.exp)):
        logits = _less_its_maximum(shifted[0])
        return None if logits is None else reductions.softmax(logits)
    return None


def _log_softmax(x: Value) -> Value | None:
    shifted, logarithm = operands(x, p.sub) or (x, x)
    for total in operands(logarithm, f.log):
        powers, logits = _along_last_axis(total, "sum"), _less_its_maximum(shifted)
        if powers is not None and logits is not None and operands(powers, f.exp) == (shifted,):
            return reductions.log_softmax(logits)
    return None


def _squared(x: Value) -> Value | None:
    first, second = operands(x, p.mul) or (None, x)
    return first if first is second else None


def _of_one_pass_variance(variance: Value) -> Value | None:
    """The x, if this is `mean(x * x) - mean(x) ** 2` along the last axis, perhaps kept from going below 0."""
    rank = variance.rank
    if variance.node and variance.node.primitive is p.unsqueeze and variance.node.attrs["axes"] == (rank - 1,):
        variance = variance.node.inputs[0]
    variance = (operands(variance, f.relu) or (variance,))[0]
    mean_square, square_mean = operands(variance, p.sub) or (variance, variance)
    mean = _squared(square_mean)
    first, second = _reduced(mean_square, "mean"), None if mean is None else _reduced(mean, "mean")
    if first is None or second is None or first[1:] != second[1:] or _squared(first[0]) is not second[0]:
        return None
    return second[0] if second[0].rank == rank and first[1] == (rank - 1,) else None


def _deviation(root: Value) -> Value | None:
    """That of a layer norm, in the form that is fused. It differs from the one-pass form only by less rounding."""
    for variance, epsilon in (pair for total in operands(root, f.sqrt) for pair in either_order(total, p.add)):
        if (number_of(epsilon) or 0) > 0 and (x := _of_one_pass_variance(variance)) is not None:
            centred = x - reductions.mean(x, axes=[-1], keepdims=True)
            return f.sqrt(reductions.mean(centred * centred, axes=[-1], keepdims=True) + epsilon)
    return None


def recognised(x: Value) -> Value:
    """`x`, or the same from fewer primitives."""
    if x.node is None or x.dtype not in FLOATS:
        return x
    for rule in (_sigmoid, _softplus, _elu, _leaky_relu, *ERFC_RULES) if x.dtype == FLOAT32 else ():
        if (bound := rule.match(x)) is not None:
            return rule.replacement(**bound)
    for idiom in (_clipped, _mean, _softmax, _log_softmax, _deviation):
        if (found := idiom(x)) is not None:
            return found
    return x


def with_axes(x: Value, axes: Sequence[int]) -> Value:
    """`unsqueeze`, which is how JAX has a reduction keep its axes."""
    node = x.node
    if node is not None and node.primitive is p.squeeze and node.attrs["axes"] == tuple(axes):
        return node.inputs[0]
    is_reduction = node is not None and node.primitive in (p.reduce, reductions.mean) and not node.attrs["keepdims"]
    if node is not None and is_reduction and node.attrs["axes"] == tuple(axes):
        kept: Value = node.primitive(*node.inputs, **{**node.attrs, "keepdims": True})
        return kept
    return p.unsqueeze(x, axes=axes)


def without_axes(x: Value, axes: Sequence[int]) -> Value:
    """`squeeze`. JAX reads and writes a row of a scan as a slice of length 1, and the passes expect the row."""
    if x.node is not None and x.node.primitive is p.unsqueeze and x.node.attrs["axes"] == tuple(axes):
        return x.node.inputs[0]
    return p.squeeze(x, axes=axes)


def transposed(x: Value, perm: Sequence[int]) -> Value:
    """`transpose`. `jax.nn.dot_product_attention` has one inside its softmax, for its axis of groups."""
    found = _reduced(x, "max")
    if found and found[1:] == ((x.rank,), False):
        return p.reduce(transposed(found[0], [*perm, x.rank]), kind="max", axes=[x.rank])
    moved = [axis for axis in perm if x.dims[axis] != 1]
    if x.rank > 4 and moved == sorted(moved):
        return p.reshape(x, [p.dim(x, axis) for axis in perm])
    return p.transpose(x, perm=perm)
