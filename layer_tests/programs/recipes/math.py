"""Arithmetic, functions, reductions and products."""

import tensorflow as tf

from .table import (
    ANY,
    ANY_RANK,
    ARRAY,
    BOOL,
    COMPLEX,
    FLOAT32,
    FLOATS,
    INDEX_TYPES,
    INTEGERS,
    MATRICES,
    MATRIX,
    NUMBERS,
    REALS,
    SUMMABLE,
    Recipe,
)


def unary(g, x):
    return g.op(x)


def binary(g, x):
    y = g.partner(x)
    return g.op(x, y) if g.flip(0.7) else g.op(y, x)


def of_positive(g, x):
    return g.op(g.Abs(x) + 1.25 if g.flip(0.7) else x)


def divide(g, x):
    return g.op(x, g.literal(g.pick(2, 3, 10, 127), x.dtype)) if g.flip() else binary(g, x)


def reduce(g, x):
    return g.op(x, g.axes(x), keep_dims=g.flip())


def cast(g, x):
    return g.Cast(x, tf.as_dtype(g.pick(*NUMBERS, *BOOL * 4)))


def clip(g, x):
    low = g.scalar(x)
    return g.op(x, low, g.Maximum(low, g.scalar(x)))


def matmul(g, x):
    first, second = g.flip(0.15), g.flip(0.4)
    inner = x.shape[-2 if first else -1]
    batch = x.shape[:-2] if g.op_name == "BatchMatMul" or g.flip(0.3) else ()
    outer = g.pick(1, 3, 4, inner, inner)
    shape = (*batch, *((outer, inner) if second else (inner, outer)))
    y = g.tensor(x.dtype, shape) if batch or inner in (5, 7) else g.weights(x, *shape)
    return g.op(x, y, *[x.type] * (g.op_name == "BatchMatMulV3"), first, second)


def einsum(g, x):
    first = "abcd"[: x.rank]
    sizes = dict(zip(first, x.shape, strict=True)) | {"z": 3}
    second = g.random.sample([*sizes], g.between(0, min(3, len(sizes))))
    letters = sorted({*first, *second})
    result = "".join(g.random.sample(letters, g.between(0, len(letters))))
    if not second:
        return g.op([x], f"{first}->{result}")
    return g.op([x, g.tensor(x.dtype, [sizes[letter] for letter in second])], f"{first},{''.join(second)}->{result}")


def bitcast(g, x):
    return g.op(x, g.pick(tf.int8, tf.uint8, tf.int16, tf.int32, tf.uint32, tf.int64))


