"""Chains that converters and runtimes fuse, and near misses of them, which they must leave alone."""

from ..draft import FIXED_SIZES
from .table import ANY_RANK, ARRAY, FLOAT32, FLOATS, MATRICES, MATRIX, Recipe


def usually(g, right, *wrong):
    return right if g.flip(0.8) else g.pick(*wrong)


def layer_norm(g, x):
    axes, keep = usually(g, [-1], [0], [-2, -1]), usually(g, True, False)
    mean = g.Mean(x, axes, keep)
    centred = x - mean if g.flip(0.85) else mean - x
    squares = g.pick(g.Square, lambda d: d * d, lambda d: d ** usually(g, 2.0, 4.0))(centred)
    variance = g.Mean(squares, axes, keep) + g.pick(1e-3, 0.1)
    normal = centred * g.Rsqrt(variance) if g.flip() else centred / g.Sqrt(variance)
    return normal * g.tensor(x.dtype, x.shape[-1:]) + g.tensor(x.dtype, x.shape[-1:]) if g.flip(0.7) else normal


def rms_norm(g, x):
    total = g.pick(g.Mean, g.Sum)(g.Square(x), [g.pick(-1, -1, 0)], usually(g, True, False))
    total = total + 0.1 if g.flip() else g.Maximum(total, 0.1)
    return x * g.Rsqrt(total) if g.flip() else x / g.Sqrt(total)


def gelu(g, x):
    if g.flip():
        gate = g.Erf(x / usually(g, 2**0.5, 1.4, -(2**0.5)))
    else:
        gate = g.Tanh((x + x ** usually(g, 3.0, 2.0) * usually(g, 0.044715, 0.04)) * usually(g, 0.7978845608, 0.8))
    return x * usually(g, 0.5, 0.49) * (gate + usually(g, 1.0, 1.01))


def gated(g, x):
    gates = [
        lambda: g.Sigmoid(x),
        lambda: g.Sigmoid(x * g.partner(x)),
        lambda: g.Tanh(g.Softplus(x)),
        lambda: g.Relu6(x + usually(g, 3.0, 2.9)) / usually(g, 6.0, 5.9),
        lambda: g.Minimum(g.Maximum(x + 3.0, usually(g, 0.0, 0.01)), 6.0) * usually(g, 1 / 6, 0.17),
    ]
    return usually(g, x, g.partner(x)) * g.pick(*gates)()


def softmax(g, x):
    axis = [g.axis(x)]
    powers = g.Exp(x - g.Max(x, usually(g, axis, [0]), True))
    return powers / g.Sum(powers, axis, usually(g, True, False))


def dense(g, x):
    width = g.pick(3, 8, x.shape[1])
    y = g.MatMul(x, g.weights(x, x.shape[1], width))
    y = g.BiasAdd(y, g.weights(x, width)) if g.flip() else y * g.partner(y) + g.partner(y)
    return g.pick(g.Relu, g.Tanh, g.Sigmoid, g.Relu6)(y)


def tied_weights(g, x):
    width = g.pick(4, 64, x.shape[1])
    weights = g.constant(x.dtype, (x.shape[1], width))
    hidden = g.MatMul(x, weights)
    return g.MatMul(hidden, weights, False, True) if g.flip() else g.MatMul(hidden, g.Transpose(weights, [1, 0]))


def attention(g, x):
    scores = g.BatchMatMulV2(x, g.like(x), False, True) * g.pick(0.125, 0.5)
    return g.BatchMatMulV2(g.Softmax(scores + g.partner(scores) if g.flip() else scores), g.like(x))


def along_one_axis(g, x):
    """A runtime fuses such a constant into the op before it, and has to find the axis."""
    x = g.pick(g.Sum, g.Mean, g.Max)(x, [g.axis(x)], g.flip()) if x.rank > 1 and g.flip(0.3) else x
    axis = g.between(0, x.rank - 1)
    constant = g.constant(x.dtype, [x.shape[axis] if x.shape[axis] in FIXED_SIZES else 1, *[1] * (x.rank - 1 - axis)])
    if g.op_name == "Relu":
        return g.Relu(x) - constant * g.Relu(g.Neg(x))
    return g.op(x, constant) if g.flip(0.8) else g.op(constant, x)


RECIPES = [
    Recipe("AddV2 Sub Mul RealDiv Maximum Relu", FLOAT32, ARRAY, along_one_axis, 2),
    Recipe("Mean", FLOAT32, MATRICES, layer_norm, 2, nests=False),
    Recipe("Square", FLOAT32, ARRAY, rms_norm),
    Recipe("AddV2", FLOAT32, ANY_RANK, gelu),
    Recipe("Mul", FLOATS, ANY_RANK, gated),
    Recipe("Exp", FLOAT32, ARRAY, softmax),
    Recipe("MatMul", FLOATS, MATRIX, dense, 2),
    Recipe("MatMul", FLOATS, MATRIX, tied_weights, 2),
    Recipe("BatchMatMulV2", FLOAT32, MATRICES, attention),
]
