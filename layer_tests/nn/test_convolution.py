"""Convolutions: plain, grouped, depthwise, dilated and transposed."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import each, with_known_channels
from common.numbers import kept_by_fp16

PADDINGS = ["SAME", "VALID"]


def weights(rng, *shape, dtype="float32"):
    return rng.tensor(shape, dtype, -0.25, 0.25)


def conv2d(x, filters, strides=(1, 1), padding="SAME", dilations=(1, 1), data_format="NHWC", **attrs):
    return tf.raw_ops.Conv2D(
        input=x,
        filter=filters,
        strides=each(strides, data_format),
        dilations=each(dilations, data_format),
        padding=padding,
        data_format=data_format,
        **attrs,
    )


def depthwise(x, filters, stride=1, padding="SAME", **attrs):
    return tf.raw_ops.DepthwiseConv2dNative(
        input=x, filter=filters, strides=each([stride] * 2), padding=padding, **attrs
    )


@pytest.mark.nightly
def test_conv2d(check, rng):
    """A window may be smaller than its stride, and SAME puts an odd element of padding last."""
    cases = [
        (weights(rng, *window, 3, 4), strides, padding, dilations)
        for window, strides, dilations in [
            ((3, 3), (1, 1), (1, 1)),
            ((3, 2), (2, 2), (1, 1)),
            ((1, 1), (4, 2), (1, 1)),
            ((2, 3), (4, 2), (1, 1)),
            ((3, 2), (1, 1), (2, 3)),
            ((2, 3), (2, 3), (3, 2)),
        ]
        for padding in PADDINGS
    ]
    check(lambda x: [conv2d(x, *case) for case in cases], x=rng.tensor((2, 8, 9, 3)))


@pytest.mark.nightly
@pytest.mark.parametrize("size", [7, 8, 9, 10])
@pytest.mark.parametrize("channels", [1, 16])
def test_conv2d_geometry(check, rng, size, channels):
    cases = [
        (weights(rng, window, 2, channels, 16), (stride, 1), padding, (dilation, 1))
        for window, stride, dilation, padding in itertools.product([1, 2, 3, 4], [1, 2, 3, 5], [1, 2], PADDINGS)
    ]
    check(lambda x: [conv2d(x, *case) for case in cases], x=rng.tensor((2, size, 3, channels), low=-1, high=1))


@pytest.mark.nightly
def test_explicit_padding_and_a_fed_filter(check, rng):
    check.options(shapes={"filters": (3, 2, 3, 2)})(
        lambda x, filters: conv2d(x, filters, (2, 1), "EXPLICIT", explicit_paddings=[0, 0, 1, 4, 2, 0, 0, 0]),
        x=rng.tensor((2, 5, 4, 3)),
        filters=weights(rng, 3, 2, 3, 2),
    )


@pytest.mark.nightly
def test_channels_first(check, rng):
    filters = weights(rng, 3, 2, 3, 4)
    check(
        lambda x: [
            conv2d(x, filters, (2, 1), data_format="NCHW"),
            conv2d(x, filters, padding="EXPLICIT", data_format="NCHW", explicit_paddings=[0, 0, 0, 0, 1, 2, 0, 1]),
        ],
        x=rng.tensor((2, 3, 6, 5)),
    )


@pytest.mark.nightly
@pytest.mark.parametrize("channels", [3, 6, 15])
def test_channels_that_divide_by_three(check, rng, channels):
    shape, filters = (2, 6, 7, channels), weights(rng, 3, 3, channels, 8)
    with_known_channels(check, x=shape)(
        lambda x: [conv2d(x, filters), tf.nn.conv1d(x[:, 0], filters[0], 1, "SAME")], x=rng.tensor(shape)
    )


@pytest.mark.nightly
def test_grouped_and_depthwise(check, rng):
    shape = (2, 6, 7, 4)
    grouped, single, double = weights(rng, 3, 3, 2, 6), weights(rng, 3, 3, 4, 1), weights(rng, 2, 3, 4, 2)
    with_known_channels(check, x=shape)(
        lambda x: [
            conv2d(x, grouped, (2, 2)),
            depthwise(x, single, 2),
            depthwise(x, double, padding="VALID"),
            depthwise(x, double, 2, "EXPLICIT", explicit_paddings=[0, 0, 1, 0, 2, 1, 0, 0]),
        ],
        x=rng.tensor(shape),
    )


@pytest.mark.nightly
def test_empty_batch(check, rng):
    """TensorFlow's oneDNN kernels give an empty result the shape of the input, so the reference is float64."""
    plain, double = weights(rng, 3, 3, 4, 6), weights(rng, 2, 3, 4, 2)

    def convolved(x, dtype):
        x = tf.cast(x, dtype)
        return [conv2d(x, plain.astype(dtype), (2, 3)), depthwise(x, double.astype(dtype), padding="VALID")]

    check(
        lambda x: [convolved(x, "float64"), [tf.reshape(y, [-1]) for y in convolved(x, "float32")]],
        x=rng.tensor((0, 6, 7, 4)),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float64", *map(nightly, ("float16", "bfloat16"))])
def test_types(check, rng, dtype):
    filters = weights(rng, 3, 2, 2, 2, dtype=dtype)
    check(
        lambda x: [conv2d(x, filters, (2, 1)), depthwise(x, filters, padding="VALID")],
        x=rng.tensor((2, 6, 4, 2), dtype, -1, 1),
    )


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
def test_conv3d_and_conv(check, rng):
    cube, square = weights(rng, 2, 3, 2, 2, 3), weights(rng, 3, 2, 2, 3)
    check(
        lambda x: [
            tf.raw_ops.Conv3D(input=x, filter=cube, strides=each([1, 2, 3]), padding="SAME"),
            tf.raw_ops.Conv3D(input=x, filter=cube, strides=each([2, 1, 1]), padding="VALID"),
            tf.raw_ops.Conv(input=x, filter=cube, strides=each([1, 2, 1]), padding="SAME"),
            tf.raw_ops.Conv(input=x, filter=square, strides=each([2, 1]), padding="VALID", batch_dims=2),
        ],
        x=rng.tensor((2, 4, 6, 5, 2)),
    )


@pytest.mark.nightly
def test_dilation_through_space_to_batch(check, rng):
    """This is how tf.nn, and so Keras, writes a dilated convolution."""
    square, line = weights(rng, 3, 2, 3, 2), weights(rng, 3, 3, 2)
    with_known_channels(check, x=(2, 9, 8, 3))(
        lambda x: [
            *(tf.nn.convolution(x, square, padding=padding, dilations=[2, 3]) for padding in PADDINGS),
            tf.nn.convolution(x[:, 0], line, padding="SAME", dilations=[3]),
            tf.nn.depthwise_conv2d(x, square, [1, 1, 1, 1], "SAME", dilations=[2, 2]),
            tf.nn.conv1d(x[:, 0], line, 2, "SAME"),
        ],
        x=rng.tensor((2, 9, 8, 3)),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [2, nightly(0)])
def test_space_to_batch(check, rng, batch):
    def rearranged(x, widths):
        batched = tf.raw_ops.SpaceToBatchND(input=x, block_shape=[2, 3], paddings=widths)
        square = tf.raw_ops.SpaceToBatch(input=x, paddings=[[0, 1], [2, 0]], block_size=2)
        return [
            batched,
            square,
            tf.raw_ops.SpaceToBatchND(input=x, block_shape=[3], paddings=[[1, 0]]),
            tf.raw_ops.BatchToSpaceND(input=batched, block_shape=[3, 2], crops=widths),
            tf.raw_ops.BatchToSpaceND(input=batched, block_shape=[2, 3], crops=[[2, 0], [0, 1]]),
            tf.raw_ops.BatchToSpace(input=-square, crops=[[1, 1], [0, 2]], block_size=2),
        ]

    check(rearranged, x=rng.tensor((batch, 5, 4, 2)), widths=[[1, 0], [1, 1]])


def transposed(x, filters, space, strides, padding, channels=None, op=tf.raw_ops.Conv2DBackpropInput, **attrs):
    """As Keras writes it: the sizes of the result are computed from those of the input."""
    shape = [size if size is not None else tf.shape(x)[axis] for axis, size in enumerate(x.shape)]
    sizes = tf.stack([shape[0], *space(*shape[1:-1]), channels or filters.shape[-2]])
    return op(input_sizes=sizes, filter=filters, out_backprop=x, strides=each(strides), padding=padding, **attrs)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [2, nightly(0)])
