"""Ops that rank, search or tell elements apart."""

import numpy as np
import pytest
import tensorflow as tf
from common import FLOAT_TYPES, INTEGER_TYPES
from common.gates import nightly


def ranked(x, k):
    return [tf.raw_ops.TopKV2(input=x, k=k), tf.math.top_k(x), tf.math.top_k(x, 3, index_type=tf.int64)]


def with_ties(rng, shape, dtype, count):
    return rng.choice(rng.tensor((count,), dtype), shape)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", [t if t == "float32" else nightly(t) for t in [*INTEGER_TYPES, *FLOAT_TYPES]])
def test_top_k_with_ties(check, rng, dtype):
    check(ranked, x=with_ties(rng, (2, 3, 100), dtype, 20), k=70)


@pytest.mark.nightly
@pytest.mark.parametrize(("shape", "k"), [((9,), 9), ((2, 5), 0), ((2, 99), 0), ((0, 99), 4), ((3, 500), 10)], ids=str)
def test_top_k_sizes(check, rng, shape, k):
    check(ranked, x=rng.tensor(shape), k=k)


@pytest.mark.nightly
@pytest.mark.parametrize("copies", [1, 20])
def test_top_k_of_infinities_and_zeros(check, copies):
    check(ranked, x=np.tile(np.float32([0, -np.inf, -0.0, np.inf, -np.inf, 0]), copies), k=6 * copies - 1)


@pytest.mark.nightly
def test_top_k_of_neighbouring_large_integers(check, rng):
    check(ranked, x=rng.tensor((2, 80), "int32", 2**31 - 50, 2**31), k=9)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_top_k_of_unknown_rank(check, rng):
    check.options(shapes={"x": None})(ranked, x=rng.tensor((2, 3, 5)), k=2)


@pytest.mark.nightly
@pytest.mark.parametrize(
    "case", [("float32", (4, 70)), nightly(("int32", (3, 4))), nightly(("int32", (100_000,)))], ids=str
)
def test_sort_and_argsort(check, rng, case):
    def build(x):
        return [tf.sort(x), tf.argsort(x, stable=True), tf.argsort(x, axis=0, direction="DESCENDING", stable=True)]

    dtype, shape = case
    check(build, x=rng.tensor(shape, "int32", -shape[-1], shape[-1]).astype(dtype))


@pytest.mark.grid(shapes="dynamic")
def test_top_k_of_nan_is_loud(check):
    check.refuses("NaN", ranked, x=np.float32([1, np.nan, 3, 2]), k=2)


@pytest.mark.parametrize("k", [-1, 5])
def test_bad_k(check, rng, k):
    check.raises("k is negative or exceeds", ranked, x=rng.tensor((2, 4)), k=k)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["int32", nightly("int64")])
def test_in_top_k(check, dtype):
    def build(scores, targets, k):
        return [
            tf.raw_ops.InTopKV2(predictions=scores, targets=targets, k=k),
            tf.raw_ops.InTopK(predictions=scores, targets=targets, k=1),
        ]

    scores = np.float32([[1, np.nan, 2], [1, 2, np.inf], [2, 2, 2], [3, 1, -np.inf], *[[3, 2, 1]] * 5])
    check(build, scores=scores, targets=np.array([2, 1, 2, 0, -1, 3, 0, 1, 2], dtype), k=np.array(2, dtype))


SEARCHES = [("float32", 2, 9), ("int32", 1, 16), ("int64", 2, 1), ("float32", 2, 0), ("float32", 0, 3), ("uint8", 3, 7)]


@pytest.mark.nightly(target="onnx", shapes="dynamic")
@pytest.mark.nightly(target="openvino", shapes="static")
@pytest.mark.parametrize("case", [SEARCHES[0], *map(nightly, SEARCHES[1:])], ids=str)
def test_searchsorted(check, rng, case):
    def build(table, values):
        return [
            tf.raw_ops.LowerBound(sorted_inputs=table, values=values),
            tf.raw_ops.UpperBound(sorted_inputs=table, values=values, out_type=tf.int64),
        ]

    dtype, rows, length = case
    numbers = with_ties(rng, (rows, length + 12), dtype, 8)
    if dtype == "float32":
        numbers[:, -3:] = np.nan, np.inf, -np.inf
    check(build, table=np.sort(numbers[:, :length]), values=numbers[:, length:])


def as_sets(x, y):
    return [
        tf.raw_ops.Unique(x=x),
        tf.raw_ops.UniqueWithCounts(x=y, out_idx=tf.int64),
        tf.raw_ops.UniqueV2(x=x, axis=np.int32([])),
    ]


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "dtype",
    [
        t if t in ("int64", "string") else nightly(t)
        for t in ["bool", "int8", "uint16", "int32", "int64", *FLOAT_TYPES, "string"]
    ],
)
def test_unique(check, rng, dtype):
    check(as_sets, x=with_ties(rng, (30,), dtype, 9), y=with_ties(rng, (7,), dtype, 3))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int32", "float32", "string"])
def test_unique_of_few(check, rng, dtype):
    def build(x, y):
        return as_sets(x, y), tf.gather(*tf.unique(x))

    check(build, x=rng.tensor((0,), dtype), y=rng.tensor((1,), dtype))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_unique_of_64_bit_ids(check, rng):
    ids = rng.choice(np.int64([5, 2**32 + 5, 2**40, -1, 2**32 - 1, 268756944155]), 40)
    check.options(split64=True)(as_sets, x=ids, y=ids[:9])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_each_nan_is_distinct_and_zeros_are_equal(check):
    def build(x, y):
        return [
            *as_sets(x, y),
            tf.raw_ops.ListDiff(x=x, y=y),
            tf.raw_ops.UniqueWithCountsV2(x=tf.reshape(x, [-1, 2]), axis=[0]),
        ]

    check(build, x=np.float32([np.nan, 3, -0.0, 1, np.nan, 3, 0, 1, np.inf, 3]), y=np.float32([np.nan, 0, np.nan]))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "string"])
@pytest.mark.parametrize("axis", [0, -2, 2])
def test_unique_slices(check, rng, axis, dtype):
    x = with_ties(rng, (3, 3, 3), dtype, 3).take([2, 0, 2, 1, 0], axis)
    check(lambda x: tf.raw_ops.UniqueWithCountsV2(x=x, axis=[axis]), x=x)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int32", "int64", "string"])
@pytest.mark.parametrize(("length", "others"), [(12, 4), (5, 0), (0, 3)])
def test_list_diff(check, rng, length, others, dtype):
    both = with_ties(rng, (length + others,), dtype, 7)
    check(lambda x, y: tf.raw_ops.ListDiff(x=x, y=y, out_idx=tf.int64), x=both[:length], y=both[length:])
