"""What only OpenVINO finds to be a constant: it folds some steps, and compiles no constant of an open shape."""

import numpy as np
import pytest
import tensorflow as tf


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_suppression_of_constants(check, rng):
    boxes, scores = rng.tensor((5, 4)), rng.tensor((5,))
    check(lambda x: tf.gather(x, tf.image.non_max_suppression(boxes, scores, 3)), x=rng.tensor((5,)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_nested_loops_over_constants(check, rng):
    def inner(row):
        return tf.while_loop(lambda j, _: j < 4, lambda j, y: (j + 1, tf.roll(y, -9, -1)), (0, row))[1]

    def build(x):
        first = tf.constant([1, 2, 3, 4], tf.int64)
        return x + tf.while_loop(lambda i, _: i < 2, lambda i, row: (i + 1, inner(row)), (0, first))[1]

    check(build, x=rng.tensor((4,), "int64"))


UNFOLDED = {
    "xor": lambda sizes: tf.bitwise.bitwise_xor(sizes[0], 1),
    "cumsum": lambda sizes: tf.cumsum(sizes - 1)[1],
    "unique": lambda sizes: tf.unique(sizes)[0][1],
    "bucket": lambda sizes: tf.raw_ops.Bucketize(input=tf.cast(sizes, tf.float32), boundaries=[0, 1, 2.5])[0],
    "is_nan": lambda sizes: tf.cast(tf.math.is_nan(tf.sqrt(2.5 - tf.cast(sizes, tf.float32))), tf.int32)[0],
}


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("shaped", [tf.range, lambda n: tf.constant([4, 5, 6])[:n]])
@pytest.mark.parametrize("unfolded", UNFOLDED)
def test_steps_on_a_size_that_only_the_runtime_knows(check, rng, unfolded, shaped):
    def build(x):
        def step(i, y):
            return i + 1, tf.ensure_shape(tf.raw_ops.Select(condition=np.eye(3, 2) > 0, x=y, y=x), x.shape)

        y = tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]
        return y, shaped(UNFOLDED[unfolded](tf.shape(y))) + y[0, 0]

    check.options(shapes={"x": [None, 2]})(build, x=rng.tensor((3, 2), "int32", -9, 9))


@pytest.mark.nightly
@pytest.mark.parametrize("check_output", [False, True])
def test_a_guarded_scan_over_constants(check, rng, check_output):
    def build(x, weights):
        shape = tf.raw_ops.DenseCountSparseOutput(values=x, weights=weights, binary_output=False, maxlength=2)[2]
        return tf.scan(lambda total, size: tf.raw_ops.Div(x=total, y=np.int64(2)) + size, shape)

    check.options(check_output=check_output)(build, x=rng.indices((2, 2), 4), weights=rng.tensor((2, 2), "int64"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_a_branch_on_the_true_positions_of_a_loop_over_constants(check, rng):
    first = np.float32([[1, -1, 1], [1, 1, 1], [-1, -1, 1]])

    def build(x):
        y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.ensure_shape(-y, [3, 3])), (0, first))[1]
        sparse = tf.SparseTensor(tf.where(y > 0), tf.gather_nd(y, tf.where(y > 0)), [3, 3])
        return tf.sparse.fill_empty_rows(sparse, 0.75)[0].values + x[0]

    check(build, x=rng.tensor((6,)))


@pytest.mark.nightly
@pytest.mark.parametrize("filler", [lambda i: 2, lambda i: i], ids=["constant", "counter"])
def test_sizes_from_a_loop_that_overwrites_its_input(check, filler):
    def build(x):
        y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.fill(tf.shape(y), filler(i))), (0, x))[1]
        return tf.range(tf.cumsum(y)[-1])

    check(build, x=np.int32([5, 6, 7]))
