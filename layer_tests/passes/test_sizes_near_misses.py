"""Sizes that look like those of an earlier tensor, and are not."""

import numpy as np
import pytest
import tensorflow as tf
from common.trials import check_each

pytestmark = pytest.mark.grid(shapes="dynamic")
SIZES = [(3, 3), (1, 4), (4, 1), (0, 1), (1, 0)]


def test_sizes_after_ops_that_may_change_them(check, rng):
    def build(x, y):
        changed = [x + y, y * x, x[1:], x[:2], x[::2], x[::-1], tf.concat([x, y], 0), tf.tile(x, [2, 1])]
        changed += [
            tf.transpose(x),
            tf.reshape(x, [-1, 1]),
            tf.boolean_mask(x, x[:, 0] > 0),
            tf.pad(x, [[0, 1], [0, 0]]),
        ]
        return [tf.stack([tf.shape(each) for each in changed]), tf.stack([tf.size(each) for each in changed])]

    check_each(check, build, *({"x": rng.tensor((a, 2)), "y": rng.tensor((b, 2))} for a, b in SIZES))


@pytest.mark.nightly(target="openvino")
def test_arithmetic_on_sizes(check, rng):
    def build(x, y):
        a, b = tf.shape(x)[0], tf.shape(y)[0]
        sizes = [a * b, a * a, a + b, a - b, a * 0, a * -1, a * 3 // 2, a * b // tf.maximum(b, 1), tf.minimum(a, b)]
        narrowed = [tf.cast(tf.cast(a, dtype), tf.int32) for dtype in (tf.int8, tf.uint8, tf.bool)]
        return tf.stack(sizes + narrowed), tf.shape(x)[::-1], tf.shape(tf.zeros([b, a * 2]))

    check_each(check, build, *({"x": rng.tensor((a, 2)), "y": rng.tensor((b,))} for a, b in [*SIZES, (300, 2)]))


@pytest.mark.nightly(target="openvino")
def test_sizes_that_a_branch_or_a_loop_changes(check, rng):
    def build(x, y):
        chosen = tf.cond(tf.size(x) > tf.size(y), lambda: x, lambda: y)

        def body(i, grown, total):
            return i + 1, tf.concat([grown, y], 0), total + tf.size(grown)

        shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([]))
        _, grown, total = tf.while_loop(lambda i, *_: i < tf.size(x), body, (0, x, 0), shapes)
        inner = tf.cond(tf.size(y) > 1, lambda: tf.size(tf.where(x > 0)), lambda: tf.size(y))
        return tf.shape(chosen), tf.shape(grown), total, inner, tf.size(tf.where(x > 0))

    check_each(check, build, *({"x": rng.tensor((a,)), "y": rng.tensor((b,))} for a, b in SIZES))


def test_a_size_keeps_the_check_of_its_tensor(check, rng):
    check.raises("index is not in", lambda x, ids: tf.shape(tf.gather(x, ids)), x=rng.tensor((3, 2)), ids=np.int32([3]))
    check.raises("(?i)shape", lambda x: tf.shape(tf.ensure_shape(x, [4, None])), x=rng.tensor((3, 2)))
