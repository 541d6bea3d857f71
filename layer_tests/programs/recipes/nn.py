"""Activations, convolutions, pooling and normalization."""

import tensorflow as tf

from .math import unary
from .table import ANY_RANK, ARRAY, FLOAT32, FLOATS, IMAGE, MATRICES, MATRIX, REALS, VOLUME, Recipe


def padding(g):
    return g.pick("SAME", "VALID")


def window(g, x, low, high):
    return [1, *g.several(x.rank - 2, low, high), 1]


def strides(g, x):
    return [1, *[g.pick(1, 1, 2)] * (x.rank - 2), 1]


def convolution(g, x):
    channels, steps = x.shape[-1], strides(g, x)
    groups = g.pick(1, 1, 2) if g.op_name == "Conv2D" and channels % 2 == 0 else 1
    filters = g.weights(x, *g.several(x.rank - 2, 1, 3), channels // groups, groups * g.pick(1, 2, 4))
    options = {"strides": steps, "padding": padding(g)}
    if x.rank == 4 and g.op_name != "Conv" and g.flip(0.2):
        options |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *g.several(4, 0, 1), 0, 0]}
    if g.op_name == "Conv2D" and max(steps) == 1 and g.flip(0.3):
        options["dilations"] = window(g, x, 1, 2)
    return g.op(x, filters, **options)


def transposed_convolution(g, x):
    step, channels = g.pick(1, 2), x.shape[-1]
    depthwise = g.op_name.startswith("Depthwise")
    outputs = channels if depthwise else g.pick(1, 3)
    filters = g.weights(x, *g.several(x.rank - 2, 1, 3), outputs, 1 if depthwise else channels)
    sizes = [g.dim(x, 0), *(g.dim(x, axis) * step for axis in range(1, x.rank - 1)), outputs]
    return g.op(sizes, filters, x, [1, *[step] * (x.rank - 2), 1], padding="SAME")


def pool(g, x):
    return g.op(x, window(g, x, 1, 3), window(g, x, 1, 2), padding(g))


def patches(g, x):
    return g.op(x, window(g, x, 1, 3), window(g, x, 1, 2), window(g, x, 1, 2), padding(g))


def statistics(g, x):
    """The scale, offset, mean and variance of a batch normalisation."""
    scale, offset, mean, deviation = (g.weights(x, x.shape[-1]) for _ in range(4))
    return scale, offset, mean, g.Square(deviation) + 0.5


def batch_norm(g, x):
    return g.op(x, *statistics(g, x), epsilon=1e-3, is_training=False)[0]


def cross_entropy(g, x):
    return g.op(x, g.indices(x, 1, x.shape[:1]) if g.op_name.startswith("Sparse") else g.Softmax(g.like(x)))


def leaky_relu(g, x):
    return g.op(x, g.pick(0.2, 0.0, 1.5, -0.5))


def bias(g, x):
    return g.op(x, g.tensor(x.dtype, x.shape[-1:]))


def dilation(g, x):
    return g.op(x, g.weights(x, 2, 2, x.shape[-1]), strides(g, x), window(g, x, 1, 2), "SAME")


def ctc(g, x):
    return g.op(x, g.Fill([g.dim(x, 1)], g.size_of(x, 0) - g.between(0, 1)), g.flip())


def lstm(g, x):
    first, peephole = g.Fill([g.dim(x, -2), 2], 0.25), g.weights(x, 2)
    inputs = [x, first, first, g.weights(x, x.shape[-1] + 2, 8), peephole, peephole, peephole, g.weights(x, 8)]
    return g.op(*[g.size_of(x, 0, tf.int64)] * (x.rank - 2), *inputs, use_peephole=g.flip())


def gru(g, x):
    shapes = [(x.shape[1] + 2, 4), (x.shape[1] + 2, 2), (4,), (2,)]
    return g.op(x, g.Fill([g.dim(x, 0), 2], 0.25), *(g.weights(x, *shape) for shape in shapes))


RECIPES = [
    Recipe("Relu Relu6", REALS, ANY_RANK, unary, 3),
    Recipe("Elu Selu Sigmoid Softplus Softsign Tanh", FLOATS, ANY_RANK, unary, 2),
    Recipe("LeakyRelu", FLOATS, ANY_RANK, leaky_relu),
    Recipe("Softmax LogSoftmax", FLOATS, ARRAY, unary, 2),
    Recipe("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", FLOATS, MATRIX, cross_entropy, 0.5),
    Recipe("BiasAdd BiasAddV1", REALS, MATRICES, bias, 1.5),
    Recipe("Conv2D DepthwiseConv2dNative", FLOATS, IMAGE, convolution, 3),
    Recipe("Conv", FLOAT32, IMAGE, convolution, 0.4),
    Recipe("Conv3D", FLOAT32, VOLUME, convolution, 0.4),
    Recipe("Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput", FLOAT32, IMAGE, transposed_convolution, 0.7),
    Recipe("Conv3DBackpropInputV2", FLOAT32, VOLUME, transposed_convolution, 0.3),
    Recipe("AvgPool MaxPool MaxPoolV2", FLOATS, IMAGE, pool, 1.5),
    Recipe("AvgPool3D MaxPool3D", FLOAT32, VOLUME, pool, 0.3),
    Recipe("ExtractImagePatches", REALS, IMAGE, patches, 0.5),
    Recipe("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", FLOAT32, IMAGE, batch_norm, 0.7),
    Recipe("LRN", FLOAT32, IMAGE, lambda g, x: g.op(x, g.between(0, 3), 1.5, 0.25, g.pick(0.5, 0.75)), 0.5),
    Recipe("MaxPoolWithArgmax", FLOAT32, IMAGE, lambda g, x: g.op(x, window(g, x, 1, 3), strides(g, x), "SAME"), 0.3),
    Recipe("ExtractVolumePatches", REALS, VOLUME, lambda g, x: g.op(x, window(g, x, 1, 2), strides(g, x), "SAME"), 0.2),
    Recipe("Dilation2D", FLOAT32, IMAGE, dilation, 0.3),
    Recipe("CTCGreedyDecoder", FLOAT32, (3, 3), ctc, 0.3, nests=False),
    Recipe("BlockLSTM BlockLSTMV2", FLOAT32, (3, 3), lstm, 0.2),
    Recipe("LSTMBlockCell", FLOAT32, MATRIX, lstm, 0.2),
    Recipe("GRUBlockCell", FLOAT32, MATRIX, gru, 0.2),
]
