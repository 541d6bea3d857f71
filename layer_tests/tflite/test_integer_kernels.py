"""Quantized layers in a row, which stay in bytes on ONNX, and the neighbours that onnxruntime might quantize too."""

import numpy as np
import pytest
from common.gates import nightly
from common.lite_files import LiteFile, options

import graphferry

GRID = 0.05, -7


def convolution(file, rng, x, *, activation=0):
    """Weights at both ends of their range, whose products saturate a kernel for signed bytes."""
    kernel = file.constant(rng.choice([-127, 127], (8, 3, 3, 8)).astype(np.int8), (np.full(8, 0.0009), 0))
    bias = file.constant(rng.integers(-999, 999, 8).astype(np.int32), (np.full(8, GRID[0] * 0.0009), 0))
    settings = options("Conv2D", strideW=1, strideH=1, fusedActivationFunction=activation)
    return file.op("CONV_2D", [x, kernel, bias], file.tensor("int8", q=GRID), settings)


def transposed(file, rng, x):
    kernel = file.constant(rng.integers(-127, 128, (8, 2, 2, 8)).astype(np.int8), (0.003, 0))
    settings = options("TransposeConv", strideW=1, strideH=1)
    shape = file.op("SHAPE", [x], file.tensor("int32"), options("Shape", outType=2))
    return file.op("TRANSPOSE_CONV", [shape, kernel, x], file.tensor("int8", q=GRID), settings)


def moved(op, *constants, settings=None):
    return lambda file, rng, x: file.op(op, [x, *map(file.constant, constants)], file.tensor("int8", q=GRID), settings)


STEPS = {
    "relu6": lambda file, rng, x: convolution(file, rng, x, activation=3),
    "sum": lambda file, rng, x: file.op("ADD", [x, convolution(file, rng, x)], file.tensor("int8", q=GRID)),
    "product": lambda file, rng, x: file.op("MUL", [x, x], file.tensor("int8", q=GRID)),
    "join": lambda file, rng, x: file.op(
        "CONCATENATION", [x, x], file.tensor("int8", q=GRID), options("Concatenation")
    ),
    "transposed": transposed,
    "pad": moved("PAD", [[0, 0], [1, 2], [0, 1], [0, 0]]),
    "pool": moved("MAX_POOL_2D", settings=options("Pool2D", strideW=2, strideH=2, filterWidth=3, filterHeight=3)),
    "slice": moved("SLICE", [0, 1, 0, 0], [-1, 3, -1, -1]),
    "swish": moved("HARD_SWISH"),
}


def network(rng, step, batch):
    file = LiteFile()
    x = file.input("x", "int8", (batch, 6, 5, 8), GRID)
    return file.returns(convolution(file, rng, STEPS[step](file, rng, convolution(file, rng, x))))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("step", ["sum", *map(nightly, sorted(STEPS.keys() - {"sum"}))])
@pytest.mark.parametrize("skip_pass", [None, nightly("all")])
def test_between_two_convolutions(check, rng, step, skip_pass):
    contents = network(rng, step, 2 if check.shapes == "static" else None).contents()
    check.options(skip_pass=skip_pass).model(contents, {"x": rng.integers(-128, 128, (2, 6, 5, 8)).astype(np.int8)})


def test_onnx_has_no_float_layer_left(tmp_path):
    file = network(np.random.default_rng(0), "pad", None).save(tmp_path / "model.tflite")
    kinds = [node.op_type for node in graphferry.convert(file).to_onnx().graph.node]
    assert (kinds.count("QLinearConv"), kinds.count("QuantizeLinear"), kinds.count("Conv")) == (2, 1, 0)
    graphferry.convert(file).save(tmp_path / "model.onnx")
    (empty,) = graphferry.load(tmp_path / "model.onnx")({"x": np.zeros((0, 6, 5, 8), np.int8)}).values()
    assert empty.shape == (0, 9, 6, 8)
