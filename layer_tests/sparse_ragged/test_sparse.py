"""Sparse tensors."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly

ops = tf.raw_ops
dynamic = pytest.mark.grid(shapes="dynamic")


def sparse(rng, shape, density=0.4, dtype="float32", shuffled=False):
    """Its second row is empty."""
    present = rng.random(shape) < density
    present.reshape(-1)[:1], present[1:2] = density > 0, False
    indices = rng.permutation(np.argwhere(present)) if shuffled else np.argwhere(present)
    return {"indices": indices, "values": rng.tensor([len(indices)], dtype), "shape": np.int64(shape)}


def to_dense(indices, values, shape, validate=True):
    default = tf.ones((), values.dtype) if values.dtype != tf.string else "?"
    return ops.SparseToDense(
        sparse_indices=indices, output_shape=shape, sparse_values=values, default_value=default,
        validate_indices=validate,
    )  # fmt: skip


def fill_rows(indices, values, shape):
    default = tf.zeros((), values.dtype)
    filled = ops.SparseFillEmptyRows(indices=indices, values=values, dense_shape=shape, default_value=default)
    rows, *rest = ops.RaggedFillEmptyRows(
        value_rowids=indices[:, 0], values=values, nrows=shape[0], default_value=default
    )
    # For no rows, TensorFlow's kernel returns a matrix where its own shape rule has a vector.
    return filled, tf.reshape(rows, [-1]), rest


def reorder(indices, values, shape):
    return ops.SparseReorder(input_indices=indices, input_values=values, input_shape=shape)


def of_rank(check, rank):
    """The length of a dense shape is the tensor's rank, which has to be known."""
    return check.options(shapes={"shape": [rank]})


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("shape", "density"),
    [((5, 3, 2), 0.4), *(nightly(*case) for case in [((3, 2), 0), ((0, 2), 0), ((7,), 0.5)])],
    ids=str,
)
def test_ordered(check, rng, shape, density):
    def build(**x):
        return to_dense(**x), fill_rows(**x), reorder(**x)

    of_rank(check, len(shape))(build, **sparse(rng, shape, density))


@pytest.mark.nightly
def test_unordered(check, rng):
    def build(**x):
        return to_dense(**x, validate=False), fill_rows(**x), reorder(**x)

    of_rank(check, 3)(build, **sparse(rng, (9, 4, 3), shuffled=True))


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_TYPES if "complex" not in dtype])
def test_types(check, rng, dtype):
    def build(**x):
        return to_dense(**x, validate=False), fill_rows(**x), reorder(**x)

    of_rank(check, 2)(build, **sparse(rng, (4, 3), dtype=dtype, shuffled=True))


@pytest.mark.nightly
@pytest.mark.parametrize(("indices", "values"), [(2, 7), ([3, 0, 3], [1, 2, 3]), ([[0], [2]], 7)], ids=str)
def test_short_forms_and_repeats(check, indices, values):
    check(partial(to_dense, shape=[4], validate=False), indices=indices, values=values)


@dynamic
@pytest.mark.parametrize(
    ("build", "indices", "message"),
    [
        (to_dense, [[1, 0], [0, 1]], "out of order"),
        (to_dense, [[0, 1], [0, 1]], "repeated"),
        (to_dense, [[0, 0], [0, 2]], "not in"),
        (to_dense, [[0, 0]], "one value"),
        (fill_rows, [[0, 0], [2, 0]], "row is not in"),
        (fill_rows, [[-1, 0], [0, 0]], "row is not in"),
    ],
)
def test_bad_indices(check, build, indices, message):
    of_rank(check, 2).raises(message, build, indices=np.int64(indices), values=[1.0, 2.0], shape=np.int64([2, 2]))


