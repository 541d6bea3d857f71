"""The facts that spare a guard on OpenVINO, and the ones that must not be derived."""

import pytest

from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.dtypes import FLOAT32, INT32, INT64
from graphferry.ir.dtypes import MOST_ELEMENTS_IN_32_BITS as MOST
from graphferry.oplib.row_partitions import checked_splits, occurrences, row_lengths

FITS = {
    "a size and a little": lambda x, ids: p.dim(x, 0) + 1,
    "two sizes of one tensor": lambda x, ids: p.dim(x, 0) * p.dim(x, 1) * 8,
    "sizes of an unknown rank": lambda x, ids: p.product(p.dims(parameter(FLOAT32, None), 1)),
    "a checked index": lambda x, ids: p.checked_indices(ids, p.dim(x, 0)) + 1,
    "lengths of checked rows": lambda x, ids: row_lengths(checked_splits(ids, p.dim(x, 0))),
    "rows of checked splits": lambda x, ids: p.row_ids(checked_splits(ids, p.dim(x, 0))),
    "a histogram's sums": lambda x, ids: p.row_splits(p.as_size(occurrences(p.checked_indices(ids, 5), 5))),
}
MAY_NOT_FIT = {
    "a large multiple of a size": lambda x, ids: p.dim(x, 0) * 9,
    "a size squared": lambda x, ids: p.dim(x, 0) * p.dim(x, 0),
    "sizes of two tensors": lambda x, ids: p.dim(x, 0) * p.dim(ids, 0),
    "a sum of checked indices": lambda x, ids: p.cumsum(p.checked_indices(ids, p.dim(x, 0))),
    "what is only not negative": lambda x, ids: p.after(ids, p.check(ids >= 0, "negative")),
    "what follows another's check": lambda x, ids: p.after(ids + 1, p.check(p.in_range(ids, 5), "outside")),
}


@pytest.mark.parametrize("index_checks", [True, False])
@pytest.mark.parametrize("kind", FITS | MAY_NOT_FIT)
def test_what_fits_in_32_bits(scope, kind, index_checks):
    scope.most_elements, scope.index_checks = MOST, index_checks
    value = (FITS | MAY_NOT_FIT)[kind](parameter(FLOAT32, [None, None, 8]), parameter(INT64, [None]))
    assert value.within(-(2**31), 2**31 - 1) == (kind in FITS)


def test_an_int32_multiple_of_a_size_may_be_negative(scope):
    wrapped = p.cast(p.dim(parameter(FLOAT32, [None]), 0), INT32) * 10**9
    assert (wrapped < -1).const is None
    assert p.cast(wrapped, INT64).bounds[0] < 0