def test_transposed(check, rng, batch):
    wide, narrow = weights(rng, 3, 4, 2, 4), weights(rng, 1, 2, 2, 4)
    explicit = {"explicit_paddings": [0, 0, 2, 1, 0, 1, 0, 0]}
    check(
        lambda x: [
            transposed(x, wide, lambda h, w: [2 * h, 2 * w - 1], (2, 2), "SAME"),
            transposed(x, wide, lambda h, w: [2 * h + 2, w + 3], (2, 1), "VALID"),
            transposed(x, narrow, lambda h, w: [3 * h, 3 * w - 1], (3, 3), "SAME"),
            transposed(x, wide, lambda h, w: [2 * h - 1, 3 * w + 2], (2, 3), "EXPLICIT", **explicit),
            transposed(x, wide, lambda h, w: [h, w], (1, 1), "SAME", dilations=each([2, 2])),
        ],
        x=rng.tensor((batch, 3, 4, 4)),
    )


@pytest.mark.nightly(shapes="dynamic")
def test_transposed_in_groups_and_3d(check, rng):
    square, cube = weights(rng, 3, 3, 2, 2), weights(rng, 2, 3, 2, 3, 4)
    check(
        lambda x, volume: [
            transposed(
                x,
                square,
                lambda h, w: [2 * h, 2 * w],
                (2, 2),
                "SAME",
                op=tf.raw_ops.DepthwiseConv2dNativeBackpropInput,
            ),
            transposed(
                volume,
                cube,
                lambda d, h, w: [2 * d, 2 * h - 1, w],
                (2, 2, 1),
                "SAME",
                op=tf.raw_ops.Conv3DBackpropInputV2,
            ),
        ],
        x=rng.tensor((2, 3, 4, 4)),
        volume=rng.tensor((2, 2, 3, 2, 4)),
    )


