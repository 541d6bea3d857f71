"""Keras files and models, and functions passed in Python."""

import gc
import tempfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from graphferry import ConversionError, InputError
from tests.sources import IDS, TABLE, Lookup, assert_converts, lookup_graph, save_lookup

BATCH = IDS.reshape(2, 2)
IDS_SPEC = tf.TensorSpec([None], tf.int32)


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    ids = keras.Input((2,), dtype="int32", name="ids")
    hidden = keras.layers.Dropout(0.5)(keras.layers.Embedding(6, 3)(ids))
    return keras.Model(ids, {"score": keras.layers.Dense(2)(hidden)})


def assert_is(source, model):
    assert_converts(source, {"ids": BATCH}, model(BATCH), tolerance=1e-5)


def test_model_object(model, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert_is(model, model)
    gc.collect()
    assert not list(tmp_path.glob("graphferry-*"))


def test_exported_model(model, tmp_path):
    model.export(tmp_path, verbose=False)
    assert_is(tmp_path, model)


@pytest.mark.parametrize("name", ["model.keras", "model.h5", nightly("MODÈLE.KERAS")])
def test_file(model, tmp_path, name):
    model.save(saved := tmp_path / name.lower())
    assert_is(saved.rename(tmp_path / name), model)


@pytest.mark.nightly
def test_sequential_model_with_a_lookup(tmp_path):
    layers = [keras.layers.StringLookup(vocabulary=["a", "b"]), keras.layers.Embedding(3, 2)]
    model = keras.Sequential([keras.Input((2,), dtype="string", name="words"), *layers])
    model.save(tmp_path / "model.keras")
    words = np.array([[b"b", b"z"]], object)
    assert_converts(tmp_path / "model.keras", {"words": words}, {"output_0": model(tf.constant(words))})


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_lambda_in_a_file_is_not_run(tmp_path, capsys, name):
    mark = tmp_path / "ran"
    layer = keras.layers.Lambda(lambda x, mark: (open(mark, "w").close(), x)[1], (2,), arguments={"mark": str(mark)})
    keras.Sequential([keras.Input((2,)), layer]).save(tmp_path / name)
    mark.unlink(missing_ok=True)
    with pytest.raises(InputError, match=r"(?s)safe mode.*pass the model to graphferry.convert"):
        graphferry.convert(tmp_path / name)
    assert not mark.exists()


def test_old_keras_is_not_trusted(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.h5")
    monkeypatch.setattr(keras, "__version__", "3.9.2")
    with pytest.raises(InputError, match="may run code"):
        graphferry.convert(tmp_path / "model.h5")


@pytest.mark.nightly
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_several_inputs_and_the_same_bytes_each_time(tmp_path, name):
    inputs = [keras.Input((3,), name="user"), keras.Input((3,), name="item")]
    model = keras.Model(inputs, [keras.layers.Dense(2)(inputs[0]), keras.layers.Dense(1)(inputs[1])])
    model.save(tmp_path / name)
    expected = dict(zip(["output_0", "output_1"], model([TABLE, -TABLE]), strict=True))
    assert_converts(tmp_path / name, {"user": TABLE, "item": -TABLE}, expected, tolerance=1e-5)
    assert graphferry.convert(tmp_path / name).to_onnx() == graphferry.convert(tmp_path / name).to_onnx()


def test_damaged_files(model, tmp_path):
    model.save(file := tmp_path / "model.keras")
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match="Keras cannot load"):
        graphferry.convert(file)
    file.write_text("<html>")
    with pytest.raises(InputError, match="is not a Keras file"):
        graphferry.convert(file)
    model.save_weights(tmp_path / "model.weights.h5")
    with pytest.raises(InputError, match="holds weights only"):
        graphferry.convert(tmp_path / "model.weights.h5")


def test_model_that_was_never_built():
    with pytest.raises(ConversionError, match="build the model"):
        graphferry.convert(keras.Sequential([keras.layers.Dense(2)]))


def test_graph_def():
    assert_converts(lookup_graph(), {"ids:0": IDS}, {"rows:0": TABLE[IDS]})


def test_function_with_a_variable():
    module = Lookup()
    assert_converts(module.rows, {"ids": IDS}, {"rows": TABLE[IDS]})
    assert_converts(module.rows, {"ids": IDS}, {"lookup:0": TABLE[IDS]}, outputs="lookup")


def test_function_keeps_the_values_it_had():
    module = Lookup()
    model = graphferry.convert(module.rows)
    before = model.to_onnx()
    module.table.assign_add(TABLE)
    assert model.to_onnx() == before


def test_concrete_function_with_captures_and_structure():
    table = tf.constant(np.tile(TABLE, (100, 1)))

    @tf.function
    def function(pair, axis):
        return [
            tf.gather(table, pair["b"], axis=axis),
            None,
            tf.RaggedTensor.from_row_splits(pair["a"], [0, 1, 4], validate=False),
        ]

    concrete = function.get_concrete_function(
        {"a": tf.TensorSpec([4], tf.int32, "a"), "b": tf.TensorSpec([None], tf.int32, "b")}, 0
    )
    rows, _, ragged = function({"a": IDS, "b": IDS[:2]}, 0)
    expected = {"output_0": rows, "output_1": ragged.values, "output_2": ragged.row_splits}
    assert_converts(concrete, {"a": IDS, "b": IDS[:2]}, expected)


def test_function_with_a_table():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["b", "a"], [4, 5]), -1)
    function = tf.function(lambda words: table.lookup(words), [tf.TensorSpec([None], tf.string)])
    words = np.array([b"a", b"c"], object)
    assert_converts(function, {"words": words}, {"output_0": function(words)})


