"""TensorFlow's own mean over a large image drifts. Ours may not drift further."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry


def pooled(x):
    return {"y": tf.reduce_mean(tf.nn.conv2d(x, tf.ones((1, 1, 1, 16), x.dtype), 1, "SAME"), (1, 2))}


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_a_blank_image(tmp_path, suffix):
    graphferry.convert(tf.function(pooled, [tf.TensorSpec([None, None, None, 1])])).save(tmp_path / f"model{suffix}")
    image = np.full((1, 700, 700, 1), 0.1, "float32")
    exact = pooled(tf.cast(image, tf.float64))["y"].numpy()
    ours = graphferry.load(tmp_path / f"model{suffix}")({"x": image})["y"]
    assert np.all(abs(ours - exact) <= abs(pooled(image)["y"].numpy() - exact))