@pytest.mark.nightly
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("channels", [2, 16])
def test_transposed_geometry(check, rng, padding, channels):
    cases = [
        (weights(rng, window, 1, channels, channels), stride, spare + (window - 1) * (padding == "VALID"))
        for window, stride in itertools.product([1, 2, 3, 5], [1, 2, 3])
        for spare in range(1, stride + 1)
    ]
    check(
        lambda x: [
            transposed(x, filters, lambda h, w, s=stride, more=more: [(h - 1) * s + more, w], (stride, 1), padding)
            for filters, stride, more in cases
        ],
        x=rng.tensor((2, 4, 3, channels), low=-1, high=1),
    )


def test_transposed_to_a_fed_size(check, rng):
    filters = weights(rng, 3, 3, 2, 4)

    def spread(x, sizes):
        return tf.raw_ops.Conv2DBackpropInput(
            input_sizes=sizes, filter=filters, out_backprop=x, strides=each([2, 2]), padding="SAME"
        )

    x = rng.tensor((2, 3, 4, 4))
    check(spread, x=x, sizes=[2, 5, 8, 2])
    check.options(shapes={"sizes": [2]})(spread, x=x, sizes=[6, 7])
    check.raises("does not fit", spread, x=x, sizes=[2, 9, 8, 2])


@pytest.mark.nightly
def test_nan_stays_inside_its_windows(check, rng):
    x, filters = rng.tensor((1, 6, 6, 2)), weights(rng, 3, 3, 2, 2)
    x[0, 1, 4, 0] = np.nan
    check(lambda x: [conv2d(x, filters), depthwise(x, filters)], x=x)


@pytest.mark.nightly
def test_unknown_rank(check, rng):
    filters = weights(rng, 3, 3, 2, 2)
    check.options(shapes={"x": None})(
        lambda x: [conv2d(x, filters, (2, 2)), conv2d(x, filters, data_format="NCHW")], x=rng.tensor((1, 2, 4, 2))
    )


def test_what_does_not_fit(check, rng):
    filters = weights(rng, 3, 3, 2, 2)
    check.raises("channels|Conv|Reshape", lambda x: conv2d(x, filters), x=rng.tensor((1, 4, 4, 3)))
    check.raises("does not fit|Conv", lambda x: conv2d(x, filters, padding="VALID"), x=rng.tensor((1, 1, 4, 2)))


@pytest.mark.grid(shapes="dynamic")
def test_refusals(check, rng):
    x, filters = rng.tensor((1, 4, 4, 4)), weights(rng, 3, 3, 4, 2)
    check(lambda x: conv2d(x, filters[:, :, :2]), x=x)
    check.raises("do not match the filter", lambda x: conv2d(x, filters[:, :, :3]), x=x)
    check.refuses("do not match the filter", lambda x: conv2d(x, filters.astype("float64")), x=np.zeros((1, 4, 4, 0)))
    check.refuses("cast to float32", lambda x: conv2d(x, np.ones((1, 1, 4, 1), "int32")), x=x.astype("int32"))


@pytest.mark.grid(shapes="dynamic")
def test_filter_of_open_shape(check, rng):
    def convolved(x, filters):
        attrs = {"strides": [1, 2, 2, 1], "padding": "SAME"}
        plain, depthwise = tf.nn.conv2d(x, filters, **attrs), tf.nn.depthwise_conv2d(x, filters, **attrs)
        return [
            plain,
            depthwise,
            conv2d(x, filters[:, :, :2], padding="VALID"),
            tf.raw_ops.Conv2DBackpropInput(input_sizes=tf.shape(x), filter=filters, out_backprop=plain, **attrs),
            tf.nn.depthwise_conv2d_backprop_input(tf.shape(x), filters, depthwise, **attrs),
        ]

    x, filters = rng.tensor((2, 5, 4, 4), low=-1, high=1), weights(rng, 3, 2, 4, 2)
    check(convolved, x=x, filters=filters)
    check.raises("do not match the filter", conv2d, x=x, filters=filters[:, :, :3])


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    ("size", "stride", "dilation", "causal"), [(3, 1, 32, 64), (21, 1, 10, 0), nightly(100, 7, 1, 0)]
)
def test_a_window_that_reaches_far_along_an_open_length(check, rng, size, stride, dilation, causal):
    weights, bias = kept_by_fp16(rng, (size, 2, 3)), rng.tensor((3,))

    def layer(x):
        x = tf.pad(x, [[0, 0], [causal, 0], [0, 0]])
        return tf.nn.relu(tf.nn.conv1d(x, weights, stride, "VALID", dilations=dilation) + bias)

    reach = (size - 1) * dilation + 1 - causal
    trials = [{"x": rng.tensor((2, length, 2))} for length in (reach + 40, reach, reach + 6)]
    check.model(tf.function(layer, [tf.TensorSpec([None, None, 2])]), *trials)
