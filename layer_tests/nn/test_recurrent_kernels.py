"""The block kernels, and cuDNN's, which has no CPU kernel and is held to the Keras layer that calls it.

Reached through TensorFlow's functions: CudnnRNNV3.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from keras.src.backend.tensorflow import rnn as keras_backend

import graphferry

ops = tf.raw_ops


def lstm_weights(rng, dtype="float32"):
    shapes = {"w": (5, 8), "wci": [2], "wcf": [2], "wco": [2], "b": [8]}
    return {name: rng.tensor(shape, dtype, -1, 1) for name, shape in shapes.items()}


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("steps", "batch"), [(4, 3), nightly(1, 1)])
@pytest.mark.parametrize("attrs", [{"cell_clip": 0}, {"cell_clip": 0.5, "use_peephole": True}], ids=["plain", "all"])
def test_lstm(check, rng, steps, batch, attrs):
    weights = lstm_weights(rng)

    def kernels(x, count, **states):
        return [
            ops.LSTMBlockCell(x=x[0], **states, **weights, **attrs),
            ops.BlockLSTM(seq_len_max=np.int64(steps), x=x, **states, **weights, **attrs),
            ops.BlockLSTMV2(seq_len_max=count, x=x, **states, **weights, **attrs).h,
            ops.BlockLSTM(seq_len_max=count, x=x, **states, **weights, forget_bias=0.5, **attrs).cs,
        ]

    states = {name: rng.tensor((batch, 2)) for name in ("cs_prev", "h_prev")}
    check(kernels, x=rng.tensor((steps, batch, 3)), count=np.int64(steps - 1), **states)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [3, nightly(1)])
def test_gru_with_fed_weights(check, rng, batch):
    shapes = {"x": (batch, 3), "h_prev": (batch, 2), "w_ru": (5, 4), "w_c": (5, 2), "b_ru": [4], "b_c": [2]}
    check(ops.GRUBlockCell, **{name: rng.tensor(shape, low=-1, high=1) for name, shape in shapes.items()})


def test_state_of_another_batch(check, rng):
    states = {"cs_prev": rng.tensor((1, 2)), "h_prev": rng.tensor((2, 2))}
    check.raises("wrong shape", ops.LSTMBlockCell, x=rng.tensor((2, 3)), **states, **lstm_weights(rng))


def test_cell_rejects_an_empty_batch(check, rng):
    states = {name: rng.tensor((0, 2)) for name in ("cs_prev", "h_prev")}
    check.raises("is empty", ops.LSTMBlockCell, x=rng.tensor((0, 3)), **states, **lstm_weights(rng))


def test_block_lstm_becomes_the_runtime_layer(rng):
    weights = lstm_weights(rng)

    @tf.function(input_signature=[tf.TensorSpec([None, None, 3])])
    def layer(x):
        zeros = tf.zeros([tf.shape(x)[1], 2])
        return ops.BlockLSTMV2(seq_len_max=tf.shape(x, tf.int64)[0], x=x, cs_prev=zeros, h_prev=zeros, **weights).h

    assert 'op_type: "LSTM"' in str(graphferry.convert(layer).to_onnx())


def run(function, check, folder, x):
    path = folder / {"onnx": "model.onnx", "openvino": "model.xml"}[check.target]
    shape = x.shape if check.shapes == "static" else [None, None, x.shape[2]]
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec(shape, name="x"))
    # `check` would run the graph in TensorFlow, so --require-all-ops has to be told of its ops here.
    check._setting.ops.update(op.type for op in concrete.graph.get_operations())
    graphferry.convert(concrete).save(path)
    return list(graphferry.load(path)({"x": x}).values())


@pytest.mark.nightly(shapes="static")
@pytest.mark.grid(device="CPU", precision="FP32")
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
@pytest.mark.parametrize("backwards", [False, nightly(True)])
def test_cudnn_as_keras_calls_it(check, rng, tmp_path, kind, backwards):
    x, mask = rng.tensor((3, 4, 5)), np.arange(4) < np.array([[4], [1], [3]])
    options = {"return_sequences": True, "return_state": True, "zero_output_for_mask": True, "go_backwards": backwards}
    layer = getattr(keras.layers, kind)(2, bias_initializer="random_normal", **options)
    first = [tf.constant(rng.tensor((3, 2))) for _ in range(2 if kind == "LSTM" else 1)]
    want = layer(x, mask=tf.constant(mask), initial_state=first)
    weights = list(map(tf.constant, layer.get_weights()))

    def on_gpu(x):
        kernel = getattr(keras_backend, f"_cudnn_{kind.lower()}")
        _, outputs, states = kernel(x, *first, *weights, mask, False, backwards, True)
        return outputs, states

    for got, expected in zip(run(on_gpu, check, tmp_path, x), want, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.grid(device="CPU", precision="FP32", shapes="dynamic")
def test_cudnn_without_lengths(check, rng, tmp_path):
    x, layer = rng.tensor((3, 4, 5)), keras.layers.LSTM(2, return_sequences=True)
    want = layer(x)
    kernel, feedback, bias = layer.get_weights()
    params = np.concatenate([kernel.T.ravel(), feedback.T.ravel(), bias * 0.25, bias * 0.75])

    def on_gpu(x):
        zeros, steps = tf.zeros([1, tf.shape(x)[0], 2]), tf.transpose(x, [1, 0, 2])
        results = (
            op(input=steps, input_h=zeros, input_c=zeros, params=params) for op in (ops.CudnnRNN, ops.CudnnRNNV2)
        )
        return [tf.transpose(result.output, [1, 0, 2]) for result in results]

    np.testing.assert_allclose(run(on_gpu, check, tmp_path, x), [want, want], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("layers", "attrs"), [(2, {}), (2, {"direction": "bidirectional"}), (1, {"rnn_mode": "rnn_tanh"})]
)
def test_other_cudnn_layouts_are_refused(layers, attrs):
    @tf.function(input_signature=[tf.TensorSpec([4, 1, 3])])
    def on_gpu(x):
        zeros = tf.zeros([layers, 1, 2])
        return ops.CudnnRNN(input=x, input_h=zeros, input_c=zeros, params=tf.zeros(104), **attrs).output

    with pytest.raises(graphferry.ConversionError, match="use_cudnn=False"):
        graphferry.convert(on_gpu)


@pytest.mark.nightly
@pytest.mark.grid(precision="FP32")
def test_the_advised_layers_convert(check, rng):
    both_ways = keras.layers.Bidirectional(keras.layers.LSTM(2, return_sequences=True, use_cudnn=False))
    model = keras.Sequential([keras.Input((4, 3), name="x"), both_ways, keras.layers.GRU(2, use_cudnn=False)])
    check.model(model, {"x": rng.tensor((2, 4, 3))})
