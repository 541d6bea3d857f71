"""Quantization, on the ties between levels and on the floats beside them.

Reached through TensorFlow's functions: Dequantize, QuantizeV2.
"""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

ops = tf.raw_ops
RANGES = [(-1.3, 2.1), (0.0, 255.0), (0.4, 3.0), (-6.0, -0.1)]


def ties(low, high, bits=8):
    """Every half step of each range that the ops may settle on, and its two neighbours."""
    top = 2**bits - 1
    steps = [(high - low) / top, (high - low) / (top - 1), (max(high, 0) - min(low, 0)) / top, high / top]
    steps += [high / (top // 2), low / (top // 2), low / (top // 2 + 1)]
    halves = np.float32(np.outer(steps, np.arange(-2 * top - 4, 2 * top + 5) / 2)).ravel()
    halves = np.concatenate([halves, halves + np.float32(low)])
    halves = halves[halves != 0]
    return np.concatenate([halves, np.nextafter(halves, np.inf), np.nextafter(halves, -np.inf), np.float32([0, 1e9])])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("limits", [RANGES[0], *map(nightly, RANGES[1:])], ids=str)
@pytest.mark.parametrize(("bits", "narrow"), [(8, False), nightly(8, True), nightly(4, True), nightly(11, False)])
def test_fake_quant(check, limits, bits, narrow):
    def quantized(x, low, high):
        attrs = {"num_bits": bits, "narrow_range": narrow}
        columns = tf.stack([x, x, x], -1)
        return [
            ops.FakeQuantWithMinMaxArgs(inputs=x, min=limits[0], max=limits[1], **attrs),
            *(ops.FakeQuantWithMinMaxVars(inputs=x, min=a, max=b, **attrs) for a, b in [limits, (low, high), (0, 0)]),
            *(
                ops.FakeQuantWithMinMaxVarsPerChannel(inputs=columns, min=[a, -1, 0], max=[b, 1, 0], **attrs)
                for a, b in [limits, (low, high)]
            ),
        ]

    x = np.append(ties(*limits, bits), np.float32([np.nan, np.inf, -np.inf]))
    check(quantized, x=x, low=limits[0], high=limits[1])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("limits", [RANGES[0], *map(nightly, RANGES[1:])], ids=str)
def test_quantize_and_dequantize(check, limits):
    def quantized(x, low, high, bits):
        given = {"input": x, "input_min": low, "input_max": high}
        fixed = {"input": x, "input_min": limits[0], "input_max": limits[1]}
        return [
            ops.QuantizeAndDequantizeV2(**fixed, range_given=True),
            ops.QuantizeAndDequantizeV2(**given, range_given=True, round_mode="HALF_UP", narrow_range=True),
            ops.QuantizeAndDequantizeV3(**given, num_bits=bits),
            ops.QuantizeAndDequantizeV4(**given, range_given=True, signed_input=False),
            ops.QuantizeAndDequantizeV4(**given, range_given=False, num_bits=6),
        ]

    check(quantized, x=ties(*limits)[:-1], low=limits[0], high=limits[1], bits=8)


def test_16_bit_floats_have_no_kernel():
    function = tf.function(lambda x: tf.quantization.quantize_and_dequantize_v2(x, 0, 1), autograph=False)
    with pytest.raises(graphferry.ConversionError, match="cast to float32"):
        graphferry.convert(function.get_concrete_function(tf.TensorSpec([2], tf.float16)))


@pytest.mark.nightly
@pytest.mark.parametrize(("batch", "dtype"), [(2, "float32"), (0, "float32"), (2, "float64")])
def test_along_an_axis(check, rng, batch, dtype):
    def quantized(x, low, high):
        results = [
            ops.QuantizeAndDequantizeV3(input=x, input_min=low, input_max=high, num_bits=8, axis=1),
            ops.QuantizeAndDequantizeV4(input=x, input_min=low, input_max=high, range_given=False, axis=1),
        ]
        for mode in ("MIN_COMBINED", "SCALED") if dtype == "float32" else ():
            parts = tf.quantization.quantize(x, low, high, tf.qint8, mode, axis=1)
            results += [*parts, tf.quantization.dequantize(*parts, mode, axis=1)]
        return results

    check(
        quantized,
        x=rng.tensor((batch, 3, 4), dtype),
        low=rng.tensor([3], dtype, high=0),
        high=rng.tensor([3], dtype, 0),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("limits", [RANGES[0], *map(nightly, [*RANGES[1:], (0.0, 0.0)])], ids=str)
@pytest.mark.parametrize("dtype", ["quint8", "qint8", nightly("qint16"), nightly("quint16")])
def test_quantize(check, limits, dtype):
    def round_trips(x, low, high):
        results, away = [], "HALF_AWAY_FROM_ZERO"
        modes = [("MIN_COMBINED", away), ("MIN_FIRST", away), ("SCALED", away), ("SCALED", "HALF_TO_EVEN")]
        for (mode, rounding), (a, b, narrow) in itertools.product(modes, [(low, high, False), (*limits, True)]):
            # oneDNN's kernel departs from the documented result in these two cases. A narrow range keeps it away.
            narrow = narrow or mode == "MIN_FIRST" or rounding != away
            parts = tf.quantization.quantize(x, a, b, tf.as_dtype(dtype), mode, rounding, narrow_range=narrow)
            results += [*parts, tf.quantization.dequantize(*parts, mode, narrow_range=narrow)]
        return results

    check(round_trips, x=ties(*limits), low=limits[0], high=limits[1])


@pytest.mark.nightly(shapes="static")
def test_stored_weights(check, rng):
    weights = rng.tensor((3, 4), "uint8")

    def layer(x):
        stored = tf.constant(weights, tf.quint8)
        return [x @ tf.quantization.dequantize(stored, -1.1, 0.7, mode) for mode in ("MIN_FIRST", "MIN_COMBINED")]

    check(layer, x=rng.tensor((2, 3)))


def dense_layers(x, weights):
    """With weights for the whole tensor, for each column, transposed, and of too many bits for a byte."""
    fake_quant, limits = tf.quantization.fake_quant_with_min_max_vars, np.abs(weights).max(0)
    columns = tf.quantization.fake_quant_with_min_max_vars_per_channel(weights, -limits / 2, limits, narrow_range=True)
    rows = tf.reshape(fake_quant(x, -1.3, 2.1), [-1, len(weights)])
    symmetric = tf.quantization.quantize_and_dequantize_v2(x, -3, 3, range_given=True)
    return [
        rows @ fake_quant(weights, -1, 1),
        rows @ columns,
        tf.matmul(symmetric, tf.quantization.quantize_and_dequantize_v2(weights.T, 0, 0), transpose_b=True),
        rows @ fake_quant(weights, -1, 1, num_bits=9),
    ]


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [3, 0])
def test_quantized_dense_layers(check, rng, batch):
    x, weights = rng.tensor((batch, 2, 24)), rng.tensor((24, 5), low=-1, high=1)
    x[:1, 0, 3], x[:1, 1, 4] = np.nan, np.inf
    check(lambda x: dense_layers(x, weights), x=x)


def test_onnx_multiplies_them_in_integers(rng):
    weights = rng.tensor((24, 5), low=-1, high=1)
    layers = tf.function(lambda x: dense_layers(x, weights), input_signature=[tf.TensorSpec([None, 2, 24])])
    kinds = [node.op_type for node in graphferry.convert(layers).to_onnx().graph.node]
    assert (kinds.count("MatMulInteger"), kinds.count("MatMul")) == (3, 1)


def test_32_bits(check, rng):
    def round_trip(x):
        return tf.quantization.dequantize(*tf.quantization.quantize(x, -5.0, 5.0, tf.qint32))

    check(round_trip, x=rng.tensor([9]))
    check.refuses("top of a 32-bit range", round_trip, x=[5.0])


def test_bad_data(check, rng):
    def quantize(x, low, high):
        return tf.quantization.quantize(x, low, high, tf.qint8)

    def v3(x, low, high, bits):
        return ops.QuantizeAndDequantizeV3(input=x, input_min=low, input_max=high, num_bits=bits)

    def per_channel(x, low):
        return ops.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=low, max=-low)

    check.raises("exceeds max_range", quantize, x=[1.0], low=2.0, high=1.0)
    check.refuses("NaN", quantize, x=[np.nan], low=0.0, high=1.0)
    check.raises("exceeds input_max", v3, x=[1.0], low=2.0, high=1.0, bits=8)
    check.raises("num_bits", v3, x=[1.0], low=0.0, high=1.0, bits=0)
    check.raises("wrong shape", per_channel, x=rng.tensor((2, 3)), low=[-1.0])


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic", precision="FP32")
def test_ranges_that_are_one_number_repeated(check, rng):
    def build(x):
        low, high = (tf.fill(tf.shape(x)[-1:], limit) for limit in (-1.3, 2.1))
        return tf.quantization.fake_quant_with_min_max_vars_per_channel(x, low, high, num_bits=4)

    check.options(exact=True)(build, x=rng.tensor((2, 3)))
