"""Graphs that are almost a scale and offset for each channel, or a mean over each plane."""

import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(target="onnx")


@pytest.mark.parametrize(
    "shape", [(3, 3, 3, 3), nightly((2, 1, 3, 3)), nightly((0, 3, 3, 3)), (2, 3, 0, 3), nightly((1, 16, 3, 3))], ids=str
)
def test_near_misses(check, rng, shape):
    channels = (1, 3 if shape[1] == 1 else shape[1], 1, 1)
    scale, offset = rng.tensor(channels), rng.tensor(channels)

    def build(x, fed):
        return [
            x * scale + offset,
            x * scale - offset,
            x / scale + offset,
            (x + offset) * scale,
            x * fed + offset,
            x * scale + fed,
            x * scale + 2,
            x * rng.tensor((1, 1, 1, 3)) + offset,
            x * -scale + rng.tensor((1, 1, 1, 3)),
            x[None] * scale + offset,
            *(tf.reduce_mean(x, axes) for axes in ([2, 3], [3, 2], [1, 2], [1, 2, 3], [3])),
            tf.reduce_mean(x, [-2, -1], keepdims=True),
            tf.reduce_mean(x[..., None], [2, 3]),
            tf.reduce_mean(tf.cast(x, tf.float64), [2, 3]),
        ]

    known = {"x": [None, *shape[1:]], "fed": channels} if check.shapes == "dynamic" else {}
    check.options(shapes=known)(build, x=rng.tensor(shape), fed=rng.tensor(channels))
