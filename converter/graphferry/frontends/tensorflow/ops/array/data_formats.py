"""Axes and sizes, from one data format to another."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.support.errors import InvalidGraphError


def _check_formats(source: str, target: str) -> None:
    if len(source) not in (4, 5) or sorted(source) != sorted(target):
        raise InvalidGraphError(f"'{source}' and '{target}' are not two orders of the same 4 or 5 dimensions.")


@translates("DataFormatDimMap")
def dim_map(axes: Value, *, src_format: str, dst_format: str) -> Value:
    _check_formats(src_format, dst_format)
    count, table = len(src_format), p.constant([dst_format.index(name) for name in src_format], axes.dtype)
    return p.gather(table, p.checked_indices(p.wrap_negative(axes, count), count, "an axis"))


@translates("DataFormatVecPermute")
def vec_permute(x: Value, *, src_format: str, dst_format: str) -> Value:
    """`x` has an entry or a pair for each dimension, or for each spatial one."""
    _check_formats(src_format, dst_format)
    count, length = len(src_format), p.dim(x, 0)
    is_pairs = p.equal(p.rank(x), 2) & p.equal(p.dim(x, -1), 2)
    fits = (p.equal(length, count) | p.equal(length, count - 2)) & (p.equal(p.rank(x), 1) | is_pairs)
    token = p.check(fits, "the input must have an entry or a pair for each dimension, or for each spatial one")
    spatial = [[name for name in each if name in "DHW"] for each in (src_format, dst_format)]
    orders = [[source.index(name) for name in target] for source, target in ((src_format, dst_format), spatial)]
    places = p.arange(length) + p.where(p.equal(length, count), 0, count)
    return p.gather(x, p.gather(p.vector([*orders[0], *orders[1]]), p.after(places, token)))
