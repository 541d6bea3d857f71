"""Sorts and top-k. A comparator has to compare keys, as JAX's do: the runtimes sort by value only."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.frontends.stablehlo.ops.arithmetic import invert
from graphferry.frontends.stablehlo.reading.module import Block, Op, Tensor
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.formulas import formula, formulas_of
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOATS, INT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.ordering import along_last_axis, has_nan, top_k
from graphferry.oplib.precision import widened
from graphferry.support.errors import ConversionError

# JAX's sort makes both zeros equal, and every NaN greater than infinity.
_CANONICAL = "select(NE({0},{0}),nan,select(EQ({0},0{1}),0{1},{0}))"


@dataclass
class _Key:
    operand: int
    part: str  # "real" or "imag" of complex numbers
    descending: bool
    is_canonical: bool
    is_total: bool


def _key_of(test: Tensor, region: Block, directions: Sequence[str]) -> _Key | None:
    """For a comparison, in one of these directions, of the same key of both elements."""
    op = test.op
    if op is None or op.attributes.get("comparison_direction") not in directions:
        return None
    pairs = zip(region.parameters[::2], region.parameters[1::2], strict=True)
    for position, pair in enumerate(pairs):
        first, second = (formula(side, {own: "x"}) for side, own in zip(op.operands, pair, strict=True))
        for part, key in (("", "x"), ("real", "real(x)"), ("imag", "imag(x)")):
            if first == second and first in (key, _CANONICAL.format(key, ".0"), _CANONICAL.format(key, "")):
                is_descending = op.attributes["comparison_direction"] == "GT"
                return _Key(
                    position, part, is_descending, first != key, op.attributes.get("compare_type") == "TOTALORDER"
                )
    return None


def _operands_of(x: Tensor, kind: str) -> list[Tensor]:
    return x.op.operands if x.op is not None and x.op.kind == kind else []


def _keys(test: Tensor, region: Block) -> list[_Key]:
    """Most significant first, for `a < b`, or `a < b or (a == b and ...)`."""
    if key := _key_of(test, region, ("LT", "GT")):
        return [key]
    less, tied = _operands_of(test, "stablehlo.or") or (test, test)
    equal, rest = _operands_of(tied, "stablehlo.and") or (test, test)
    key = _key_of(less, region, ("LT",))
    if key is None or key != _key_of(equal, region, ("EQ",)):
        cause = "a sort is supported only where its function compares the elements themselves."
        raise ConversionError(cause, advice="compute the keys first, and sort by those with jax.lax.sort")
    return [key, *_keys(rest, region)]


def _rankable(x: Value, *, descending: bool) -> Value:
    """Signed integers or floats, of which the greatest is to come first."""
    if x.dtype == BOOL or x.dtype in (dtypes.UINT8, dtypes.UINT16):
        x = p.cast(x, INT32)
    elif x.dtype.kind == "u":
        signed = np.dtype(f"i{x.dtype.itemsize}")
        x = p.cast(x, signed) ^ dtypes.limits(signed)[0]
    if descending:
        return widened(x)
    return -widened(x) if x.dtype in FLOATS else invert(x)


def _without_ties_of_zeros(x: Value, *, is_total: bool) -> Value:
    """For floats as they are. In their total order minus zero is less than zero, and a NaN's sign gives its place."""
    p.enforce(~has_nan(x), cause="a NaN is among the values to rank, and its place depends on bits that cannot be read")
    x = widened(x)
    return p.where(p.equal(1 / x, -np.inf), -float(np.finfo(x.dtype).tiny), x) if is_total else x


def _order(x: Value, key: _Key) -> Value:
    """The stable order along the last axis."""
    if key.part:
        x = p.real(x) if key.part == "real" else p.imag(x)

    def by(values: Value) -> Value:
        return top_k(_rankable(values, descending=key.descending), p.dim(x, -1))[1]

    if x.dtype not in FLOATS:
        return by(x)
    if not key.is_canonical:
        return by(_without_ties_of_zeros(x, is_total=key.is_total))
    is_nan = f.is_nan(x)
    order = by(p.where(is_nan, np.inf, x))
    # A NaN has tied with infinity so far.
    (order,) = p.cond(has_nan(x), lambda: [along_last_axis(order, by(along_last_axis(is_nan, order)))], lambda: [order])
    return p.reshape_like(order, x)


def _swapped_with_last(x: Value, axis: int) -> Value:
    perm = list(range(x.rank))
    perm[axis], perm[-1] = perm[-1], perm[axis]
    return p.transpose(x, perm=perm)


@translates("stablehlo.sort", ignores=["is_stable"])
def sort(*operands: Value, op: Op, dimension: int = -1) -> list[Value]:
    """Always stable, and key by key from the least significant."""
    (region,), rows = op.regions, [_swapped_with_last(x, dimension) for x in operands]
    for key in reversed(_keys(region.results[0], region)):
        order = _order(rows[key.operand], key)
        rows = [along_last_axis(x, order) for x in rows]
    return [_swapped_with_last(x, dimension) for x in rows]


def _best(x: Value, k: Value | int, *, descending: bool, is_total: bool) -> Value:
    """The positions of the first `k` in order."""
    key = _without_ties_of_zeros(x, is_total=is_total) if x.dtype in FLOATS else x
    return top_k(_rankable(key, descending=descending), k)[1]


@translates("chlo.top_k", "@mhlo.topk", "@stablehlo.dynamic_top_k", ignores=["is_stable"])
def greatest(x: Value, open_k: Value | None = None, *, k: int = 0, largest: bool = True) -> list[Value]:
    positions = _best(x, k if open_k is None else open_k, descending=largest, is_total=True)
    return [along_last_axis(x, positions), p.cast(positions, INT32)]


@translates(
    "@ApproxTopK",
    "@stablehlo.dynamic_approx_top_k",
    ignores=["aggregate_to_topk", "is_fallback", "recall_target", "reduction_input_size_override"],
)
def approximate_top_k(x: Value, labels: Value, *rest: Value, reduction_dim: int, op: Op, top_k: int = 0) -> list[Value]:
    """On a CPU it is exact. The other operands are two initial values, and `k` if that is open."""
    comparison = formulas_of(op.regions[0])
    if comparison not in (["GT(a,b)"], ["LT(a,b)"]) or not op.attributes.get("aggregate_to_topk", True):
        raise ConversionError("this form of ApproxTopK is not supported.", advice="use jax.lax.top_k")
    rows = [_swapped_with_last(each, reduction_dim) for each in (x, labels)]
    positions = _best(rows[0], rest[2] if rest[2:] else top_k, descending=comparison == ["GT(a,b)"], is_total=False)
    return [_swapped_with_last(along_last_axis(each, positions), reduction_dim) for each in rows]
