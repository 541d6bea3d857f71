"""Gradients, each with the forward op that gives it operands of the right shapes."""

from .nn import padding, strides, window
from .table import ANY_RANK, FLOAT32, FLOATS, IMAGE, MATRICES, VOLUME, Recipe


def pooling(g, x):
    geometry, forward = (window(g, x, 1, 3), window(g, x, 1, 2), "SAME"), g.op_name.split("Grad")[0]
    y = g.call(forward, x, *geometry)
    return g.op(g.Shape(x), g.Cos(y), *geometry) if "Avg" in forward else g.op(x, y, g.Cos(y), *geometry)


def of_filter(g, x):
    shape, options = [*g.several(x.rank - 2, 1, 2), x.shape[-1], 2], {"strides": strides(g, x), "padding": padding(g)}
    y = g.call(g.op_name.split("Backprop")[0], x, g.weights(x, *shape), **options)
    return g.op(x, shape, y, **options)


def batch_norm(g, x):
    scale, mean, deviation = (g.weights(x, x.shape[-1]) for _ in range(3))
    reserved = [g.literal(0.0, "float32")] * g.op_name.endswith("V3")
    call = [g.like(x), x, scale, mean, g.Square(deviation) + 0.5, *reserved]
    return g.op(*call, is_training=g.flip())[:3]


def resizing(g, x):
    flags = g.pick((False, True), (True, False), (False, False))
    size = g.several(2, 1, 9)
    if "Nearest" in g.op_name:
        return g.op(x, size, *flags)
    return g.op(g.ResizeBilinear(x, size), x, *flags)


def scaling(g, x):
    return g.op(g.ResizeBilinear(x, g.several(2, 1, 9)), x, [0.61, 1.37], [0.23, -0.41], g.pick("lanczos3", "triangle"))


def quantizing(g, x):
    limits = [g.Fill([g.dim(x, -1)], limit) if "Channel" in g.op_name else limit for limit in (-1.3, 2.1)]
    return g.op(g.like(x), x, *limits)


def mirrored(g, x):
    widths, mode = [g.several(2, 0, 1) for _ in x.shape], g.pick("REFLECT", "SYMMETRIC")
    return g.op(g.MirrorPad(x, widths, mode), widths, mode)


def by_argmax(g, x):
    attrs = {"ksize": window(g, x, 1, 3), "strides": window(g, x, 1, 2), "padding": "SAME"}
    y, argmax = g.MaxPoolWithArgmax(x, **attrs)
    return g.op(x, y, argmax, **attrs)


def binary(g, x):
    return g.op(x, g.like(x))


RECIPES = [
    Recipe(
        "ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad", FLOAT32, ANY_RANK, binary, 0.2
    ),
    Recipe("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad InvGrad ReciprocalGrad", FLOAT32, ANY_RANK, binary, 0.2),
    Recipe("BiasAddGrad", FLOATS, MATRICES, lambda g, x: g.op(x), 0.2),
    Recipe("MaxPoolGrad MaxPoolGradV2 AvgPoolGrad", FLOAT32, IMAGE, pooling, 0.2),
    Recipe("MaxPoolGradWithArgmax", FLOAT32, IMAGE, by_argmax, 0.1),
    Recipe("LRNGrad", FLOAT32, IMAGE, lambda g, x: g.op(g.like(x), x, g.LRN(x, 1), 1), 0.1),
    Recipe("ResizeBilinearGrad ResizeBicubicGrad ResizeNearestNeighborGrad", FLOAT32, IMAGE, resizing, 0.2),
    Recipe("ScaleAndTranslateGrad", FLOAT32, IMAGE, scaling, 0.1),
    Recipe("FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient", FLOAT32, ANY_RANK, quantizing, 0.1),
    Recipe("FakeQuantWithMinMaxVarsPerChannelGradient QuantizeAndDequantizeV4Grad", FLOAT32, MATRICES, quantizing, 0.1),
    Recipe("MirrorPadGrad", FLOAT32, MATRICES, mirrored, 0.1),
    Recipe("MaxPool3DGrad AvgPool3DGrad", FLOAT32, VOLUME, pooling, 0.1),
    Recipe("Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter", FLOAT32, IMAGE, of_filter, 0.2),
    Recipe("Conv3DBackpropFilterV2", FLOAT32, VOLUME, of_filter, 0.1),
    Recipe("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", FLOAT32, IMAGE, batch_norm, 0.1),
]
