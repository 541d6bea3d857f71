"""Arithmetic that a runtime would rearrange, where the order of the roundings shows in the result."""

import math

import numpy as np
import pytest
import tensorflow as tf

# Each quotient is a whole number, and just below it when multiplied by a reciprocal.
DIVISORS = np.float32([41, 41, 55, 47, 61, 82, 83, 94])
DIVIDENDS = DIVISORS * np.float32([2, 3, 1, 1, 1, 1, 1, 1])


@pytest.mark.nightly(target="onnx")
def test_constants_that_are_close_to_an_activation(check):
    def gelu(x, slope=0.7978846, cubic=0.044715, one=1.0, half=0.5):
        return half * x * (one + tf.tanh(slope * (x + cubic * x**3)))

    def build(x):
        channel = tf.nn.conv2d(x[None, None, :, None], np.ones((1, 1, 1, 1), "float32"), 1, "VALID")
        return [
            gelu(x, slope=0.8),
            gelu(x + 0.1, cubic=0.0447),
            gelu(x + 0.2, one=1.0005),
            gelu(x + 0.3, half=0.5005),
            0.5 * x * (1 + tf.math.erf(x / 1.41)),
            0.5 * x * (1 + tf.math.erf(x * 0.7075)),
            *(tf.nn.relu6(channel + 3) * sixth * channel for sixth in (0.1666, 0.16675, 1 / 6)),
            tf.nn.relu6(channel + 3.0005) / 6.003,
        ]

    check(build, x=np.linspace(-4, 4, 17, dtype="float32"))


@pytest.mark.nightly(target="onnx")
def test_both_gelus_share_their_half(check, rng):
    def build(x):
        return [
            tf.sin(y) for y in (tf.nn.gelu(x, True), tf.nn.gelu(x, False), x * 0.5, 0.5 * x, x**3, x / math.sqrt(2))
        ]

    check(build, x=rng.tensor((2, 4)))


@pytest.mark.nightly(target="onnx")
def test_large_constants_are_not_merged(check):
    magic, start = 12582912.0, 1.7e9

    def build(x, time):
        return [
            (x + magic) - magic,
            (magic + -x) + -magic,
            tf.reshape(x - magic, [-1, 1]) + magic,
            ((x + 4096) * 2 + 1) - 8193,
            (x[None] @ np.eye(3, dtype="float32") + magic) - magic,
            (time - start) * 0.37,
            (time - start) / 3 + 1,
            (x * 1e38 * 4) * 1e-37,
            (x * 0) * 1e30 * 1e30,
        ]

    check(build, x=np.float32([1.3, 2.7, -0.4]), time=np.float32([start, start + 128, start - 256]))


STEPS = {
    "uint32": lambda q: tf.cast(q, tf.uint32),
    "int8": lambda q: tf.cast(q, tf.int8),
    "reshaped": lambda q: tf.floor(tf.reshape(q, [-1, 1])),
    "joined": lambda q: tf.math.ceil(-tf.concat([q, q[::-1]], 0)),
    "scaled": lambda q: tf.floor(q * 4 + 1),
    "clipped": lambda q: tf.cast(tf.clip_by_value(tf.abs(q), 0, 9), tf.int64),
    "compared": lambda q: tf.gather(q, [0, 2]) >= np.float32([2, 1]),
    "bucketed": lambda q: tf.raw_ops.Bucketize(input=q, boundaries=[1.0, 2.0, 3.0]),
    "remainder": lambda q: q % 1.0,
    "sign": lambda q: tf.sign(q - 1),
    "largest": lambda q: tf.floor(tf.reduce_max(q)),
    "in a branch": lambda q: tf.floor(tf.cond(tf.size(q) > tf.cast(q[0] > 9, tf.int32), lambda: q, lambda: -q)),
}


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("step", STEPS)
def test_a_step_sees_the_rounded_quotient(check, step):
    check(lambda x, y: [STEPS[step](x / y), STEPS[step](x / DIVISORS)], x=DIVIDENDS, y=DIVISORS)


@pytest.mark.nightly
def test_a_step_sees_the_quotient_of_huge_numbers(check):
    divisors = np.float32([np.finfo("float32").max, -(2.0**127), 1.1e38, 41 * 2.0**115, 41])
    dividends = np.float32([1, -1, 0.5, 0])[:, None] * divisors
    check(lambda x, y: [x // y, x // divisors, x // 2.0**127], x=dividends, y=divisors)


def test_a_step_sees_each_rounding(check):
    def build(x, rows):
        return (
            tf.floor(x * 10 + 0.5),
            tf.floor((x + 0.1) * 10),
            tf.floor(x * 0.1 * 100),
            tf.floor(tf.reduce_mean(rows, 1)),
        )

    rows = np.repeat(np.arange(1, 9, dtype="float32")[:, None], 41, 1)
    check(build, x=np.arange(200, dtype="float32") / 20, rows=rows)


def test_floor_of_three_steps(check):
    """The product must be rounded before the difference, although a near miss is hidden between them and the floor."""
    check(lambda x: tf.floor(x * 75.0 - 98.0 + 0.5), x=(np.arange(255, dtype="float32") + 0.5) / 75)


def test_floats_that_wrap_as_indices_do(check, rng):
    check(lambda x, y: tf.where(x < 0, x + y, x), x=rng.tensor([5]), y=rng.tensor([5]))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(), (1,), (1, 1, 1), (2,)], ids=str)
def test_swish_with_any_beta(check, rng, shape):
    constant = rng.tensor(shape, low=1, high=2)

    def swishes(x, beta):
        gated = [(x * tf.sigmoid(x * b), x / (tf.exp(-(x * b)) + 1)) for b in (beta, constant)]
        return gated, x / (tf.exp(-x) + tf.ones(shape))

    check(swishes, x=rng.tensor((3, 2)), beta=rng.tensor(shape))
