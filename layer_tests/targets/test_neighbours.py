"""Ops that are right alone, and went wrong beside each other in a random program."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.numbers import kept_by_fp16
from common.trials import check_each


@pytest.mark.nightly
def test_batched_gathers_of_one_element_are_joined(check, rng):
    def build(x, i, j):
        return tf.concat([tf.gather(x, each, batch_dims=1) for each in (i, j, j)], 0)

    check(build, x=rng.tensor((4, 4)), i=rng.indices((4,), 4), j=rng.indices((4,), 4))


@pytest.mark.nightly
def test_a_bias_after_a_product_with_open_columns(check, rng):
    bias = rng.tensor((3,))
    check(
        lambda x, y: [tf.nn.bias_add(x @ y, bias), tf.nn.relu(x @ -y) * bias],
        x=rng.tensor((2, 4)),
        y=rng.tensor((4, 3)),
    )


@pytest.mark.nightly
def test_products_with_one_number(check, rng):
    weight = rng.tensor((1, 1))
    check(lambda x: tf.matmul(x @ weight, weight, transpose_b=True), x=rng.tensor((4, 1)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_slices_of_an_axis_with_a_greatest_size(check, rng):
    ends = [(0, -3), (2, -3), (9, None), (-3, 0), (-2, 1), (-1, -3), (1, 3)]

    def build(x):
        return [x[:4][start:stop:step] * 2 for start, stop in ends for step in (-2, 1)]

    check_each(check, build, *({"x": rng.tensor((size,))} for size in range(6)))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cross_entropy_of_infinity(check, dtype):
    def build(x, labels):
        return tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)

    check(build, x=np.array([[-1, 1], [np.inf, 1], [2, np.nan]], dtype), labels=[1, 1, 0])


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, "all"])
def test_the_shape_of_a_cast_of_an_output(check, rng, skipped):
    def build(x):
        y = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.floor(y)), (0, x))[1]
        return y, tf.shape(tf.cast(y, tf.bool))

    check.options(skip_pass=skipped)(build, x=rng.tensor((2, 3)))


@pytest.mark.nightly
def test_a_long_chain_with_many_broadcast_operands(check, rng):
    def polynomial(x, columns):
        total = x
        for number in range(2, 20):
            total = total * x + columns * float(number)
        return total

    check(polynomial, x=rng.tensor((3, 10), low=0, high=1), columns=rng.tensor((3, 1), low=0, high=1))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_a_sum_that_is_larger_than_its_convolution(check, rng):
    weights = rng.tensor((1, 1, 1, 1))
    check = check.options(shapes={"x": [1, None], "pixel": [1, 1, 1, 1]})
    check(lambda x, pixel: x + tf.nn.conv2d(pixel, weights, 1, "VALID"), x=rng.tensor((1, 2)), pixel=weights * 2)


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    ("image", "term"),
    [
        ([None, 3, 3, 4], [1, 3, 3, 4]),
        nightly([None, 3, 3, 4], [1, None, 3, 4]),
        nightly([None] * 3 + [4], [2, 3, 3, 4]),
    ],
    ids=str,
)
def test_a_sum_that_is_broadcast_against_its_convolution(check, rng, image, term):
    weights = rng.tensor((1, 1, 4, 4))

    def request(*sizes):
        return {"x": rng.tensor([*sizes, 4]), "y": rng.tensor([size or 1 for size in term])}

    requests = [request(2, 3, 3), request(1, 3, 3), *([request(1, 1, 1)] if image[1] is None else [])]
    check = check.options(shapes={"x": image, "y": term})
    check_each(check, lambda x, y: y + tf.nn.conv2d(x, weights, 1, "VALID"), *requests)


@pytest.mark.grid(shapes="dynamic")
def test_an_open_batch_times_a_stack_of_weights(check, rng):
    weights = kept_by_fp16(rng, (2, 64, 5))
    serve = tf.function(lambda x: x @ weights, [tf.TensorSpec([None, 3, 64])], autograph=False)
    check.options(bad_data=True).model(serve, *({"x": rng.tensor((batch, 3, 64))} for batch in (1, 2, 3, 1)))


@pytest.mark.nightly
def test_a_long_formula_on_a_scalar_that_gains_an_axis(check):
    check(lambda x: [tf.math.digamma(x)[None], tf.math.lgamma(x + 1)[None, None]], x=np.float32(0.375))


BETWEEN_A_TRANSPOSE_AND_A_PRODUCT = {
    "cast": lambda x: tf.cast(x, tf.float32),
    "scaled": lambda x: tf.cast(x, tf.float32) / 255,
    "two casts": lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32),
    "a step first": lambda x: tf.cast(tf.abs(x), tf.float32),
    "a sum first": lambda x: tf.cast(tf.reduce_sum(x, -1, keepdims=True), tf.float32),
    "a step that does nothing": lambda x: tf.cast(x * 1, tf.float32),
}


@pytest.mark.grid(target="onnx", precision="FP32")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float64", *map(nightly, ("int64", "float16"))])
@pytest.mark.parametrize("perm", [(1, 0, 2), nightly((1, 2, 0))], ids=str)
@pytest.mark.parametrize("between", ["cast", *map(nightly, list(BETWEEN_A_TRANSPOSE_AND_A_PRODUCT)[1:])])
def test_a_product_of_a_cast_whose_batch_axis_has_moved(check, rng, between, perm, dtype):
    def build(x, y):
        left, right = (BETWEEN_A_TRANSPOSE_AND_A_PRODUCT[between](tf.transpose(each, perm)) for each in (x, y))
        return left @ tf.fill([1 if "sum" in between else 3, 2], 0.5), tf.fill([2, 3], 0.25) @ right

    x, y = (rng.integers(-9, 9, (3, 3, 3)).astype(dtype) for _ in "xy")
    check(build, x=x, y=y)


@pytest.mark.parametrize("skipped", [None, nightly("all")])
def test_the_gelu_of_a_scalar_in_a_loop(check, rng, skipped):
    def gelu(x):
        return (x * 0.5) * (tf.tanh((x + tf.pow(x, 3.0) * 0.044715) * 0.7978845608) + 1.0)

    check.options(skip_pass=skipped)(lambda xs: tf.scan(lambda total, x: gelu(total) + x, xs), xs=rng.tensor((3,)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("step", [tf.subtract, lambda a, b: tf.concat([a, b], 1)[:, :3]], ids=["sub", "concat"])
def test_sizes_are_checked_in_a_first_value_that_a_loop_overwrites(check, rng, step):
    def build(a, b, x):
        invariants = tf.TensorShape([]), tf.TensorShape([None, 3])
        return tf.while_loop(
            lambda i, _: i < 2, lambda i, _: (i + 1, x * tf.cast(i, tf.float32)), (0, step(a, b)), invariants
        )[1]

    check = check.options(shapes=dict.fromkeys("abx", (None, 3)))
    check(build, a=rng.tensor((2, 3)), b=rng.tensor((2, 3)), x=rng.tensor((4, 3)))
    check.raises("(?i)broadcast|shape|concat", build, a=rng.tensor((3, 3)), b=rng.tensor((2, 3)), x=rng.tensor((4, 3)))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
def test_a_clip_after_a_relu(check, dtype):
    def build(x):
        bounds = [{"clip_value_min": tf.cast(low, dtype), "clip_value_max": tf.cast(3, dtype)} for low in (-1, 1)]
        clipped = [tf.raw_ops.ClipByValue(t=tf.nn.relu(x + n), **each) for n, each in enumerate(bounds, 1)]
        return clipped, tf.nn.relu6(tf.nn.relu(x))

    check(build, x=np.array([-5, 0, 2, 9], dtype))
    if dtype != "int32":
        check(lambda x: tf.nn.relu(x), x=np.array([-np.inf, np.nan], dtype))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int8"])
def test_a_power_of_an_integer_mean(check, dtype):
    check(lambda x: tf.cast(tf.reduce_mean(x, 0), tf.float32) ** 3, x=np.array([7], dtype))


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(8, 16), (2, 2, 3), (2, 4, 32, 16)], ids=str)
def test_a_softplus_of_gated_attention(check, rng, shape):
    def build(x, gate):
        attended = tf.nn.softmax(tf.matmul(x, gate, transpose_b=True) / 4) @ x
        return tf.nn.softplus(attended * tf.sigmoid(gate))

    check(build, x=rng.tensor(shape, low=-1, high=1), gate=rng.tensor(shape, low=-1, high=1))
