"""Select TF ops among builtin ones: above all the tensor lists of recurrent layers with open sizes."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.lite_files import LiteFile, options
from keras import layers

import graphferry
from graphferry.frontends.tflite.program import open_program
from graphferry.support.options import SourceOptions
from graphferry.testing.lite import to_lite

pytestmark = pytest.mark.grid(shapes="static")


def lite_file(function, *shape, dtype=tf.float32):
    concrete = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape, dtype, "x"))
    contents = to_lite(concrete, {}, "select_ops")
    assert b"Flex" in contents
    return contents


def running_sums(x):
    """One list is only written, and the other is read as well, inside a branch."""

    def step(i, written, sums):
        sums = tf.cond(x[i, 0] > 0, lambda: sums.write(i + 1, sums.read(i) + x[i]), lambda: sums.write(i + 1, x[i]))
        return i + 1, written.write(i, tf.math.erf(x[i])), sums

    count = tf.shape(x)[0]
    sums = tf.TensorArray(x.dtype, count + 1, clear_after_read=False).write(0, tf.zeros_like(x[0]))
    _, *lists = tf.while_loop(lambda i, *_: i < count, step, (0, tf.TensorArray(x.dtype, count), sums))
    return [each.stack() for each in lists]


@pytest.mark.nightly
def test_lists_in_a_branch_inside_a_loop(check, rng):
    check.model(lite_file(running_sums, None, None), *({"x": rng.tensor(shape)} for shape in [(5, 3), (1, 2)]))


@pytest.mark.nightly
@pytest.mark.parametrize(
    "make",
    [
        lambda: [layers.LSTM(6, return_sequences=True), layers.LSTM(3)],
        lambda: [layers.Bidirectional(layers.LSTM(6, return_sequences=True))],
        lambda: [layers.Masking(), layers.GRU(6)],
    ],
    ids=["stacked", "bidirectional", "masked"],
)
def test_recurrent_layers_with_open_sizes(check, rng, make):
    model = keras.Sequential([keras.Input((None, 4)), *make(), layers.Dense(2)])
    requests = [rng.tensor((batch, steps, 4)) for batch, steps in [(2, 5), (1, 1), (3, 9)]]
    requests[0][1, 3:] = 0
    check.model(lite_file(lambda x: model(x), None, None, 4), *({"x": x} for x in requests))


@pytest.mark.nightly
def test_the_oracle_gives_what_the_function_does(tmp_path, rng):
    (file := tmp_path / "model.tflite").write_bytes(lite_file(running_sums, None, 3))
    results = open_program(file, SourceOptions()).oracle().run({"x": (x := rng.tensor((6, 3)))})
    for position, want in enumerate(running_sums(tf.constant(x))):
        np.testing.assert_allclose(results[f"output_{position}"], want, atol=1e-6)


@pytest.mark.nightly
def test_verify_runs_strings_and_a_builtin_table(tmp_path):
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "bc"], np.int64([1, 2])), -1)
    spec = [tf.TensorSpec([None], tf.string, "x")]
    module.serve = tf.function(lambda x: module.table.lookup(tf.strings.lower(x)) * 2, spec)
    tf.saved_model.save(module, tmp_path / "saved", module.serve)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved"))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    (file := tmp_path / "model.tflite").write_bytes(converter.convert())
    report = graphferry.verify(file, data={"x": np.array(["A", "bC", "d"])})
    assert report.ok, report


def test_a_recurrent_op_inside_a_loop_is_refused(tmp_path):
    """LiteRT would carry its state from one iteration to the next."""
    main = LiteFile()
    condition, body = main.subgraph(), main.subgraph()
    x, y, z = (each.input("x", "float32", (1, 1, 1)) for each in (main, condition, body))
    condition.returns(condition.op("LESS", [y, condition.constant(9.0)], condition.tensor("bool")))
    inputs = [z, body.constant([[2.0]]), body.constant([[1.0]]), body.constant([1.0])]
    body.returns(body.op("UNIDIRECTIONAL_SEQUENCE_RNN", [*inputs, body.tensor(shape=(1, 1), isVariable=True)]))
    main.returns(main.op("WHILE", [x], None, options("While", condSubgraphIndex=1, bodySubgraphIndex=2)))
    with pytest.raises(graphferry.ConversionError, match="cannot be kept inside a branch or loop"):
        graphferry.convert(main.save(tmp_path / "model.tflite"))
