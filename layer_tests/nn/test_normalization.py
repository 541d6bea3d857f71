"""Fused batch normalisation and local response normalisation."""

import pytest
import tensorflow as tf
from common.gates import nightly


def parameters(rng, channels):
    vectors = {name: rng.tensor((channels,)) for name in ("scale", "offset", "mean")}
    return vectors | {"variance": rng.tensor((channels,), low=0.5, high=2)}


@pytest.mark.nightly
@pytest.mark.parametrize("batch", [2, 0])
def test_batch_norm(check, rng, batch):
    ops = [tf.raw_ops.FusedBatchNorm, tf.raw_ops.FusedBatchNormV2, tf.raw_ops.FusedBatchNormV3]
    check(
        lambda **inputs: [
            op(**inputs, is_training=False, epsilon=0.01, data_format=data_format)[:3]
            for op in ops
            for data_format in ("NHWC", "NCHW")
        ],
        x=rng.tensor((batch, 3, 4, 3)),
        **parameters(rng, 3),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(2, 4, 5, 3), (1, 1, 1, 3), (0, 4, 5, 3)], ids=str)
def test_batch_statistics(check, rng, shape):
    """Instance and group normalisation are often written as batch normalisation in training mode."""
    constants = parameters(rng, 3)
    check(
        lambda x: [
            tf.raw_ops.FusedBatchNormV3(x=x, **constants | {"mean": [], "variance": []}, epsilon=0.1)[:3],
            tf.raw_ops.FusedBatchNormV3(x=x, **constants, epsilon=0.1, exponential_avg_factor=0.25)[:3],
        ],
        x=rng.tensor(shape),
    )


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float16", nightly("bfloat16")])
def test_batch_norm_of_half_volumes(check, rng, dtype):
    constants = parameters(rng, 2)
    check(
        lambda x: tf.raw_ops.FusedBatchNormV3(x=x, **constants, is_training=False, data_format="NDHWC")[0],
        x=rng.tensor((2, 3, 4, 3, 2), dtype),
    )


def test_batch_norm_errors(check, rng):
    def normalized(**inputs):
        return tf.raw_ops.FusedBatchNormV3(**inputs, is_training=False)

    x, vectors = rng.tensor((2, 3, 4, 3)), parameters(rng, 3)
    check.raises("each channel", lambda **inputs: normalized(**inputs)[0], x=x, **vectors | {"scale": [1.0]})


@pytest.mark.nightly
@pytest.mark.parametrize("batch", [2, 0])
def test_lrn(check, rng, batch):
    x = rng.tensor((batch, 3, 4, 12))
    x[..., 0] *= 1e4
    check(
        lambda x: [
            tf.raw_ops.LRN(input=x),
            tf.raw_ops.LRN(input=x, depth_radius=2, bias=2, alpha=0.02, beta=0.75),
            tf.raw_ops.LRN(input=x, depth_radius=0, beta=1),
        ],
        x=x,
    )
