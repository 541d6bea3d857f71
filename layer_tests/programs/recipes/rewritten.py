"""What TensorFlow's tools leave in a graph."""

from .nn import padding, statistics, strides
from .table import ARRAY, FLOAT32, IMAGE, MATRIX, VOLUME, Recipe


def fused_ops(g):
    return ["BiasAdd", *g.pick([], ["Relu"], ["Relu6"], ["Elu"])]


def fused_product(g, x):
    outputs = g.pick(1, 3, 8)
    return g.op(a=x, b=g.weights(x, x.shape[1], outputs), args=[g.weights(x, outputs)], fused_ops=fused_ops(g))


def fused_convolution(g, x):
    operands = {"filter": g.weights(x, *g.several(2, 1, 3), x.shape[-1], 4), "args": [g.weights(x, 4)], "host_args": []}
    return g.op(input=x, **operands, num_args=1, strides=strides(g, x), padding="SAME", fused_ops=fused_ops(g))


def other_fused_convolution(g, x):
    channels, outputs = x.shape[-1], g.pick(1, 2, 4)
    filters = g.weights(x, *g.several(x.rank - 2, 1, 3), channels, outputs)
    bias = g.weights(x, outputs * channels if "Depthwise" in g.op_name else outputs)
    return g.op(input=x, filter=filters, args=[bias], strides=strides(g, x), padding=padding(g), fused_ops=fused_ops(g))


def fused_batch_norm(g, x):
    vectors = dict(zip(["scale", "offset", "mean", "variance"], statistics(g, x), strict=True))
    settings = {"side_input": [], "activation_mode": g.pick("Identity", "Relu"), "epsilon": 1e-3, "is_training": False}
    return g.let(g.source_of_call(g.op_name, x=x, **vectors, **settings) + "[0]")


def global_batch_norm(g, x):
    gamma, beta, mean, variance = statistics(g, x)
    return g.op(x, mean, variance, beta, gamma, 1e-3, g.flip())


def frozen_update(g, x):
    """A moving average, whose variable freezing has made a constant."""
    mean = g.Mean(x, list(range(x.rank - 1)))
    average = g.constant(x.dtype, x.shape[-1:])
    return g.op(average, (average - mean) * 0.125)


def fused_padding(g, x):
    """TensorFlow's kernel is right for one image only."""
    image, size = g.let(f"{x}[:1]"), [g.several(2, 3, 6)] if "Resize" in g.op_name else []
    paddings, filters = [[0, 0], g.several(2, 0, 2), g.several(2, 0, 2), [0, 0]], g.weights(x, 2, 3, x.shape[-1], 2)
    return g.op(image, *size, paddings, filters, g.pick("REFLECT", "SYMMETRIC"), strides(g, x), padding(g))


RECIPES = [
    Recipe("_FusedMatMul", FLOAT32, MATRIX, fused_product, 0.2, nests=False),
    Recipe("_FusedConv2D", FLOAT32, IMAGE, fused_convolution, 0.2, nests=False),
    Recipe("_FusedDepthwiseConv2dNative", FLOAT32, IMAGE, other_fused_convolution, 0.1, nests=False),
    Recipe("_FusedConv3D", FLOAT32, VOLUME, other_fused_convolution, 0.1, nests=False),
    Recipe("_FusedBatchNormEx", FLOAT32, IMAGE, fused_batch_norm, 0.1, nests=False),
    Recipe("BatchNormWithGlobalNormalization", FLOAT32, IMAGE, global_batch_norm, 0.1, nests=False),
    Recipe("AssignAdd AssignSub", FLOAT32, ARRAY, frozen_update, 0.1, nests=False),
    Recipe("FusedPadConv2D FusedResizeAndPadConv2D", FLOAT32, IMAGE, fused_padding, 0.1),
]