def test_signature_of_a_loaded_model(tmp_path):
    loaded = tf.saved_model.load(save_lookup(tmp_path))
    for function in (loaded.signatures["serving_default"], loaded.rows):
        assert_converts(function, {"ids": IDS}, {"rows": TABLE[IDS]})


def test_function_that_changes_a_variable():
    total = tf.Variable(0)
    with pytest.raises(ConversionError, match="changes a variable"):
        graphferry.convert(tf.function(lambda ids: total.assign_add(ids[0]), [IDS_SPEC]))


def test_what_cannot_be_converted():
    with pytest.raises(InputError, match="input_signature"):
        graphferry.convert(tf.function(lambda x: x))
    with pytest.raises(InputError, match=r"(?s)a dict cannot be converted.*pass a path"):
        graphferry.convert({})


def test_augmentation_is_off(tmp_path):
    model = keras.Sequential([keras.Input((2, 3, 1), name="image"), keras.layers.RandomFlip()])
    model.save(tmp_path / "model.keras")
    images = TABLE.reshape(3, 2, 3, 1)
    assert_converts(tmp_path / "model.keras", {"image": images}, {"output_0": images})


class Doubling(keras.layers.Layer):
    def call(self, x):
        return 2 * x


class Eager(keras.Model):
    def call(self, x):
        return x * x.numpy().max() if tf.inside_function() else x


def test_what_keras_says_is_plain_and_whole(tmp_path):
    model = keras.Sequential([keras.Input((3,), name="x"), Doubling()])
    model.save(tmp_path / "model.keras")
    (eager := Eager())(TABLE)
    for source, cause in ((tmp_path / "model.keras", "Could not locate class 'Doubling'"), (eager, "numpy")):
        with pytest.raises(graphferry.GraphferryError, match=cause) as caught:
            graphferry.convert(source)
        said = " ".join(caught.value.details)
        assert said.isprintable()
        assert "{" not in said
        assert said[-1] in ".'"
    loaded = keras.saving.load_model(tmp_path / "model.keras", custom_objects={"Doubling": Doubling})
    assert_converts(loaded, {"x": TABLE}, {"output_0": 2 * TABLE})


def test_model_that_tf_saved_model_save_wrote(tmp_path):
    """Its saver restores copies of the weights, which the signature does not read."""
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4), keras.layers.Dense(2, bias_initializer="ones")])
    module = tf.Module()
    module.model = model
    tf.saved_model.save(module, tmp_path, tf.function(lambda x: {"y": model(x)}, [tf.TensorSpec([None, 3])]))
    x = np.float32([[1, 2, 3]])
    assert_converts(tmp_path, {"x": x}, {"y": model(x).numpy()}, tolerance=1e-5)


def test_a_folder_that_is_not_zipped(model, tmp_path):
    model.save(tmp_path / "model", zipped=False)
    assert_is(tmp_path / "model", model)


def test_inputs_keep_their_order():
    inputs = [keras.Input((1,), name=name) for name in ("user", "Item_10", "age")]
    model = keras.Model(inputs, inputs[0] - 2 * inputs[1] + 5 * inputs[2])
    feeds = {tensor.name: np.float32([[number]]) for number, tensor in enumerate(inputs, 1)}
    assert_converts(model, feeds, {"output_0": model(list(feeds.values()))})


class Subclassed(keras.Model):
    def __init__(self, step):
        super().__init__()
        self.step, self.dense = step, keras.layers.Dense(2)

    def call(self, x, training=None):
        return self.dense(self.step(x))


class Masked(keras.Model):
    def call(self, x, attention_mask=None):
        x = keras.ops.cast(x, "float32")
        return x if attention_mask is None else x * attention_mask


LARGE_IDS = np.int64([[2**24 + 1, 3]])


def test_a_subclassed_model_of_floats():
    model, x = Subclassed(keras.layers.Flatten()), TABLE.reshape(2, 3, 3)
    want = model(x)
    assert_converts(model, {"args_0": x}, {"output_0": want}, tolerance=1e-5)


@pytest.mark.parametrize(
    ("make", "more"),
    [
        (lambda: Subclassed(lambda ids: ids % 7), {}),
        (lambda: Subclassed(keras.layers.IntegerLookup(vocabulary=[2**24, 2**24 + 1], output_mode="multi_hot")), {}),
        (Masked, {"attention_mask": np.float32([[0, 1]])}),
    ],
)
def test_a_signature_that_is_not_known_is_asked_for(make, more):
    model = make()
    want = model(LARGE_IDS, **more)
    with pytest.raises(ConversionError, match=r"(?s)signature .* is unknown.*input_signature"):
        graphferry.convert(model)
    specs = [tf.TensorSpec([None, 2], array.dtype, name) for name, array in {"ids": LARGE_IDS, **more}.items()]
    served = tf.function(lambda *inputs: model(*inputs, training=False), specs, autograph=False)
    assert_converts(served, {"ids": LARGE_IDS, **more}, {"output_0": want}, tolerance=1e-5)