def reshape(indices, shape, new_shape):
    return ops.SparseReshape(input_indices=indices, input_shape=shape, new_shape=new_shape)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("shape", "new_shape"),
    [
        ((4, 6), (2, -1, 3)),
        nightly((4, 6), (4, 6)),
        nightly((4, 6), (3, 8)),
        nightly((4, 3, 2), (-1,)),
        nightly((0, 3), (-1, 6)),
    ],
    ids=str,
)
def test_reshape(check, rng, shape, new_shape):
    known = check.options(shapes={"shape": [len(shape)], "new_shape": [len(new_shape)]})
    known(reshape, indices=sparse(rng, shape)["indices"], shape=np.int64(shape), new_shape=np.int64(new_shape))


@pytest.mark.grid(shapes="static")
def test_reshape_of_a_vast_tensor(check):
    feeds = {"indices": np.int64([[99_999, 99_999]]), "shape": np.int64([100_000, 100_000])}
    check(reshape, **feeds, new_shape=feeds["shape"])
    run = check if check.target == "onnx" else partial(check.refuses, "32 bits")
    run(reshape, **feeds, new_shape=np.int64([200_000, 50_000]))


@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("new_shape", [(5, -1), (-1, -1), (4, 5), (0, -1), (-2, -12)], ids=str)
def test_bad_reshape(check, new_shape):
    check.raises(
        "new shape", reshape, indices=np.int64([[1, 1]]), shape=np.int64([4, 6]), new_shape=np.int64(new_shape)
    )


def products(indices, values, shape, b):
    multiply = partial(ops.SparseTensorDenseMatMul, a_indices=indices, a_values=values, a_shape=shape)
    product = multiply(b=b)
    return product, multiply(b=product, adjoint_a=True), multiply(b=tf.transpose(b), adjoint_b=True)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("dtype", "density"),
    [("float32", 0.5), *(nightly(*case) for case in [("float32", 0), ("complex64", 0.5)])],
)
def test_product(check, rng, dtype, density):
    of_rank(check, 2)(products, **sparse(rng, (4, 5), density, dtype, shuffled=True), b=rng.tensor((5, 3), dtype))


@dynamic
@pytest.mark.parametrize(("index", "rows", "message"), [([0, 3], 3, "not in"), ([0, 0], 4, "inner dimensions")])
def test_bad_product(check, rng, index, rows, message):
    feeds = {"indices": np.int64([index]), "values": [1.0], "shape": np.int64([2, 3]), "b": rng.tensor((rows, 2))}
    of_rank(check, 2).raises(message, products, **feeds)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("density", [0.6, nightly(0)])
def test_slice_and_add(check, rng, density):
    def build(indices, values, shape, b):
        window = {"start": np.int64([2, 1]), "size": np.int64([9, 2])}
        return (
            ops.SparseSlice(indices=indices, values=values, shape=shape, **window),
            ops.SparseTensorDenseAdd(a_indices=indices, a_values=values, a_shape=shape, b=b),
        )

    check(build, **sparse(rng, (5, 4), density), b=rng.tensor((5, 4)))


@pytest.mark.nightly(target="openvino")
@dynamic
@pytest.mark.parametrize("density", [0.6, nightly(0)])
def test_concat_and_sum(check, rng, density):
    def build(indices, values, shape):
        parts = {"indices": [indices] * 2, "values": [values, -values], "shapes": [shape] * 2}
        total = partial(ops.SparseReduceSum, input_indices=indices, input_values=values, input_shape=shape)
        return (
            [ops.SparseConcat(**parts, concat_dim=axis) for axis in (0, -1)],
            [total(reduction_axes=[-1]), total(reduction_axes=[0, 2], keep_dims=True), total(reduction_axes=[0, 1, 2])],
        )

    check.options(shapes={"indices": [None, 3]})(build, **sparse(rng, (4, 3, 2), density))


@dynamic
def test_reorder_of_64_bit_indices(check):
    indices = np.int64([[1, 2**40], [0, 2**33], [1, 2**32 + 1], [0, 5]])
    wide = of_rank(check, 2).options(split64=True)
    run = wide if check.target == "onnx" else partial(wide.refuses, "32 bits")
    run(reorder, indices=indices, values=[1.0, 2.0, 3.0, 4.0], shape=np.int64([2, 2**41]))
