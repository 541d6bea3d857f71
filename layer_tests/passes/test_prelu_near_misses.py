"""A choice between x and a multiple of it becomes one operator. These only look like that."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.numbers import kept_by_fp16

pytestmark = pytest.mark.grid(shapes="static")
SLOPES = np.float32([0.5, -2, 0])
FORMS = {
    "channels": lambda x: tf.where(x < 0, x * SLOPES, x),
    "rows": lambda x: tf.where(x < 0, SLOPES[:, None] * x, x),
    "zeros": lambda x: tf.where(x < 0, x * np.zeros(3, np.float32), x),
    "wider": lambda x: tf.where(x < 0, x * SLOPES.reshape(3, 1, 1, 1), x),
    "other threshold": lambda x: tf.where(x < 1, x * SLOPES, x),
    "fed slopes": lambda x: tf.where(x < 0, x * x[:1], x),
    "read twice": lambda x: (tf.where(x < 0, x * SLOPES, x), x * SLOPES),
}


@pytest.mark.parametrize("form", ["channels", *map(nightly, list(FORMS)[1:])])
def test_forms(check, rng, form):
    x = rng.tensor((2, 3, 3))
    x[0] = [[np.nan] * 3, [np.inf] * 3, [-np.inf] * 3]
    check(FORMS[form], x=x)


@pytest.mark.parametrize("channels", [16, nightly(3), nightly(24)])
def test_between_convolutions(check, rng, channels):
    """There, the ONNX file spells it with operators that have a kernel in onnxruntime's blocked layout."""
    first, second = (kept_by_fp16(rng, (1, 1, *shape)) for shape in [(3, channels), (channels, 2)])
    slopes = np.resize(SLOPES, channels)

    def build(x):
        sums = tf.nn.conv2d(x, first, 1, "SAME")
        activated = tf.where(sums < 0, sums * slopes, sums)
        return activated, tf.nn.conv2d(activated, second, 1, "SAME")

    x = rng.tensor((2, 3, 3, 3))
    x[0, 0, :, 0] = [np.nan, np.inf, -np.inf]
    check(build, x=x)


def test_a_zero_keeps_its_sign_in_a_divisor(check):
    check(lambda x: 1 / FORMS["channels"](x), x=np.float32([[-0.0] * 3, [0.0] * 3, [-1] * 3]))
