"""A constant over the result of a layer or reduction, on its way to a size or a check."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

WEIGHTS = np.float32([[1, 2, 0.5], [0.25, 1, 2], [2, 0.5, 1]])
LAYERS = {
    "sum": lambda x: tf.reduce_sum(x, 1),
    "mean": lambda x: tf.reduce_mean(x, 2, keepdims=True),
    "root of a mean": lambda x: tf.sqrt(tf.reduce_mean(x * x, 0)),
    "maximum": lambda x: tf.reduce_max(x, [1, 2]),
    "product": lambda x: x @ WEIGHTS,
    "convolution": lambda x: tf.nn.conv2d(x, WEIGHTS[None, None], 1, "SAME"),
    "resizing": lambda x: tf.image.resize(x, [8, 8]),
    "norm": lambda x: tf.nn.l2_normalize(x, 3),
}
QUOTIENTS = {
    "reciprocal": tf.math.reciprocal,
    "rsqrt": tf.math.rsqrt,
    "scalar": lambda y: 12 / y,
    "scaled reciprocal": lambda y: 12 * tf.math.reciprocal(y),
    "scaled power": lambda y: y**-1 * 12,
    "scaled rsqrt": lambda y: 12 * tf.math.rsqrt(y),
    "negated": lambda y: -tf.math.reciprocal(y),
    "divided": lambda y: tf.math.reciprocal(y) / 12,
    "vector": lambda y: np.float32([12, 3, 5]) / y,
}
USES = {
    "check": lambda q: tf.debugging.check_numerics(q, "q"),
    "size": lambda q: (q, tf.zeros(tf.where(tf.reshape(q, [-1])[:1] < 100, 2, 3))),
    "loop": lambda q: tf.while_loop(
        lambda a: tf.size(a) > 3, lambda a: [a[1:]], [tf.reshape(q, [-1])[:5]], [tf.TensorShape([None])]
    ),
}


@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize("use", ["loop", nightly("check"), nightly("size")])
@pytest.mark.parametrize("quotient", [name if name == "scalar" else nightly(name) for name in QUOTIENTS])
def test_each_layer(check, rng, quotient, use):
    def build(**images):
        pairs = zip(LAYERS.values(), images.values(), strict=True)
        return [USES[use](QUOTIENTS[quotient](layer(x))) for layer, x in pairs]

    images = {f"x{n}": rng.tensor((2, 4, 4, 3), low=1, high=2) for n in range(len(LAYERS))}
    batch = 2 if check.shapes == "static" else None
    check.options(shapes=dict.fromkeys(images, (batch, 4, 4, 3)))(build, **images)
