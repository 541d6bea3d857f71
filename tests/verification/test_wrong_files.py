"""Files that are wrong in ways that a margin or a lucky input could hide."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry


def function(body, **shapes):
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    return tf.function(lambda *inputs: {"y": body(*inputs)}, specs)


def passes(source, other, tmp_path, data=None):
    graphferry.convert(other).save(tmp_path / "model.onnx")
    return graphferry.verify(source, tmp_path / "model.onnx", data).ok


def test_float64_that_was_rounded_to_float32(tmp_path):
    spec = [tf.TensorSpec([None], tf.float64)]
    forecast = tf.function(lambda seconds: {"y": (seconds - 1767000000.0) * 0.01 + 99.0}, spec)
    graphferry.convert(forecast).save(tmp_path / "model.xml", allow_float32=True)
    assert not graphferry.verify(forecast, tmp_path / "model.xml", {"seconds": [1767000075.5, 1767000031.5]}).ok


@pytest.mark.parametrize("factor", [1.0, 1.02])
def test_a_small_column_beside_large_ones(tmp_path, factor):
    def model(scale):
        return function(lambda x: tf.concat([x * 1e5, tf.sigmoid(x[:, :1] - 10) * scale], 1), x=[None, 3])

    assert passes(model(1.0), model(factor), tmp_path, {"x": np.float32([[0.3, 0.7, 0.9]])}) == (factor == 1)


@pytest.mark.parametrize("x", [np.zeros((0, 3)), np.full((2, 3), np.nan)], ids=["empty", "NaN"])
def test_data_that_shows_nothing(tmp_path, x):
    source = function(tf.tanh, x=[None, 3])
    report = graphferry.verify(source, None, {"x": x})
    assert not report.ok
    assert "nothing was compared" in str(report)
    assert graphferry.verify(source, None, {"x": np.ones((2, 3))}).ok


WRONG_FOR_SOME_SIZES = {
    "two differ": (
        lambda a, b: tf.reduce_sum(a) / tf.cast(tf.shape(a)[0], tf.float32) + tf.reduce_sum(b),
        lambda a, b: tf.reduce_sum(a) / tf.cast(tf.shape(b)[0], tf.float32) + tf.reduce_sum(b),
    ),
    "one is 1 and the other is not": (
        lambda a, b: tf.reduce_sum(a) + tf.reduce_sum(b),
        lambda a, b: tf.reduce_sum(a) + tf.reduce_sum(b) + tf.cast((tf.size(a) == 2) & (tf.size(b) > 2), tf.float32),
    ),
    "one is broadcast from 1": (lambda a, b: a + b, lambda a, b: (a + b)[: tf.shape(a)[0]]),
}


@pytest.mark.parametrize("case", WRONG_FOR_SOME_SIZES)
def test_a_file_that_is_wrong_for_some_sizes(tmp_path, case):
    source, wrong = (function(body, a=[None, 2], b=[None, 2]) for body in WRONG_FOR_SOME_SIZES[case])
    assert not passes(source, wrong, tmp_path)


def test_outputs_that_are_all_random():
    report = graphferry.verify(function(lambda x: x + tf.random.normal([3]), x=[None, 3]), allow_random=True)
    assert not report.ok
    assert "every output is random" in str(report)


def test_a_file_that_is_wrong_when_the_last_of_several_sizes_alone_is_1(tmp_path):
    def wrong(x):
        sizes = tf.shape(x)
        return x + tf.cast(tf.reduce_all(sizes[:3] > 1) & (sizes[3] == 1), tf.float32)

    assert not passes(function(tf.identity, x=[None] * 4), function(wrong, x=[None] * 4), tmp_path)
