"""Bounds, shapes and known elements delete checks, so each has to hold for whatever a request brings.

A program is built twice: on parameters, which derives the facts, and on constants, which NumPy's rules fold.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphferry.ir import Symbol, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.ir.dtypes import INT8, INT32, INT64, UINT8, UINT32
from graphferry.ir.graph import Scope
from graphferry.ir.primitives import functions, ordering, rearranging, reductions
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.support.errors import InvalidGraphError

NUMBERS = [0, 1, -1, 2, 3, -3, 7, 100, -128, 127, 65537, 2**30, 2**31 - 1, -(2**31), 10**9 + 7, 2**40, 2**63 - 1]


def like(x, number):
    return p.constant(np.array(number).astype(x.dtype))


def small(x, limit=4):
    return p.as_size(x) % limit


def first(x):
    return p.gather(p.concat(p.flatten(x), p.constant([1], x.dtype), axis=0), 0)


def held(x, *conditions):
    return p.after(x, sum((p.check(each, "it fails") for each in conditions), p.passed()))


def sorted_within(x, y, n):
    x = p.flatten(x)
    return held(x, is_sorted(x), p.slice_(x, [0], [1]) >= 0, p.slice_(x, [-1], [p.END]) <= like(x, n))


def histogram(x, y, n):
    ids = p.flatten(small(x))
    return p.cumsum(p.scatter(p.zeros([4], y.dtype), ids, p.full(p.shape_of(ids), like(y, n)), reduce="sum"))


def ranges(x, y, n):
    starts = p.flatten(x)
    return p.ranges(starts, p.row_splits(small(starts)))


# Each takes two earlier values and a number.
STEPS = [
    *(lambda x, y, n, op=op: op(x, p.cast(y, x.dtype)) for op in (p.add, p.sub, p.mul, p.maximum, p.minimum)),
    *(lambda x, y, n, op=op: op(x, like(x, n)) for op in (p.add, p.sub, p.mul, p.maximum, p.minimum, p.bitwise_and)),
    *(lambda x, y, n, op=op: op(x, p.maximum(p.cast(y, x.dtype), 1)) for op in (p.floor_div, p.floor_mod)),
    *(lambda x, y, n, op=op: op(x, p.maximum(like(x, n), 1)) for op in (p.floor_div, p.floor_mod)),
    *(lambda x, y, n, op=op: p.cast(op(x, like(x, n)), x.dtype) for op in (p.less, p.less_equal, p.equal)),
    *(lambda x, y, n, op=op: p.cast(op(x, p.cast(y, x.dtype)), x.dtype) for op in (p.less, p.equal)),
    *(lambda x, y, n, t=t: p.cast(x, t) for t in (INT8, UINT8, INT32, UINT32, INT64, INT32, INT64)),
    *(lambda x, y, n, k=k: p.reduce(x, kind=k) for k in ("sum", "prod", "max", "min")),
    *(lambda x, y, n, k=k: p.reduce(x, kind=k, axes=[-1], keepdims=n > 2) for k in ("sum", "prod", "max")),
    lambda x, y, n: -x,
    lambda x, y, n: functions.abs_(x),
    lambda x, y, n: shift_right(x, like(x, n % 7)),
    lambda x, y, n: p.where(y > 0, x, like(x, n)),
    lambda x, y, n: p.cumsum(x, axis=-1),
    lambda x, y, n: p.largest(x, 0),
    lambda x, y, n: p.shape_of(x),
    lambda x, y, n: p.cast(p.shape_of(x), INT32),
    lambda x, y, n: p.dim(x, -1),
    lambda x, y, n: p.cast(p.dim(x, 0), INT32) * p.cast(p.dim(y, -1), INT32),
    lambda x, y, n: p.size(x),
    lambda x, y, n: p.product(p.dims(x, small(first(y), 2))),
    lambda x, y, n: p.flatten(x),
    lambda x, y, n: p.as_matrix(x, 1),
    lambda x, y, n: p.unsqueeze(x, axes=[0]),
    lambda x, y, n: p.transpose(x, perm=range(x.rank)[::-1]),
    lambda x, y, n: p.concat(p.flatten(x), p.flatten(p.cast(y, x.dtype)), axis=0),
    lambda x, y, n: p.slice_(x, [n % 5 - 2], [n % 7 - 3], axes=[-1], steps=[(1, 2, -1)[n % 3]]),
    lambda x, y, n: p.slice_(x, [0], [first(y)]),
    lambda x, y, n: p.broadcast_to(x, [small(first(y)), p.shape_of(x)]),
    lambda x, y, n: p.arange(p.minimum(p.as_size(first(x)), 5)),
    lambda x, y, n: p.arange(p.dim(x, 0)),
    lambda x, y, n: p.nonzero(p.flatten(x) > 0),
    lambda x, y, n: p.gather(x, p.checked_indices(y, p.dim(x, 0))),
    lambda x, y, n: rearranging.tile(p.flatten(x), [small(first(y))]),
    lambda x, y, n: rearranging.pad(p.flatten(x), [small(first(y)), n % 2], like(x, n)),
    lambda x, y, n: rearranging.argwhere(p.unsqueeze(x, axes=[0]) > 0),
    lambda x, y, n: ordering.unique(p.flatten(x))[n % 3],
    lambda x, y, n: ordering.top_k(p.flatten(x), p.minimum(p.size(x), 2))[n % 2],
    lambda x, y, n: reductions.arg_extreme(p.prepend_zero_row(p.flatten(x)), axis=0, kind="max"),
    lambda x, y, n: p.checked_indices(x, p.size(y)),
    lambda x, y, n: held(x, x < like(x, n)),
    lambda x, y, n: held(x, (x >= like(x, n)) & (y > 0)),
    lambda x, y, n: held(x, (x >= like(x, n)) | (y > 0)),
    lambda x, y, n: held(x, p.equal(x, p.cast(y, x.dtype))),
    lambda x, y, n: held(x, p.slice_(x, [0], [1]) >= 0),
    sorted_within,
    histogram,
    ranges,
]

inputs = st.tuples(
    st.sampled_from([INT32, INT64]),
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=2),
    st.lists(st.sampled_from(NUMBERS) | st.integers(0, 2), min_size=9, max_size=9),
)
steps = st.tuples(st.sampled_from(STEPS), st.integers(1, 2), st.integers(1, 8), st.sampled_from(NUMBERS))


def require(sizes, size, actual):
    """One symbol is one size, wherever it stands."""
    if isinstance(size, Symbol):
        assert sizes.setdefault(size, actual) == actual
        if size.factors and all(factor in sizes for factor in size.factors[1:]):
            assert np.prod([sizes.get(factor, factor) for factor in size.factors], dtype=object) == actual
        assert size.largest is None or actual <= size.largest
    elif size is not None:
        assert size == actual


def hold(value, array, sizes):
    assert value.dtype == array.dtype
    for size, actual in zip(value.dims, array.shape, strict=True):
        require(sizes, size, actual)
    if value.const is not None:
        np.testing.assert_array_equal(value.const, array)
    for size, actual in zip(() if value.elements is None else value.elements.flat, array.flat, strict=False):
        require(sizes, size, int(actual))
    if array.size and value.dtype in dtypes.INTEGERS:
        assert value.bounds[0] <= array.min() <= array.max() <= value.bounds[1]
        assert array.max() < sizes.get(value.below, np.inf)


@pytest.mark.parametrize("most_elements", [2**48, 2**30 - 1])
@settings(max_examples=20 * settings().max_examples)
@given(st.lists(inputs, min_size=2, max_size=2), st.lists(steps, min_size=3, max_size=8))
def test_derived_facts_hold(most_elements, given_inputs, program):
    with building(Scope(most_elements=most_elements)):
        derived, actual, sizes = [], [], {}
        for dtype, dims, numbers in given_inputs:
            derived.append(parameter(dtype, [size if is_known else None for size, is_known in dims]))
            actual.append(p.constant(np.resize(np.array(numbers).astype(dtype), [size for size, _ in dims])))
        for step, x, y, number in program:
            picks = [-x, -1 - y % len(actual)]
            try:
                result = step(*(actual[i] for i in picks), number)
            except InvalidGraphError:
                continue  # a check fails, or the shapes do not fit
            if result.const is not None and result.const.size < 1000:
                derived.append(step(*(derived[i] for i in picks), number))
                actual.append(result)
        for value, result in zip(derived, actual, strict=True):
            hold(value, result.const, sizes)
