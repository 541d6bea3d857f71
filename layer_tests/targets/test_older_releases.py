"""What older runtimes get wrong unless it is worked around. ci/old-runtimes replays these cases on them."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.numbers import kept_by_fp16
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
on_the_cpu = pytest.mark.grid(device="CPU")  # shaders lose NaN and infinities


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("longer", ["then", "else"])
def test_branches_take_turns_at_one_shape(check, rng, longer):
    def build(flag, x):
        branches = [lambda: (tf.tanh(x) * 2 + 1, x > 0), lambda: (x, x < 0)]
        return tf.cond(flag, *(branches if longer == "then" else branches[::-1]))

    turns = [(True, 3), (False, 3), (False, 5), (True, 5), (True, 0), (False, 0), (True, 1), (False, 1), (True, 1)]
    check_each(check, build, *({"flag": flag, "x": rng.tensor((rows, 2))} for flag, rows in turns))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("first", [0, 1])
def test_a_loop_variable_grows_by_an_open_count(check, rng, first):
    def build(x, counts):
        def step(i, rows):
            return i + 1, tf.concat([rows, x[: counts[i]]], 0)

        invariants = tf.TensorShape([]), tf.TensorShape([None, 2])
        return tf.while_loop(lambda i, _: i < tf.size(counts), step, (0, tf.ones([first, 2])), invariants)[1]

    check_each(check, build, *({"x": rng.tensor((4, 2)), "counts": np.int32(c)} for c in ([3, 0, 4], [0, 1, 0])))


@pytest.mark.nightly(target="onnx")
@dynamic
@on_the_cpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_in_either_operand_of_an_extreme(check, dtype):
    def build(x, y):
        two, row = tf.constant(2, dtype), tf.constant([1, 2, 3], dtype)
        operands = (x, y), (x, two), (two, y), (x, row), (row, y), (x + row, two), (two, y + row)
        return [op(*pair) for op in (tf.maximum, tf.minimum) for pair in operands]

    sizes = [(1, 1), (1, 3), (3, 1), (3, 3)]
    pairs = [(np.full(a, u, dtype), np.full(b, v, dtype)) for a, b in sizes for u, v in ((np.nan, 1), (1, np.nan))]
    check_each(check, build, *({"x": x, "y": y} for x, y in pairs))


@dynamic
@on_the_cpu
def test_nan_and_infinity_in_roots_and_erf(check):
    x = np.tile(np.float32([np.inf, np.nan, 4, 0, -0.0, -np.inf]), 8)
    check(lambda x: (tf.sqrt(x), tf.math.rsqrt(x), tf.math.erf(x)), x=x)


@pytest.mark.nightly
@dynamic
@on_the_cpu
def test_a_bound_after_a_layer_keeps_nan(check, rng):
    filters, weights = rng.tensor((1, 1, 16, 16)), rng.tensor((16, 16))

    def build(x):
        return tf.maximum(tf.nn.conv2d(x, filters, 1, "VALID"), 0.5), tf.minimum(x[0, 0] @ weights + 1, 0.5)

    x = rng.tensor((1, 2, 3, 16))
    x[0, 0, 1, 2] = np.nan
    check(build, x=x)


@pytest.mark.nightly(target="openvino")
@dynamic
def test_an_empty_history_weighs_nothing(check, rng):
    def build(weights, rows):
        return tf.einsum("bl,bld->bd", weights, rows), tf.matmul(weights, rows[0])

    trials = ({"weights": rng.tensor((3, length)), "rows": rng.tensor((3, length, 4))} for length in (2, 0, 1, 0))
    check_each(check, build, *trials)


@pytest.mark.nightly(target="openvino")
@dynamic
def test_zeros_around_a_negative_image_count_in_a_max_pool(check, rng):
    filters = kept_by_fp16(rng, (1, 1, 3, 4))

    def build(x):
        padded = tf.pad(tf.nn.conv2d(x, filters, 1, "SAME") - 500, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return tf.nn.max_pool2d(padded, 3, 2, "VALID")

    check.options(shapes={"x": [None, 6, 5, 3]})(build, x=rng.tensor((2, 6, 5, 3)))


@pytest.mark.nightly(target="openvino")
@dynamic
@pytest.mark.parametrize("dtype", ["int32", "uint8"])
def test_the_extremes_of_empty_rows_of_integers(check, dtype):
    check(lambda x: [tf.reduce_max(x, 1), tf.reduce_min(x, 1, keepdims=True)], x=np.zeros((3, 0), dtype))


@pytest.mark.nightly(target="openvino")
@dynamic
def test_a_product_of_no_terms_broadcasts_its_batch(check, rng):
    check(tf.matmul, a=rng.tensor((2, 1, 1, 0)), b=rng.tensor((1, 5, 0, 3)))


@pytest.mark.grid(target="onnx")
@pytest.mark.parametrize(
    ("padded_as", "pooled_as"),
    [
        ("int8", "int8"),
        ("int8", "float32"),
        *(nightly(each, "float32") for each in ["int16", "int32", "int64", "float16", "float64"]),
        *(nightly(each, each) for each in ["int16", "int32", "int64", "float16", "bfloat16", "float64"]),
    ],
)
def test_zeros_around_negative_numbers_of_each_type_count_in_a_max_pool(check, rng, padded_as, pooled_as):
    def pooled(x):
        padded = tf.cast(tf.pad(x, [[0, 0], [0, 0], [1, 1], [1, 1]]), pooled_as)
        return tf.raw_ops.MaxPool(
            input=tf.transpose(padded, [0, 2, 3, 1]), ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="VALID"
        )

    check(pooled, x=rng.integers(-9, -1, (2, 3, 5, 5)).astype(padded_as))
