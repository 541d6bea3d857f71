"""Quantized ops, each held to one level, or to twice the distance between LiteRT's own kernels."""

import numpy as np
import pytest
from common.gates import nightly
from common.lite_files import VALID, Fed, Fixed, LiteFile, check_op, options

pytestmark = pytest.mark.nightly(shapes="static")
STEPS = {"strideW": 2, "strideH": 1}
TYPES = ["int8", nightly("uint8"), nightly("int16")]


def grid(dtype, width, zero=5):
    """The scale and zero point of a type whose levels span `width`."""
    return width / 2 ** np.iinfo(dtype).bits, {"int8": zero, "uint8": 128 + zero, "int16": 0}[dtype]


def quantized(rng, shape, dtype, width=4.0, zero=5):
    limits = np.iinfo(dtype)
    return Fed(rng.integers(limits.min, limits.max + 1, shape).astype(dtype), grid(dtype, width, zero))


def weights(rng, shape, dtype, axis=0):
    """uint8 models have one scale and a zero point; the others a scale for each channel."""
    if dtype == "uint8":
        return Fixed(rng.integers(0, 256, shape).astype(np.uint8), (0.004, 120))
    return Fixed(rng.integers(-127, 128, shape).astype(np.int8), (rng.uniform(0.002, 0.005, shape[axis]), 0, axis))


def bias_for(rng, x, kernel, count):
    values = rng.integers(-3000, 3000, count).astype("int64" if x.array.dtype == np.int16 else "int32")
    return Fixed(values, (np.float32(x.q[0]) * np.float32(kernel.q[0]), 0))


LAYERS = {
    "CONV_2D": ((6, 3, 2, 4), 0, options("Conv2D", fusedActivationFunction=3, **STEPS)),
    "DEPTHWISE_CONV_2D": ((1, 3, 3, 8), 3, options("DepthwiseConv2D", depthMultiplier=2, **STEPS)),
    "FULLY_CONNECTED": ((6, 32), 0, options("FullyConnected", fusedActivationFunction=1)),
    "TRANSPOSE_CONV": ((3, 2, 3, 4), 0, options("TransposeConv", **STEPS)),
}


def operands_of(op, x, kernel, bias):
    return [[2, 6, 15, 3], kernel, x, bias] if op == "TRANSPOSE_CONV" else [x, kernel, bias]


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", LAYERS)
def test_integer_layers(check, rng, op, dtype):
    shape, axis, settings = LAYERS[op]
    x, kernel = quantized(rng, (2, 6, 8, 4), dtype), weights(rng, shape, dtype, axis)
    operands = operands_of(op, x, kernel, bias_for(rng, x, kernel, shape[axis]))
    check_op(check, op, operands, (dtype, grid(dtype, 9.0, -20)), settings)


@pytest.mark.parametrize("by_channel", [True, nightly(False)])
@pytest.mark.parametrize("op", ["CONV_2D", "FULLY_CONNECTED", nightly("DEPTHWISE_CONV_2D"), nightly("TRANSPOSE_CONV")])
def test_int8_weights_with_float_inputs(check, rng, op, by_channel):
    shape, axis, settings = LAYERS[op]
    x, kernel = rng.tensor((2, 6, 8, 4)), weights(rng, shape, "int8", axis)
    x[1] = 0
    if not by_channel and op in ("CONV_2D", "FULLY_CONNECTED"):
        kernel.q = 0.004, 0
    if op == "FULLY_CONNECTED":
        settings = options("FullyConnected", asymmetricQuantizeInputs=by_channel)
    check_op(check, op, operands_of(op, Fed(x), kernel, rng.tensor((shape[axis],))), "float32", settings)


@pytest.mark.parametrize(
    ("activation", "fill"), [("RELU6", 0.0), nightly("RELU", 0.0), nightly("RELU", -2.0), nightly("RELU_N1_TO_1", 0.0)]
)
@pytest.mark.parametrize("op", ["DEPTHWISE_CONV_2D", nightly("CONV_2D"), nightly("FULLY_CONNECTED")])
def test_int8_weights_behind_an_activation(check, rng, op, activation, fill):
    """The range of what cannot be negative is found more quickly."""
    file, (shape, axis, settings) = LiteFile(), LAYERS[op]
    settings = options("FullyConnected", asymmetricQuantizeInputs=True) if op == "FULLY_CONNECTED" else settings
    x, kernel = rng.tensor((2, 6, 8, 4)), weights(rng, shape, "int8", axis)
    x[1] = -1
    y = file.op(activation, [file.input("x", "float32", x.shape)])
    y = file.op("PADV2", [y, file.constant([[0, 0], [1, 1], [0, 2], [0, 0]]), file.constant(fill)])
    constants = file.constant(kernel.array, kernel.q), file.constant(rng.tensor((shape[axis],)))
    check.model(file.returns(file.op(op, [y, *constants], None, settings)).contents(), {"x": x})


@pytest.mark.nightly
@pytest.mark.parametrize("asymmetric", [False, True])
def test_batch_matmul_with_int8_weights(check, rng, asymmetric):
    kernel = Fixed(rng.integers(-127, 128, (8, 5)).astype(np.int8), (0.01, 0))
    settings = options("BatchMatMul", asymmetricQuantizeInputs=asymmetric)
    check_op(check, "BATCH_MATMUL", [Fed(rng.tensor((2, 3, 8))), kernel], "float32", settings)


