"""Bucketize and the bincounts."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

ops = tf.raw_ops
dynamic = pytest.mark.grid(shapes="dynamic")


def buckets(x):
    lists = [[], [0.5], [-1, 0.1, 0.1, 2], np.linspace(-3, 3, 100).tolist(), [-np.inf, 16777220, np.inf]]
    return [ops.Bucketize(input=x, boundaries=boundaries) for boundaries in lists]


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    "x",
    [
        np.float32([[np.nan, np.inf, -np.inf, 0.1], [-1, 2, 0.5, 0.0999]]),
        nightly(np.linspace(-3, 3, 100, dtype="float32")),
        nightly(np.int32([0, 2, -1, 16777217, 16777219])),
        nightly(np.int64(2)),
        nightly(np.float64([0.25, 2, -7])),
        nightly(np.zeros((0, 2), "float32")),
    ],
)
def test_bucketize(check, x):
    check(buckets, x=x)


def counts(values, weights, size):
    flat, flat_weights = tf.reshape(values, [-1]), tf.reshape(weights, [-1])
    results = [ops.Bincount(arr=values, size=size, weights=weights)]
    for binary in (False, True):
        count = partial(ops.DenseBincount, size=size, binary_output=binary)
        results += [count(input=values, weights=weights), count(input=flat, weights=flat_weights)]
    return results


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("shape", "weighted", "dtype"),
    [
        ((3, 4), True, "float32"),
        ((3, 4), False, "int64"),
        nightly((0, 4), False, "float32"),
        nightly((2, 3), True, "int32"),
    ],
    ids=str,
)
def test_bincount(check, rng, shape, weighted, dtype):
    check(counts, values=rng.indices(shape, 7), weights=rng.tensor(shape if weighted else (0,), dtype, -9, 9), size=5)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("weights", [[0.5, 2, 3, 4, 5], nightly([])], ids=len)
def test_sparse_and_ragged_bincount(check, weights):
    def build(indices, splits, **inputs):
        inputs["size"] = np.int64(4)
        return [
            ops.SparseBincount(indices=indices, dense_shape=np.int64([3, 5]), **inputs),
            ops.SparseBincount(indices=indices[:, 1:], dense_shape=np.int64([5]), binary_output=True, **inputs),
            ops.RaggedBincount(splits=splits, **inputs),
            ops.RaggedBincount(splits=splits, binary_output=True, **inputs),
        ]

    feeds = {"indices": np.int64([[0, 0], [0, 1], [0, 2], [2, 3], [2, 4]]), "splits": np.int64([0, 3, 3, 5])}
    check(build, values=np.int64([1, 1, 4, 0, 3]), weights=np.float32(weights), **feeds)


@dynamic
@pytest.mark.parametrize(
    ("values", "weights", "size", "message"),
    [
        ([[1, -1]], [], 3, "negative"),
        ([[1, 1]], [[1]], 3, "one weight"),
        ([[1, 1]], [], -1, "size is negative"),
    ],
)
def test_bad_bincount(check, values, weights, size, message):
    check.raises(message, counts, values=values, weights=np.float32(weights), size=size)


def sparse_counts(values, weights, **options):
    """The same rows as a dense, a sparse and a ragged tensor, and all in one row."""
    options = {"binary_output": False} | options
    flat = {"values": tf.reshape(values, [-1]), "weights": tf.reshape(weights, [-1]), **options}
    indices, shape = tf.where(tf.ones_like(values))[::-1], tf.shape(values, tf.int64)
    return [
        *ops.DenseCountSparseOutput(values=values, weights=weights, **options),
        *ops.DenseCountSparseOutput(**flat),
        *ops.SparseCountSparseOutput(indices=indices, dense_shape=shape, **flat),
        *ops.SparseCountSparseOutput(indices=indices[:, 1:], dense_shape=shape[1:], **flat),
        *ops.RaggedCountSparseOutput(splits=tf.range(shape[0] + 1) * shape[1], **flat),
    ]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("shape", "weighted", "dtype", "options"),
    [
        ((3, 9), True, "float32", {"maxlength": 5}),
        nightly((3, 9), False, "int64", {}),
        nightly((40, 30), True, "int32", {"minlength": 20}),
        nightly((3, 9), True, "float32", {"binary_output": True, "minlength": 9, "maxlength": 4}),
        nightly((3, 9), False, "float32", {"maxlength": 0}),
        nightly((2, 0), False, "float32", {}),
    ],
    ids=str,
)
def test_count_sparse_output(check, rng, shape, weighted, dtype, options):
    if weighted:
        check(partial(sparse_counts, **options), values=rng.indices(shape, 7), weights=rng.tensor(shape, dtype, -9, 9))
    else:
        check(lambda values: sparse_counts(values, tf.constant([], dtype), **options), values=rng.indices(shape, 7))


@dynamic
@pytest.mark.parametrize(
    ("values", "weights", "message"),
    [
        ([[1, -1]], [[1, 1]], "negative"),
        ([[1, 1]], [[1], [1]], "shape of the values"),
        (np.zeros((0, 2)), np.zeros((0, 2)), "no rows"),
    ],
)
def test_bad_count_sparse_output(check, values, weights, message):
    count = partial(ops.DenseCountSparseOutput, binary_output=False)
    check.raises(message, count, values=np.int32(values), weights=np.float32(weights))
