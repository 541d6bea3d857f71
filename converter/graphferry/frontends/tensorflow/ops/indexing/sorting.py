"""Ops that rank elements, or search sorted ones."""

from __future__ import annotations

from collections.abc import Callable

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, DType
from graphferry.ir.primitives.functions import abs_
from graphferry.ir.primitives.ordering import along_last_axis
from graphferry.oplib.arguments import scalar
from graphferry.oplib.ranking import checked_top_k

translates("TopKV2", ignores=["sorted"], takes={"k": Role.SIZE})(checked_top_k)


@translates("NthElement")
def nth_element(x: Value, n: Value, *, reverse: bool) -> Value:
    n = p.checked_indices(p.as_size(scalar(n, "n", or_vector=False)), p.dim(x, -1), "n")
    greatest, _ = checked_top_k(x, n + 1 if reverse else p.dim(x, -1) - n, index_type=INT32)
    return p.reshape(p.slice_(greatest, [-1], [p.END], axes=[-1]), p.dims(x, 0, -1))


def _matrix(x: Value, what: str) -> Value:
    token = p.check(p.equal(p.rank(x), 2), f"{what} must be a matrix")
    return x if x.shape is not None else p.reshape(x, p.reshape(p.after(p.shape_of(x), token), [2]))


@translates("InTopKV2")
def in_top_k_v2(predictions: Value, targets: Value, k: Value) -> Value:
    """False for a target that is out of range, and for a row that is not all finite."""
    predictions = _matrix(predictions, "predictions")
    token = p.check_shape(p.shape_of(targets), p.dims(predictions, 0, 1), "there is not one target for each row")
    targets = p.after(p.as_size(p.flatten(targets)), token)
    is_target = p.equal(p.unsqueeze(targets, axes=[1]), p.arange(p.dim(predictions, 1)))
    score = p.reduce(p.where(is_target, predictions, 0), kind="sum", axes=[1], keepdims=True)
    better = p.reduce(p.cast(predictions > score, INT32), kind="sum", axes=[1])
    finite = p.reduce(abs_(predictions) < float("inf"), kind="all", axes=[1])
    return finite & p.reduce(is_target, kind="any", axes=[1]) & (p.cast(better, k.dtype) < scalar(k, "k"))


@translates("InTopK")
def in_top_k(predictions: Value, targets: Value, *, k: int) -> Value:
    return in_top_k_v2(predictions, targets, p.as_size(k))


def _bisect(table: Value, values: Value, lies_after: Callable[[Value, Value], Value]) -> Value:
    """The steps of the C++ library's search, so that NaN and unsorted rows give TensorFlow's answer too."""
    table, values = _matrix(table, "sorted_inputs"), _matrix(values, "values")
    token = p.check(p.equal(p.dim(table, 0), p.dim(values, 0)), "sorted_inputs and values differ in their rows")
    length = p.cast(p.dim(table, 1), INT32)

    def halve(low: Value, high: Value) -> tuple[Value, Value]:
        middle = (low + high) // 2
        later = lies_after(values, along_last_axis(table, p.minimum(middle, length - 1))) & (low < high)
        return p.where(later, middle + 1, low), p.where(later, high, middle)

    def iteration(left: Value, low: Value, high: Value) -> list[Value]:
        return [left > 1, left // 2, *(p.reshape_like(end, values) for end in halve(low, high))]

    low, high = p.full(p.shape_of(values), token), p.full(p.shape_of(values), length)
    if length.const is None:
        return p.loop(length > 0, [length, low, high], iteration)[1]
    for _ in range(int(length.const).bit_length()):
        low, high = halve(low, high)
    return low


@translates("LowerBound")
def lower_bound(sorted_inputs: Value, values: Value, *, out_type: DType) -> Value:
    return p.cast(_bisect(sorted_inputs, values, lambda value, element: element < value), out_type)


@translates("UpperBound")
def upper_bound(sorted_inputs: Value, values: Value, *, out_type: DType) -> Value:
    return p.cast(_bisect(sorted_inputs, values, lambda value, element: ~(value < element)), out_type)
