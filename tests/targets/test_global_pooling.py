"""TensorFlow's own mean over a large image drifts. Ours may not drift further."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

POOLS = {
    "plain": lambda x: tf.reduce_mean(x, (1, 2)),
    "kept": lambda x: tf.reduce_mean(x, (1, 2), keepdims=True),
    "reshaped": lambda x: tf.reshape(tf.reduce_mean(x, (1, 2)), [-1, 1, 1, 16]),
    "expanded": lambda x: tf.reduce_mean(x, (1, 2))[:, :, None, None],
}


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("batch", [None, nightly(1)])
@pytest.mark.parametrize("pool", ["plain", nightly("kept"), nightly("reshaped"), nightly("expanded")])
def test_a_blank_image(tmp_path, suffix, batch, pool):
    def pooled(x):
        return {"y": POOLS[pool](tf.nn.conv2d(x, tf.ones((1, 1, 1, 16), x.dtype), 1, "SAME"))}

    graphferry.convert(tf.function(pooled, [tf.TensorSpec([batch, None, None, 1])])).save(tmp_path / f"model{suffix}")
    image = np.full((1, 700, 700, 1), 0.1, "float32")
    exact = pooled(tf.cast(image, tf.float64))["y"].numpy()
    ours = graphferry.load(tmp_path / f"model{suffix}")({"x": image})["y"]
    assert np.all(abs(ours - exact) <= abs(pooled(image)["y"].numpy() - exact))
