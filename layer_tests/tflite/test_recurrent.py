"""Recurrent ops on integers, in both directions, and of one step for each request."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.lite_files import LEFT_OUT, LiteFile, options

import graphferry
from graphferry.frontends.tflite.program import open_program
from graphferry.support.options import SourceOptions
from graphferry.targets import TARGETS
from graphferry.testing.lite import to_lite

UNITS, FEATURES, TANH, RELU = 8, 4, 4, 1


def random_bytes(rng, *shape):
    return rng.integers(-127, 128, shape).astype(np.int8)


def require_the_same(file, requests, suffix, tmp_path, *, levels=0, **flags):
    """The requests go through one model, whose state is carried if there is one."""
    oracle = open_program(file, SourceOptions(**flags)).oracle()
    graphferry.convert(file, **flags).save(converted := tmp_path / f"model{suffix}")
    model = graphferry.load(converted)
    for feeds in requests:
        got = model(feeds)
        for name, want in oracle.run(feeds).items():
            np.testing.assert_allclose(got[name], want, rtol=0, atol=2e-5 if want.dtype.kind == "f" else levels)


def lstm_weights(file, rng, *, in_int8=False, coupled=False):
    """The inputs of an LSTM from its weights to its projection."""

    def gates(*shape, scale):
        def one():
            if len(shape) == 1 and in_int8:
                return file.constant(rng.integers(-3000, 3000, shape).astype(np.int32), (scale, 0))
            if in_int8:
                return file.constant(random_bytes(rng, *shape), (scale * rng.uniform(0.5, 2), 0))
            return file.constant(rng.tensor(shape, low=-0.6, high=0.6))

        return [LEFT_OUT if coupled else one(), one(), one(), one()]

    matrices = [*gates(UNITS, FEATURES, scale=0.01), *gates(UNITS, UNITS, scale=0.005)]
    return [*matrices, *[LEFT_OUT] * 3, *gates(UNITS, scale=1e-4), LEFT_OUT, LEFT_OUT]


def states(file, batch):
    return [file.tensor(shape=(batch, UNITS), isVariable=True) for _ in range(2)]


@pytest.mark.parametrize("suffix", [".onnx", nightly(".xml")])
@pytest.mark.parametrize(
    ("cell_bits", "cell_clip", "coupled"), [(4, 10.0, False), *(nightly(n, 0.0, n == 2) for n in range(7))]
)
def test_an_integer_lstm_is_bit_exact(rng, tmp_path, suffix, cell_bits, cell_clip, coupled):
    path = integer_lstm(rng, cell_bits, cell_clip, coupled).save(tmp_path / "lstm.tflite")
    require_the_same(path, [{"x": random_bytes(rng, 16, 200, FEATURES)} for _ in range(2)], suffix, tmp_path)


def test_cells_too_small_for_litert_are_refused(rng, tmp_path):
    with pytest.raises(graphferry.ConversionError, match="no tanh for cells"):
        graphferry.convert(integer_lstm(rng, -1, 0.0, coupled=False).save(tmp_path / "lstm.tflite"))


def integer_lstm(rng, cell_bits, cell_clip, coupled):
    file, hidden = LiteFile(), (0.0071, -3)
    inputs = [file.input("x", "int8", (16, 200, FEATURES), (0.03, 5))]
    inputs += lstm_weights(file, rng, in_int8=True, coupled=coupled)
    inputs.append(file.tensor("int8", (16, UNITS), hidden, isVariable=True))
    inputs.append(file.tensor("int16", (16, UNITS), (2.0 ** (cell_bits - 15), 0), isVariable=True))
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=cell_clip)
    y = file.op("UNIDIRECTIONAL_SEQUENCE_LSTM", [*inputs, *[LEFT_OUT] * 4], file.tensor("int8", (), hidden), settings)
    file.graph.operators[0].intermediates = [*(file.tensor() for _ in range(4)), file.tensor("int8", (), hidden)]
    return file.returns(y)


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_keras_lstms_that_the_converter_has_quantized(check, rng):
    keras = pytest.importorskip("tf_keras", reason="Keras 3 layers are not fused")
    layers, x = keras.layers, rng.tensor((2, 30, FEATURES))
    model = keras.Sequential([layers.Bidirectional(layers.LSTM(16, return_sequences=True)), layers.LSTM(8)])
    model.build(x.shape)
    # From the seed, and large enough that the cells pass 1/2. Below that, LiteRT has no tanh for them.
    model.set_weights([rng.tensor(each.shape, low=-0.6, high=0.6) for each in model.get_weights()])
    concrete = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec(x.shape, name="x"))
    check.model(to_lite(concrete, {"x": x}, "int8"), {"x": x}, {"x": rng.tensor(x.shape)})


def bidirectional(rng, rows, *, merged, time_major):
    file, batch = LiteFile(), 6 if time_major else rows
    inputs = [file.input("x", "float32", (rows, 6, FEATURES)), *lstm_weights(file, rng), *lstm_weights(file, rng)]
    inputs += [*states(file, batch), *states(file, batch), *[LEFT_OUT] * 9]
    settings = options("BidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=0.7)
    settings.mergeOutputs, settings.timeMajor = merged, time_major
    outputs = file.op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [file.tensor() for _ in range(2 - merged)], settings)
    return file.returns(*outputs)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize(
    ("rows", "merged", "time_major"), [(1, True, False), nightly(3, False, False), nightly(3, True, True)]
)
def test_bidirectional_lstm(check, rng, rows, merged, time_major):
    file = bidirectional(rng, rows, merged=merged, time_major=time_major)
    check.model(file.contents(), {"x": rng.tensor((rows, 6, FEATURES))})


def test_a_batch_that_the_bidirectional_kernel_mixes_up_is_refused(rng, tmp_path):
    with pytest.raises(graphferry.ConversionError, match="one sequence at a time"):
        graphferry.convert(bidirectional(rng, 2, merged=True, time_major=False).save(tmp_path / "model.tflite"))


def one_lstm_step(file, rng):
    inputs = [file.input("x", "float32", (2, FEATURES)), *lstm_weights(file, rng), *states(file, 2)]
    return file.op("LSTM", inputs, None, options("LSTM", fusedActivationFunction=TANH, cellClip=0.7))


def one_rnn_step(file, rng):
    weights = [file.constant(rng.tensor(shape, low=-0.6, high=0.6)) for shape in [(8, FEATURES), (8, 8), (8,)]]
    inputs = [file.input("x", "float32", (2, FEATURES)), *weights, states(file, 2)[0]]
    return file.op("RNN", inputs, None, options("RNN", fusedActivationFunction=TANH))


def svdf(file, rng, *, small_weights=False):
    def weights(*shape):
        if small_weights:
            return file.constant(random_bytes(rng, *shape), (0.01, 0))
        return file.constant(rng.tensor(shape, low=-0.6, high=0.6))

    inputs = [file.input("x", "float32", (2, FEATURES)), weights(6, FEATURES), weights(6, 5)]
    inputs += [file.constant(rng.tensor((3,))), file.tensor(shape=(2, 30), isVariable=True)]
    return file.op("SVDF", inputs, None, options("SVDF", rank=2, fusedActivationFunction=RELU))


def svdf_with_int8_weights(file, rng):
    return svdf(file, rng, small_weights=True)


def integer_svdf(file, rng):
    inputs = [
        file.input("x", "int8", (2, FEATURES), (0.02, 7)),
        file.constant(random_bytes(rng, 6, FEATURES), (0.01, 0)),
    ]
    inputs.append(file.constant(rng.integers(-500, 500, (6, 5)).astype(np.int16), (0.002, 0)))
    inputs.append(file.constant(np.int32([900_000, -400_000, 0]), (1.4e-6, 0)))
    inputs.append(file.tensor("int16", (2, 30), (0.0007, 0), isVariable=True))
    settings = options("SVDF", rank=2, fusedActivationFunction=RELU)
    return file.op("SVDF", inputs, file.tensor("int8", (), (0.1, -9)), settings)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static", device="CPU", precision="FP32")
@pytest.mark.parametrize("build", [one_lstm_step, one_rnn_step, svdf, nightly(svdf_with_int8_weights), integer_svdf])
def test_an_op_of_one_step_needs_its_state(check, rng, tmp_path, build):
    file = LiteFile()
    path = file.returns(build(file, rng)).save(tmp_path / "step.tflite")
    with pytest.raises(graphferry.ConversionError, match="--state"):
        graphferry.convert(path)
    shape = 2, FEATURES
    requests = [{"x": random_bytes(rng, *shape) if build is integer_svdf else rng.tensor(shape)} for _ in range(8)]
    require_the_same(path, requests, TARGETS[check.target].suffix, tmp_path, levels=1, state=True)
    # `check` carries no state, so --require-all-ops has to be told of the op here.
    check._setting.ops.update(node.op for node in open_program(path, SourceOptions(state=True)).operators)
