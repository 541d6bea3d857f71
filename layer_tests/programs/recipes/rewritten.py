"""What TensorFlow's tools leave in a graph."""

from .nn import padding, strides
from .table import FLOAT32, IMAGE, MATRIX, Recipe


def fused_ops(g):
    return ["BiasAdd", *g.pick([], ["Relu"], ["Relu6"], ["Elu"])]


def fused_product(g, x):
    outputs = g.pick(1, 3, 8)
    return g.op(a=x, b=g.weights(x, x.shape[1], outputs), args=[g.weights(x, outputs)], fused_ops=fused_ops(g))


def fused_convolution(g, x):
    operands = {"filter": g.weights(x, *g.several(2, 1, 3), x.shape[-1], 4), "args": [g.weights(x, 4)], "host_args": []}
    return g.op(input=x, **operands, num_args=1, strides=strides(g, x), padding="SAME", fused_ops=fused_ops(g))


def fused_padding(g, x):
    """TensorFlow's kernel is right for one image only."""
    image, size = g.let(f"{x}[:1]"), [g.several(2, 3, 6)] if "Resize" in g.op_name else []
    paddings, filters = [[0, 0], g.several(2, 0, 2), g.several(2, 0, 2), [0, 0]], g.weights(x, 2, 3, x.shape[-1], 2)
    return g.op(image, *size, paddings, filters, g.pick("REFLECT", "SYMMETRIC"), strides(g, x), padding(g))


RECIPES = [
    Recipe("_FusedMatMul", FLOAT32, MATRIX, fused_product, 0.2, nests=False),
    Recipe("_FusedConv2D", FLOAT32, IMAGE, fused_convolution, 0.2, nests=False),
    Recipe("FusedPadConv2D FusedResizeAndPadConv2D", FLOAT32, IMAGE, fused_padding, 0.1),
]