def float_bits(g, x):
    """Of an input, since the last bit of a computed float is a matter of rounding."""
    return g.op(g.op(g.input("float32", g.some_shape(2)), tf.int32) // g.literal(2, tf.int32), tf.float32)


RECIPES = [
    Recipe("Abs Neg Sign Square", NUMBERS, ANY_RANK, unary, 2),
    Recipe("Add AddV2 Sub Mul SquaredDifference", NUMBERS, ANY_RANK, binary, 6),
    Recipe("Maximum Minimum", REALS, ANY_RANK, binary, 3),
    Recipe("AddN", NUMBERS, ANY_RANK, lambda g, x: g.op([x, *(g.like(x) for _ in range(g.between(0, 2)))])),
    Recipe("Div RealDiv DivNoNan MulNoNan Xdivy", FLOATS + COMPLEX[:1], ANY_RANK, binary, 1.5),
    Recipe("Div FloorDiv TruncateDiv Mod FloorMod TruncateMod", INTEGERS, ANY_RANK, divide, 1.5),
    Recipe("FloorDiv Mod FloorMod TruncateMod", FLOAT32, ANY_RANK, divide, 0.5),
    Recipe("Pow", SUMMABLE, ANY_RANK, lambda g, x: x ** g.literal(g.between(0, 4), x.dtype)),
    Recipe("Pow Atan2 Xlogy Xlog1py", FLOATS, ANY_RANK, binary),
    Recipe("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, ANY_RANK, binary),
    Recipe("Invert", INTEGERS, ANY_RANK, unary),
    Recipe("LeftShift RightShift", INTEGERS, ANY_RANK, lambda g, x: g.op(x, g.partner(x) % (8 * x.type.size - 1))),
    Recipe("Equal NotEqual", ANY, ANY_RANK, binary, 1.5),
    Recipe("Greater GreaterEqual Less LessEqual", REALS, ANY_RANK, binary, 1.5),
    Recipe("ApproximateEqual", FLOAT32, ANY_RANK, lambda g, x: g.op(x, g.like(x), 0.3), 0.3),
    Recipe("LogicalAnd LogicalOr", BOOL, ANY_RANK, binary),
    Recipe("LogicalNot", BOOL, ANY_RANK, unary),
    Recipe("Cast", NUMBERS + BOOL * 4, ANY_RANK, cast, 5),
    Recipe("Bitcast", INTEGERS, ANY_RANK, bitcast),
    Recipe("Bitcast", ["float32"], ANY_RANK, float_bits, 0.1),
    Recipe("ClipByValue", REALS, ANY_RANK, clip, 2),
    Recipe("CheckNumerics CheckNumericsV2", FLOATS, ANY_RANK, lambda g, x: g.op(x, "not finite"), 0.3),
    Recipe("Ceil Floor Rint Round IsFinite IsInf IsNan", FLOATS, ANY_RANK, unary),
    Recipe("Asinh Atan Cos Cosh Erf Erfc Exp Expm1 Sin Sinh Tan Inv Reciprocal", FLOATS, ANY_RANK, unary),
    Recipe("Acosh Log Log1p Rsqrt Sqrt", FLOATS, ANY_RANK, of_positive),
    Recipe("Acos Asin Atanh", FLOATS, ANY_RANK, lambda g, x: g.op(g.Softsign(x) if g.flip(0.7) else x), 0.5),
    Recipe("Complex", FLOAT32, ANY_RANK, binary),
    Recipe("Real Imag Angle ComplexAbs", COMPLEX, ANY_RANK, lambda g, x: g.op(x, x.type.real_dtype), 0.5),
    Recipe("Conj", COMPLEX, ANY_RANK, unary, 0.5),
    Recipe("Sum Prod Mean", NUMBERS, ARRAY, reduce, 3),
    Recipe("Max Min", REALS, ARRAY, reduce, 2),
    Recipe("All Any", BOOL, ARRAY, reduce),
    Recipe("EuclideanNorm", FLOATS, ARRAY, reduce, 0.5),
    Recipe("L2Loss", FLOATS, ANY_RANK, unary, 0.5),
    Recipe("ArgMax ArgMin", REALS, ARRAY, lambda g, x: g.op(x, g.axis(x), g.index_type()), 1.5),
    Recipe("Cumsum Cumprod", REALS, ARRAY, lambda g, x: g.op(x, g.axis(x), g.flip(), g.flip())),
    Recipe("MatMul", FLOATS * 2 + INDEX_TYPES * 2 + COMPLEX[:1], MATRIX, matmul, 5),
    Recipe("BatchMatMul BatchMatMulV2 BatchMatMulV3", SUMMABLE + COMPLEX[:1], MATRICES, matmul, 1.5),
    Recipe("Einsum", SUMMABLE, (1, 4), einsum, 2),
    Recipe("Lgamma Digamma BesselI0e BesselI1e", FLOAT32, ANY_RANK, lambda g, x: g.op(g.Abs(x) + 0.25), 0.2),
    Recipe("BesselI0 BesselI1", FLOAT32, ANY_RANK, lambda g, x: g.op(g.Tanh(x) * 9), 0.1),
    Recipe("Erfinv Ndtri", FLOAT32, ANY_RANK, lambda g, x: g.op(g.Sigmoid(x) * 0.75 + 0.125), 0.2),
    Recipe("PopulationCount", INTEGERS, ANY_RANK, unary, 0.3),
    Recipe("CumulativeLogsumexp", FLOAT32, ARRAY, lambda g, x: g.op(x, g.axis(x), g.flip(), g.flip()), 0.3),
    Recipe("NthElement", SUMMABLE, ARRAY, lambda g, x: g.op(x, g.indices(x, x.rank - 1, [], tf.int32), g.flip()), 0.3),
    Recipe("HistogramFixedWidth", FLOAT32, ANY_RANK, lambda g, x: g.op(x, [-1.5, 2.5], g.between(1, 6)), 0.3),
]
