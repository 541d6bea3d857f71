"""64-bit data in the ops that otherwise count sizes and positions."""

import numpy as np
import pytest
import tensorflow as tf

L, TIMESTAMP = np.int64, 1_700_000_000_000


def steps_from(start, end):
    return tf.while_loop(lambda i, n: i < end, lambda i, n: (i + 1, n + 1.0), (start, 0.0))


def rows(x):
    return tf.shape(x, tf.int64)[0]


# The inputs fit in 32 bits, and the results do not.
OUTGROWING = {
    "a long range": (lambda x: tf.range(x, L(5e9), L(1e9)), L(0)),
    "a falling range": (lambda x: tf.range(x, L(-5e9), L(-1e9)), L(0)),
    "a range from far": (lambda x: tf.range(L(2**40), L(2**40) + x), L(3)),
    "a range over the edge": (lambda x: tf.range(x, x + 5), L(2**31 - 3)),
    "a counter": (lambda x: steps_from(x, x + 5)[0], L(2**31 - 3)),
    "a timestamp": (lambda x: steps_from(tf.constant(TIMESTAMP, tf.int64), TIMESTAMP + x)[0], L(3)),
    "offsets": (lambda x: tf.raw_ops.ConcatOffset(concat_dim=0, shape=[x, x, x])[2], L([2e9])),
    "a running sum": (lambda x: tf.cumsum(x + L(2**33)), L([2e9, -2e9, 2e9, 2e9])),
    "a multiple of a size": (lambda x: rows(x) * 10**9, L([1, 2, 3])),
    "a power of a size": (lambda x: (rows(x) * 2000) * (rows(x) * 2000) * 2000, L([1, 2, 3])),
    "scaled positions": (lambda x: tf.range(rows(x)) * 2**30, L([1, 2, 3])),
}


@pytest.mark.parametrize("kind", OUTGROWING)
def test_exact_or_loud(check, kind):
    build, x = OUTGROWING[kind]
    if check.target == "onnx":
        check(build, x=x)
    else:
        check.refuses("32 bits", build, x=x)


@pytest.mark.nightly(shapes="static")
@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize("kind", OUTGROWING)
def test_split_ports_make_it_exact(check, kind):
    build, x = OUTGROWING[kind]
    check.options(split64=True)(build, x=x)


@pytest.mark.nightly
def test_a_loop_between_timestamps_runs_as_often(check):
    check(lambda x: steps_from(tf.constant(TIMESTAMP, tf.int64), TIMESTAMP + x)[1], x=L(3))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_an_int32_multiple_of_a_size_wraps(check):
    def build(x):
        wrapped = tf.shape(x)[0] * 10**9
        return wrapped, tf.cast(wrapped, tf.int64), wrapped // 7, wrapped < -1, tf.reduce_prod(tf.shape(x) * 2**30)

    check(build, x=L([1, 2, 3]))
