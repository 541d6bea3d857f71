"""Tensors that are empty, or that only a runtime knows to be, beside other ops."""

import numpy as np
import pytest
import tensorflow as tf
from common.trials import check_each


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("step", [lambda y: y + 1.5, tf.nn.leaky_relu], ids=["bias", "activation"])
def test_a_step_after_a_product_over_nothing(check, step):
    check(lambda x: step(tf.matmul(x, x, transpose_a=True)), x=np.zeros((0, 2), "float32"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_a_product_with_one_number_after_a_product_over_nothing(check):
    check(lambda x, y: x @ y @ np.float32([[0.5]]), x=np.zeros((2, 0), "float32"), y=np.zeros((0, 1), "float32"))


@pytest.mark.grid(shapes="dynamic")
def test_a_padded_image_without_rows(check, rng):
    weights = rng.tensor((3, 1, 1, 4))
    check.options(shapes={"x": [None, None, 1, 1]}).refuses(
        "has no rows",
        lambda x: tf.nn.depthwise_conv2d(x, weights, [1, 2, 2, 1], "SAME"),
        x=np.zeros((2, 0, 1, 1), "float32"),
    )


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_an_empty_batch_of_single_pixels_is_rearranged(check, rng):
    requests = [{"x": rng.tensor((count, 1, 1, 1))} for count in (4, 0)]
    check = check.options(shapes={"x": [None, 1, 1, 1]})
    check_each(check, lambda x: tf.batch_to_space(x, [2, 2], [[0, 1], [1, 0]]), *requests)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, "all"])
def test_a_size_of_0_that_only_the_runtime_knows(check, rng, skipped):
    def build(x):
        nothing = tf.reduce_prod(x, 0, keepdims=True)[:1:-2]
        return nothing[None], tf.squeeze(nothing[:, None], 1)

    check.options(skip_pass=skipped)(build, x=rng.tensor((2, 3), "complex64"))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.filterwarnings("ignore:the rank of")
def test_empty_inputs_beside_a_tensor_of_unknown_rank(check, rng):
    def build(ids, others):
        scattered = tf.tensor_scatter_nd_update(tf.zeros([6, 6], others.dtype), tf.stack([others] * 2, -1), others)
        return tf.gather_nd(np.arange(6, dtype="float32"), ids)[..., 1], tf.unique(others)[0], scattered

    counts = [(3, 3), (0, 0), (2, 0)]
    requests = [{"ids": rng.indices((rows, 1), 6), "others": rng.indices((others,), 6)} for rows, others in counts]
    check_each(check.options(bad_data=True), build, *requests)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_a_flattened_tensor_without_rows_has_lost_its_other_sizes(check, rng):
    def build(x):
        return tf.reshape(tf.tanh(tf.reshape(x, [-1, 3])), [-1, 2, tf.shape(x)[2], 3])

    check = check.options(shapes={"x": [2, 2, None, 3]})
    check(build, x=rng.tensor((2, 2, 5, 3)))
    check.refuses("a -1 beside a size of 0", build, x=rng.tensor((2, 2, 0, 3)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_a_check_behind_a_gather_that_only_the_runtime_knows_to_be_empty(check):
    def build(x, n):
        samples = tf.cast(tf.raw_ops.UniqueV2(x=x, axis=[0])[0], tf.float32)
        return tf.raw_ops.NthElement(input=tf.raw_ops.AudioSpectrogram(input=samples, window_size=5, stride=3), n=n)

    check(build, x=np.int64([[6, 1], [0, 4]]), n=np.int32(0))
