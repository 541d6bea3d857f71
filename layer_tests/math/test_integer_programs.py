"""Random chains of integer ops. A runtime that fuses two exact ops may compute the pair in float32."""

import numpy as np
import pytest
import tensorflow as tf


def through(dtype):
    return lambda x, y, c: tf.cast(tf.cast(x, dtype), x.dtype)


# Each takes the value so far, another input and a positive constant, and keeps the shape.
STEPS = {
    "add": lambda x, y, c: x + c,
    "from": lambda x, y, c: c - x,
    "scale": lambda x, y, c: x * c,
    "sum": lambda x, y, c: x + y,
    "product": lambda x, y, c: x * y,
    "square": lambda x, y, c: tf.math.squared_difference(x, y),
    "negate": lambda x, y, c: -x,
    "abs": lambda x, y, c: tf.abs(x),
    "relu": lambda x, y, c: tf.nn.relu(x),
    "clip": lambda x, y, c: tf.clip_by_value(x, -c, c),
    "floor_then_cap": lambda x, y, c: tf.minimum(tf.maximum(x, -c), c),
    "clip_difference": lambda x, y, c: tf.clip_by_value(x - tf.bitwise.bitwise_xor(x, 5), -3, 3),
    "relu6_difference": lambda x, y, c: tf.nn.relu6(x - tf.bitwise.bitwise_xor(x, 5)),
    "relu_sum": lambda x, y, c: tf.nn.relu(x + y),
    "maximum": lambda x, y, c: tf.maximum(x, y),
    "divide": lambda x, y, c: x // c,
    "modulo": lambda x, y, c: x % c,
    "mask": lambda x, y, c: tf.bitwise.bitwise_and(x, c),
    "low_byte": lambda x, y, c: tf.bitwise.bitwise_and(x, 255),
    "shift": lambda x, y, c: tf.bitwise.right_shift(x, c % 31),
    "choose": lambda x, y, c: tf.where(x < y, x, c),
    "choose_by_float": lambda x, y, c: tf.where(tf.cast(y, tf.float32) > 0.5, x, y),
    "choose_by_logic": lambda x, y, c: tf.where((x > 0) & tf.not_equal(y, c), x, y),
    "choose_unequal": lambda x, y, c: tf.where(tf.not_equal(x % 2, 0), x, c),
    "choose_small": lambda x, y, c: tf.where(tf.cast(x, tf.float32) * 0.5 > 0.25, 1, 2) + c,
    "choose_by_byte": lambda x, y, c: tf.where(tf.cast(x, tf.uint8) > 99, x, c),
    "capped_product": lambda x, y, c: tf.minimum(tf.reduce_prod(x, 0), c) + y,
    "match": lambda x, y, c: tf.cast(tf.equal(x, tf.bitwise.bitwise_xor(x, y % 2)), x.dtype) * c,
    "compare": lambda x, y, c: tf.cast((x >= x + y % 3 - 1) & (y > 0), x.dtype) + c,
    "float_sign": lambda x, y, c: tf.cast(tf.sign(tf.cast(x, tf.float32)), x.dtype) * c,
    "row_sum": lambda x, y, c: tf.reduce_sum(x, 1, keepdims=True) + c - y,
    "row_count": lambda x, y, c: tf.reduce_sum(tf.cast(x > 0, x.dtype), 1, keepdims=True) * c + y,
    "row_max": lambda x, y, c: tf.reduce_max(x % 1000, 1, keepdims=True) + c + y,
    "column_product": lambda x, y, c: tf.reduce_prod(x, 0) * c + y,
    "position": lambda x, y, c: tf.argmax(x, 0, x.dtype) + c + y,
    "running": lambda x, y, c: tf.cumsum(x, 1) + c,
    "size": lambda x, y, c: tf.size(x, x.dtype) * c + x,
    "int8": through(tf.int8),
    "uint16": through(tf.uint16),
}


@pytest.mark.nightly
@pytest.mark.parametrize("turn", range(6))
def test_chains(check, rng, turn):
    chains = [
        [
            (str(name), max(int(rng.integers(2**31)) >> int(rng.choice([0, 4, 24])), 1))
            for name in rng.choice([*STEPS], 4)
        ]
        for _ in range(25)
    ]
    print(*enumerate(chains), sep="\n")

    def run(chain, x, y):
        for name, constant in chain:
            x = STEPS[name](x, y, constant)
        return x

    x, y = (rng.tensor((5, 19), "int32") >> rng.choice(np.int32([0, 0, 6, 28]), (5, 19)) for _ in range(2))
    check(lambda x, y: [run(chain, x, y) for chain in chains], x=x, y=y)


@pytest.mark.nightly
def test_each_step_alone(check, rng):
    """With inputs of its own, since a value that is read twice is not fused."""
    inputs = {f"{side}_{name}": rng.tensor((3, 7), "int32") for name in STEPS for side in "xy"}
    check(lambda **v: [step(v[f"x_{name}"], v[f"y_{name}"], 10**9 + 7) for name, step in STEPS.items()], **inputs)
