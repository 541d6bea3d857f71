"""Files from Keras 2, which Keras 3 would load as another model."""

import json
import sys
import zipfile

import h5py
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

import graphferry
from graphferry import InputError
from tests.sources import TABLE, assert_converts

pytestmark = pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")


@pytest.fixture(scope="module")
def model():
    x = tf_keras.Input((3,), name="x")
    hidden = tf_keras.layers.Dense(4, "hard_sigmoid", kernel_initializer="ones")(x)
    return tf_keras.Model(x, tf.reduce_sum(hidden[:, 1:] * 2, 1))


def edit_config(path, change):
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            change(config := json.loads(file.attrs["model_config"]))
            file.attrs["model_config"] = json.dumps(config)
        return
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(config := json.loads(members["config.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "config.json": json.dumps(config)}.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_hard_sigmoid_keeps_its_old_formula(model, tmp_path, name):
    model.save(tmp_path / name)
    expected = 6 * np.clip(0.2 * TABLE.sum(1) + 0.5, 0, 1)
    np.testing.assert_allclose(model(TABLE), expected, 1e-5)
    assert_converts(tmp_path / name, {"x": TABLE}, {"output_0": model(TABLE)}, tolerance=1e-5)


@pytest.mark.nightly
def test_hdf5_under_the_new_suffix(model, tmp_path):
    model.save(tmp_path / "model.h5")
    renamed = (tmp_path / "model.h5").rename(tmp_path / "model.keras")
    assert_converts(renamed, {"x": TABLE}, {"output_0": model(TABLE)}, tolerance=1e-5)


@pytest.mark.nightly
def test_model_object_with_named_inputs_and_augmentation():
    inputs = {"image": tf_keras.Input((2, 3, 1), name="image"), "gain": tf_keras.Input((), name="gain")}
    flipped = tf_keras.layers.Flatten()(tf_keras.layers.RandomFlip()(inputs["image"]))
    model = tf_keras.Model(inputs, {"y": flipped * inputs["gain"][:, None]})
    feeds = {"gain": TABLE[0], "image": TABLE.reshape(3, 2, 3, 1)}
    assert_converts(model, feeds, model(feeds, training=False))


def test_without_tf_keras(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.h5")
    monkeypatch.setitem(sys.modules, "tf_keras", None)
    with pytest.raises(InputError, match=r"(?s)Keras 2.*pip install 'tf-keras==2\.\d+\.\*'"):
        graphferry.convert(tmp_path / "model.h5")


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_a_lambda_is_not_run(tmp_path, name):
    mark = tmp_path / "ran"
    layer = tf_keras.layers.Lambda(lambda x, mark: (open(mark, "w").close(), x)[1], arguments={"mark": str(mark)})
    tf_keras.Sequential([tf_keras.Input((2,)), layer]).save(tmp_path / name)
    mark.unlink()
    with pytest.raises(InputError, match=r"(?s)Keras 2.*a Lambda.*pass the model to graphferry.convert"):
        graphferry.convert(tmp_path / name)
    assert not mark.exists()


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"function": "io.write_file"}, "a call of 'io.write_file'"),
        ({"activation": {"module": "os", "class_name": "function", "config": "getcwd"}}, "the module 'os'"),
        ({"activation": {"module": "keras.utils", "class_name": "function", "config": "x"}}, "module 'keras.utils'"),
        ({"vocabulary": "words.txt"}, "the path of a vocabulary"),
        ({"node_def": {"op": "WriteFile"}}, "the op WriteFile"),
    ],
)
def test_other_ways_to_name_code(model, tmp_path, name, setting, cause):
    model.save(tmp_path / name)
    edit_config(tmp_path / name, lambda config: config["config"]["layers"][-1]["config"].update(setting))
    with pytest.raises(InputError, match=cause):
        graphferry.convert(tmp_path / name)


def test_weights_in_another_file(model, tmp_path):
    model.save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file["model_weights/more"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(InputError, match="a link to another file"):
        graphferry.convert(tmp_path / "model.h5")


def test_weights_only(model, tmp_path):
    model.save_weights(tmp_path / "model.h5")
    with pytest.raises(InputError, match="holds weights only"):
        graphferry.convert(tmp_path / "model.h5")
