"""Arithmetic on sparse tensors, and sets.

Reached through TensorFlow's functions: DenseToDenseSetOperation, DenseToSparseSetOperation, SetSize, SparseAdd,
SparseDenseCwiseMul, SparseReduceMax, SparseReduceMaxSparse, SparseReduceSumSparse, SparseSoftmax,
SparseSparseMaximum, SparseSparseMinimum, SparseSplit, SparseToSparseSetOperation.
"""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

ops = tf.raw_ops
FILLED = [0.5, nightly(0)]


def dense(rng, share, dtype="float32", shape=(3, 2, 5)):
    return (rng.integers(-3, 4, shape) * (rng.random(shape) < share)).astype(dtype)


def parts(x):
    sparse = tf.sparse.from_dense(x)
    return sparse.indices, sparse.values, sparse.dense_shape


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("share", FILLED)
@pytest.mark.parametrize("dtype", ["float32", nightly("int32")])
def test_elementwise(check, rng, share, dtype):
    def results(a, b, row):
        a, b = tf.sparse.from_dense(a), tf.sparse.from_dense(b)
        extremes = tf.sparse.maximum(a, b), tf.sparse.minimum(a, b)
        added = ops.SparseDenseCwiseAdd(sp_indices=a.indices, sp_values=a.values, sp_shape=a.dense_shape, dense=row)
        quotient = ops.SparseDenseCwiseDiv(sp_indices=a.indices, sp_values=a.values, sp_shape=a.dense_shape, dense=row)
        return tf.sparse.add(a, b), tf.sparse.add(a, b, threshold=2), extremes, added, quotient, a * row[0]

    check(results, a=dense(rng, share, dtype), b=dense(rng, share, dtype), row=rng.tensor((2, 1), dtype, 1, 4))


def test_division_by_zero(check):
    def quotient(x, row):
        return (tf.sparse.from_dense(x) / row).values

    check(quotient, x=[[3.0, 0.0]], row=[2.0, 0.0])
    check.raises("by zero", quotient, x=[[3.0, 1.0]], row=[2.0, 0.0])


@pytest.mark.nightly
def test_sum_of_empty_batches(check, rng):
    check(lambda x: tf.sparse.add(tf.sparse.from_dense(x), tf.sparse.from_dense(-x)), x=rng.tensor((0, 3)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("share", FILLED)
def test_reductions(check, rng, share):
    def results(x):
        indices, values, shape = parts(x)
        x = tf.SparseTensor(indices[::-1], values[::-1], shape)
        return [
            tf.sparse.softmax(x).values,
            tf.sparse.reduce_max(x, 1),
            tf.sparse.reduce_max(x),
            tf.sparse.reduce_max(x, [0, -1], keepdims=True, output_is_sparse=True),
            tf.sparse.reduce_sum(x, 0, output_is_sparse=True),
        ]

    check(results, x=dense(rng, share))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("share", FILLED)
def test_split(check, rng, share):
    check(lambda x, axis: tf.sparse.split(tf.sparse.from_dense(x), 3, axis), x=dense(rng, share), axis=np.int64(-1))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("share", FILLED)
def test_reshape_to_an_open_rank(check, rng, share):
    def reshaped(x, shape):
        indices, _, old = parts(x)
        return ops.SparseReshape(input_indices=indices, input_shape=old, new_shape=shape)

    check(reshaped, x=dense(rng, share), shape=np.int64([5, 1, -1, 2]))
    check.raises("another number", reshaped, x=dense(rng, share), shape=np.int64([7, -1]))


def test_bad_data(check, rng):
    def added(a, b):
        return tf.sparse.add(tf.sparse.from_dense(a), tf.sparse.from_dense(b))

    def backwards(a):
        indices, values, shape = parts(a)
        return tf.sparse.add(tf.SparseTensor(indices[::-1], values, shape), tf.sparse.from_dense(a))

    x = dense(rng, 1, shape=(2, 4))
    check.raises("differ in shape", added, a=x, b=x.T)
    check.refuses("out of order", backwards, a=x)
    check.raises("does not broadcast", lambda a, b: tf.sparse.from_dense(a) * b, a=x, b=x[0, :3])
    check.raises("more parts", lambda a: tf.sparse.split(tf.sparse.from_dense(a), 3, 0), a=x)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("share", "dtype"), [(0.7, "int64"), nightly(0, "int32"), nightly(0.7, "int8"), nightly(0.7, "uint16")]
)
def test_sets(check, rng, share, dtype):
    def results(a, b):
        sparse_a, sparse_b = tf.sparse.from_dense(a), tf.sparse.from_dense(b)
        return [
            tf.sets.difference(a, b),
            tf.sets.difference(a, sparse_b, aminusb=False),
            tf.sets.intersection(sparse_a, sparse_b),
            tf.sets.union(sparse_a, sparse_b),
            tf.sets.size(sparse_a),
        ]

    check(results, a=dense(rng, share, dtype), b=dense(rng, share, dtype, (3, 2, 4)))


def test_sets_that_cannot_be(check, rng):
    check.raises("outer dimensions", tf.sets.union, a=[[1], [2]], b=[[1]])


@pytest.mark.nightly
def test_sets_of_strings(check):
    """They come out in the order of their bytes."""
    a = [["abcd", "", "abc", "é", "abcd", "Z"], ["b", "a\0b", "a", "abcdefgh", "abcdefg", "b"]]
    b = [["abc", "z", "abce"], ["a\0b", "abcdefgi", ""]]
    check(lambda a, b: [tf.sets.union(a, b), tf.sets.intersection(a, b)], a=np.array(a, object), b=np.array(b, object))
