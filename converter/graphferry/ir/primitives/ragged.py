"""The rows of a ragged tensor as TensorFlow's Python code finds them, from splits that may be unsorted."""

from __future__ import annotations

from graphferry.ir.builder import EVERY, Spec, emit, primitive
from graphferry.ir.composites.arrays import row_splits
from graphferry.ir.dtypes import INT32
from graphferry.ir.graph import Value
from graphferry.ir.primitives.checks import after, enforce
from graphferry.ir.primitives.elementwise import cast, maximum
from graphferry.ir.primitives.layout import END, slice_


@primitive(finds=EVERY)
def segment_ids(splits: Value) -> Value:
    """The row of each value. It lasts only until bags have been joined."""
    return emit(segment_ids, [splits], Spec(INT32, [None]))


def lengths_between(splits: Value) -> Value:
    """Subtracted in the narrower type, the differences are the same and need no guard on OpenVINO."""
    narrow = cast(splits, INT32)
    return slice_(narrow, [1], [END]) - slice_(narrow, [0], [-1])


def checked_splits(counts: Value) -> Value:
    """The row splits for these counts. A negative one counts as 0."""
    splits = row_splits(maximum(counts, 0))
    # The first sum that wraps is negative.
    return after(splits, enforce(splits >= 0, cause="the counts add up to 2**31 or more"))