@pytest.mark.nightly
def test_old_uint8_weights_mean_int8(check, rng):
    kernel = Fixed(rng.integers(-127, 128, (5, 8)).astype(np.int8).view(np.uint8), (0.01, 0))
    operands = [Fed(rng.tensor((3, 8))), kernel, rng.tensor((5,))]
    check_op(check, "FULLY_CONNECTED", operands, "float32", options("FullyConnected"))


@pytest.mark.nightly
def test_int4_weights(check, rng):
    file, x = LiteFile(), quantized(rng, (3, 6), "int8")
    kernel = file.constant(rng.integers(-7, 8, (5, 6)), (0.05, 0), "int4")
    inputs = [file.input("x", "int8", (3, 6), x.q), kernel, file.constant(np.zeros(5, np.int32), (x.q[0] * 0.05, 0))]
    y = file.op("FULLY_CONNECTED", inputs, file.tensor("int8", q=(0.02, 3)), options("FullyConnected"))
    check.model(file.returns(y).contents(), {"x": x.array})


POOL = options("Pool2D", strideW=2, strideH=2, filterWidth=3, filterHeight=2, fusedActivationFunction=2)
# The op's other operands, and its options. These keep their input's scale.
MOVING = {
    "AVERAGE_POOL_2D": ([], POOL),
    "MAX_POOL_2D": ([], POOL),
    "PAD": ([[[0, 0], [1, 2], [0, 1], [0, 0]]], None),
    "RESIZE_BILINEAR": ([[12, 16]], options("ResizeBilinear", halfPixelCenters=True)),
    "RESIZE_NEAREST_NEIGHBOR": ([[9, 5]], options("ResizeNearestNeighbor")),
    "GATHER": ([Fed(np.int32([5, 0]))], options("Gather", axis=1)),
    "SPACE_TO_BATCH_ND": ([[2, 3], [[0, 0], [1, 0]]], None),
    "REDUCE_MAX": ([[1]], options("Reducer")),
}


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "op", ["AVERAGE_POOL_2D", "PAD", *map(nightly, sorted(MOVING.keys() - {"AVERAGE_POOL_2D", "PAD"}))]
)
def test_ops_that_keep_their_scale(check, rng, op, dtype):
    x, (others, settings) = quantized(rng, (2, 6, 8, 4), dtype), MOVING[op]
    check_op(check, op, [x, *others], (dtype, x.q), settings)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_halves_of_an_average_round_as_in_litert(check, rng, dtype):
    """The cast shows the stored integers, which then have no margin."""
    file, x = LiteFile(), quantized(rng, (1, 8, 12, 4), dtype, zero=-40)
    pool = options("Pool2D", padding=VALID, strideW=1, strideH=1, filterWidth=3, filterHeight=2)
    y = file.op("AVERAGE_POOL_2D", [file.input("x", dtype, x.array.shape, x.q)], file.tensor(dtype, q=x.q), pool)
    check.model(file.returns(file.op("CAST", [y], file.tensor("int32"))).contents(), {"x": x.array})


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL", "MEAN", "SUM", "LEAKY_RELU", "RELU6", "QUANTIZE", "DEQUANTIZE"])
def test_ops_that_rescale(check, rng, op, dtype):
    x, y = quantized(rng, (2, 6, 8, 4), dtype), quantized(rng, (1, 8, 1), dtype, 3.0, -9)
    others, settings = {
        **{name: ([y], options(name.title(), fusedActivationFunction=1)) for name in ("ADD", "SUB", "MUL")},
        **dict.fromkeys(["MEAN", "SUM"], ([[1, 2]], options("Reducer"))),
        "LEAKY_RELU": ([], options("LeakyRelu", alpha=0.2)),
    }.get(op, ([], None))
    check_op(check, op, [x, *others], "float32" if op == "DEQUANTIZE" else (dtype, grid(dtype, 7.0, -30)), settings)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("op", "result", "settings"),
    [
        ("SOFTMAX", (1 / 256, -128), options("Softmax", beta=1.0)),
        ("LOG_SOFTMAX", (16 / 256, 127), None),
        ("LOGISTIC", (1 / 256, -128), None),
        ("TANH", (1 / 128, 0), None),
        ("L2_NORMALIZATION", (1 / 128, 0), options("L2Norm")),
        ("HARD_SWISH", (0.02, -100), None),
        ("GELU", (0.02, -100), options("Gelu")),
        ("EXP", (0.2, -128), None),
        ("ABS", (0.02, -128), None),
    ],
)
def test_int8_functions(check, rng, op, result, settings):
    check_op(check, op, [quantized(rng, (30, 20), "int8", 8.0)], ("int8", result), settings)


@pytest.mark.nightly
def test_ops_on_two_scales(check, rng):
    x, y = quantized(rng, (2, 8, 8), "uint8"), quantized(rng, (2, 8, 8), "uint8", 3.0, -9)
    check_op(check, "CONCATENATION", [x, y], ("uint8", x.q), options("Concatenation", axis=1))
    check_op(check, "LESS", [x, y], "bool")
    x, y = quantized(rng, (2, 8, 8), "int8"), quantized(rng, (2, 8, 8), "int8", 3.0, -9)
    check_op(check, "BATCH_MATMUL", [x, y], ("int8", (0.08, 2)), options("BatchMatMul", adjY=True))
    check_op(check, "PRELU", [x, y], ("int8", (0.03, 2)))
    check_op(check, "ARG_MAX", [x, -1], "int32", options("ArgMax", outputType=2))


def test_quantizing_floats(check, rng):
    x = np.concatenate([rng.tensor((50,)), np.arange(-9, 9, dtype=np.float32) / 64, np.float32([1e5, -1e5])])
    check_op(check, "QUANTIZE", [Fed(x)], ("int8", (1 / 32, 3)))
