"""The gradients that saliency maps use.

Reached through TensorFlow's functions: AvgPool3DGrad, AvgPoolGrad, Conv2DBackpropFilter, Conv3DBackpropFilterV2,
FusedBatchNormGrad, FusedBatchNormGradV2, FusedBatchNormGradV3, MaxPool3DGrad, MaxPoolGrad, MaxPoolGradV2.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import each, with_known_channels

ops = tf.raw_ops


def gradients(y, *xs):
    return tf.gradients(y, list(xs), grad_ys=tf.cos(y * 3))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float32", nightly("float64"), nightly("float16")])
def test_activations(check, rng, dtype):
    def results(x, dy):
        forward = [ops.ReluGrad, ops.Relu6Grad, ops.LeakyReluGrad, ops.SoftplusGrad, ops.SoftsignGrad]
        backward = [ops.SigmoidGrad, ops.TanhGrad, ops.SqrtGrad, ops.RsqrtGrad, ops.InvGrad, ops.ReciprocalGrad]
        return [
            [op(gradients=dy, features=x) for op in forward],
            [op(gradients=dy, outputs=x) for op in (ops.EluGrad, ops.SeluGrad)],
            [op(y=x, dy=dy) for op in backward],
        ]

    x, dy = np.meshgrid(np.array([-20, -0.3, 0, 0.7, 6, 9, np.nan], dtype), np.array([0, -1.5, 0.25], dtype))

    def narrowed(x, dy):
        """OpenVINO refuses to return an infinite float64."""
        return tf.nest.map_structure(lambda value: tf.cast(value, "float32"), results(x, dy))

    check(narrowed if (check.target, dtype) == ("openvino", "float64") else results, x=x, dy=dy)


def test_shapes_do_not_broadcast(check, rng):
    check.raises("differ in shape", ops.SoftplusGrad, gradients=rng.tensor([1]), features=rng.tensor([3]))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_some_kernels_only_count_their_elements(check, rng):
    def results(y, dy):
        backward = [ops.SigmoidGrad, ops.TanhGrad, ops.SqrtGrad, ops.RsqrtGrad, ops.InvGrad, ops.ReciprocalGrad]
        return [op(y=y, dy=dy) for op in backward]

    check(results, y=rng.tensor((2, 3), low=1, high=2), dy=rng.tensor((3, 2)))
    check.raises("differ in size", results, y=rng.tensor((2, 3)), dy=rng.tensor((1, 3)))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("padding", ["SAME", nightly("VALID")])
def test_pooling(check, rng, padding):
    def results(x, volume):
        flat, deep = (
            {"ksize": each([3, 2, 2][:n]), "strides": each([2, 1, 2][:n]), "padding": padding} for n in (2, 3)
        )
        rounded = tf.floor(x)
        return [
            [gradients(op(input=rounded, **flat), rounded) for op in (ops.MaxPool, ops.MaxPoolV2)],
            gradients(ops.AvgPool(value=x, **flat), x),
            [gradients(op(input=volume, **deep), volume) for op in (ops.MaxPool3D, ops.AvgPool3D)],
        ]

    check(results, x=rng.tensor((2, 5, 6, 3)), volume=rng.tensor((1, 4, 3, 5, 2)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("padding", ["SAME", nightly("VALID")])
def test_convolutions(check, rng, padding):
    weights = rng.tensor((3, 2, 4, 2), low=-0.3, high=0.3)

    def results(x):
        filters, bias = tf.constant(weights), tf.constant([0.5, -1])
        volume, deep = x[:, None], filters[None]
        return [
            gradients(tf.nn.bias_add(tf.nn.conv2d(x, filters, 2, padding), bias), x, filters, bias),
            gradients(tf.nn.depthwise_conv2d(x, filters, each([2, 2]), padding), x, filters),
            gradients(tf.nn.conv3d(volume, deep, each([1, 1, 2]), padding), deep),
            ops.BiasAddGrad(out_backprop=x, data_format="NCHW"),
        ]

    x = rng.tensor((2, 5, 6, 4), low=-0.3, high=0.3)
    with_known_channels(check, x=x.shape)(results, x=x)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_step_after_the_filter_gradient_of_an_empty_batch(check, rng):
    def result(x, dy):
        attrs = {"filter_sizes": [2, 2, 2, 2], "strides": each([1, 1]), "padding": "VALID"}
        return -ops.Conv2DBackpropFilter(input=x, out_backprop=dy, **attrs)

    feeds = {"x": rng.tensor((0, 3, 4, 2), "float64"), "dy": rng.tensor((0, 2, 3, 2), "float64")}
    check.options(shapes={name: [None, None, None, 2] for name in feeds})(result, **feeds)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(check, rng, training):
    vectors = [rng.tensor([3], low=0.5, high=2) for _ in range(4)]

    def results(x):
        scale, offset, mean, variance = map(tf.constant, vectors)
        attrs = {"x": x, "scale": scale, "offset": offset, "mean": mean, "variance": variance, "is_training": training}
        versions = (ops.FusedBatchNorm, ops.FusedBatchNormV2, ops.FusedBatchNormV3)
        return [gradients(op(**attrs).y, x, scale, offset) for op in versions]

    check(results, x=rng.tensor((2, 2, 3, 3), low=-1, high=1))


def test_gradient_of_another_shape(check, rng):
    def result(x, dy):
        attrs = {"strides": each([2, 2]), "padding": "SAME"}
        return ops.DepthwiseConv2dNativeBackpropFilter(input=x, filter_sizes=[2, 2, 1, 1], out_backprop=dy, **attrs)

    check.raises(
        "shape of the result", result, x=rng.tensor((1, 4, 4, 1), "float64"), dy=rng.tensor((1, 3, 2, 1), "float64")
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("options", [{"half_pixel_centers": True}, nightly({"align_corners": True}), nightly({})])
def test_resizing(check, rng, options):
    def results(x, dy):
        return [
            ops.ResizeBilinearGrad(grads=dy, original_image=x, **options),
            ops.ResizeBicubicGrad(grads=dy, original_image=x, **options),
            ops.ResizeNearestNeighborGrad(grads=dy, size=tf.shape(x)[1:3], **options),
        ]

    check(results, x=rng.tensor((2, 3, 7, 2)), dy=rng.tensor((2, 8, 4, 2)))


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("shape", [(2, 0, 4, 2), nightly((2, 8, 0, 2)), nightly((2, 8, 4, 0))])
def test_resizing_to_no_pixels(check, rng, shape):
    def results(x, dy):
        return [
            ops.ResizeNearestNeighborGrad(grads=dy, size=tf.shape(x)[1:3]),
            ops.ScaleAndTranslateGrad(grads=dy, original_image=x, scale=[2.0, 0.5], translation=[0.0, 1.0]),
        ]

    check(results, x=rng.tensor((2, 3, 7, shape[3])), dy=rng.tensor(shape))


@pytest.mark.parametrize("op", ["ResizeBilinearGrad", "ResizeBicubicGrad"])
def test_interpolation_needs_pixels_but_no_channels(check, rng, op):
    def result(x, dy):
        return getattr(ops, op)(grads=dy, original_image=x)

    check(result, x=rng.tensor((2, 3, 7, 0)), dy=rng.tensor((2, 8, 4, 0)))
    check.raises("the image is empty", result, x=rng.tensor((2, 3, 7, 2)), dy=rng.tensor((2, 0, 4, 2)))


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_mirrored_edges(check, rng, mode):
    def result(dy):
        return ops.MirrorPadGrad(input=dy, paddings=[[0, 0], [2, 1], [3, 3]], mode=mode)

    check(result, dy=rng.tensor((2, 6, 10)))
    check.raises("wider than", result, dy=rng.tensor((2, 4, 10)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("with_batch", [False, nightly(True)])
def test_pooling_by_argmax_and_local_responses(check, rng, with_batch):
    attrs = {"ksize": each([3, 2]), "strides": each([2, 1]), "padding": "SAME", "include_batch_in_index": with_batch}

    def results(x):
        y, argmax = ops.MaxPoolWithArgmax(input=x, **attrs)
        responses = {"depth_radius": 1, "alpha": 0.3, "beta": 0.75}
        return [
            ops.MaxPoolGradWithArgmax(input=x, grad=tf.cos(y), argmax=argmax, **attrs),
            ops.LRNGrad(input_grads=tf.cos(x), input_image=x, output_image=ops.LRN(input=x, **responses), **responses),
        ]

    check(results, x=rng.tensor((2, 5, 4, 4)))


@pytest.mark.nightly
@pytest.mark.parametrize("kernel", ["lanczos3", *map(nightly, ["triangle", "gaussian", "box", "mitchellcubic"])])
@pytest.mark.parametrize("antialias", [True, nightly(False)])
def test_scaling(check, rng, kernel, antialias):
    def result(x, dy, scale):
        options = {"scale": scale, "translation": [0.7, -1.2], "kernel_type": kernel, "antialias": antialias}
        return ops.ScaleAndTranslateGrad(grads=dy, original_image=x, **options)

    check(result, x=rng.tensor((2, 3, 9, 2)), dy=rng.tensor((2, 8, 4, 2)), scale=np.float32([2.3, 0.4]))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("bits", "narrow"), [(8, False), nightly(3, True)])
def test_fake_quantization(check, rng, bits, narrow):
    def results(x, dy, low, high):
        attrs = {"gradients": dy, "inputs": x, "num_bits": bits, "narrow_range": narrow}
        pair = {"gradients": dy, "input": x}
        return [
            ops.FakeQuantWithMinMaxArgsGradient(min=-1.3, max=2.1, **attrs),
            [ops.FakeQuantWithMinMaxVarsGradient(min=low[i], max=high[i], **attrs) for i in (0, 2)],
            ops.FakeQuantWithMinMaxVarsPerChannelGradient(min=low, max=high, **attrs),
            ops.QuantizeAndDequantizeV4Grad(input_min=low[0], input_max=high[0], **pair),
            ops.QuantizeAndDequantizeV4Grad(input_min=low, input_max=high, axis=1, **pair),
        ]

    low, high = np.float32([-1.3, 0.4, 0]), np.float32([2.1, 3, 0])
    ends = tf.quantization.fake_quant_with_min_max_vars_per_channel([low - 9, high + 9], low, high, bits, narrow)
    edges = np.concatenate([ends, [low, high]])
    x = np.concatenate([edges, edges * np.float32(1 + 2**-23), [[np.nan] * 3], rng.tensor((6, 3))], dtype="float32")
    check(results, x=x, dy=rng.tensor(x.shape), low=low, high=high)


def saliency(function):
    def result(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            score = tf.reduce_sum(tf.sin(function(x)))
        return tape.gradient(score, x)

    return result


@pytest.mark.nightly
def test_through_a_scan(check, rng):
    check(saliency(lambda x: tf.scan(lambda total, row: tf.tanh(total * row), x)), x=rng.tensor((4, 3), low=-1, high=1))


@pytest.mark.nightly
@pytest.mark.grid(precision="FP32")
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_through_a_recurrent_layer(check, rng, kind):
    layer, x = getattr(keras.layers, kind)(3, return_sequences=kind == "GRU"), rng.tensor((2, 5, 4), low=-1, high=1)
    layer.build(x.shape)
    check.options(shapes={"x": x.shape if check.shapes == "static" else [None, None, 4]})(saliency(layer), x=x)


def test_a_mirrored_gradient_needs_elements(check):
    gradient = lambda dy: tf.raw_ops.MirrorPadGrad(input=dy, paddings=[[0, 0], [0, 1]], mode="SYMMETRIC")  # noqa: E731
    check.raises("to mirror", gradient, dy=np.zeros((0, 3), "float32"))
