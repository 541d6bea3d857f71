"""--rename and --channels-first, under the plain runtimes and under `load` and `verify`."""

import json
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from fixtures import models
from graphferry import InputError, RunError
from tests.graphs import TABLE, graph_of, write_graph
from tests.sources import SUFFIXES

rng = np.random.default_rng(0)
KERNEL = rng.standard_normal((3, 3, 3, 5), np.float32)
IMAGES, IDS = rng.standard_normal((2, 4, 6, 3), np.float32), np.int64([3, 0])
SPECS = {"image": ([None, 4, 6, 3], tf.float32), "ids": ([None], tf.int64)}


def network(image, ids):
    return {"maps": tf.nn.relu(tf.nn.conv2d(image / 2, KERNEL, 1, "SAME") + 1), "rows": tf.gather(TABLE, ids)}


def plain(file, feeds):
    if file.suffix == ".onnx":
        session = ort.InferenceSession(file)
        return dict(zip((port.name for port in session.get_outputs()), session.run(None, feeds), strict=True))
    results = ov.compile_model(file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds)
    return {port.any_name: array for port, array in results.items()}


def transposes(model, **options):
    kinds = [node.op_type for node in model.to_onnx(**options).graph.node]
    return [*kinds, *(node.get_type_name() for node in model.to_openvino(**options).get_ops())].count("Transpose")


def assert_close(got, want):
    assert got.keys() == want.keys()
    for name in want:
        np.testing.assert_allclose(got[name], want[name], rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_files_have_the_new_ports_and_load_has_the_source_s(tmp_path, suffix):
    model, file = graphferry.convert(graph_of(network, **SPECS)), tmp_path / f"model{suffix}"
    rename = {"image": "pixels", "ids:0": "item <é> id", "maps": "rows:0", "rows": "maps:0"}
    model.save(file, rename=rename, channels_first="image,maps", split64=["ids"] * (suffix == ".xml"))
    maps, rows = (each.numpy() for each in network(IMAGES, IDS).values())
    ids = IDS[:, None].view(np.int32) if suffix == ".xml" else IDS
    got = plain(file, {"pixels": IMAGES.transpose(0, 3, 1, 2).copy(), "item <é> id": ids})
    assert_close(got, {"rows:0": maps.transpose(0, 3, 1, 2), "maps:0": rows})

    run = graphferry.load(file)
    assert (run.inputs, run.outputs) == (model.inputs, model.outputs)
    for feeds in ({"image": IMAGES, "ids": IDS}, {"pixels": IMAGES, "item <é> id": IDS}):
        assert_close(run(feeds), {"maps:0": maps, "rows:0": rows})
    with pytest.raises(InputError, match="has the shape"):
        run({"image": IMAGES.transpose(0, 3, 1, 2), "ids": IDS})
    with pytest.raises(InputError, match="no input 'pixels'"):
        run({"image:0": IMAGES, "pixels": IMAGES, "ids": IDS})
    with pytest.raises(RunError, match=r"not in \[0, 4\)"):
        run({"image": IMAGES, "ids": IDS + 1})


@pytest.mark.nightly
def test_the_command_line_and_verify(cli, tmp_path):
    write_graph(tmp_path / "m.pb", network, **SPECS)
    flags = "--rename", "image=pixels,maps=y", "--rename", "ids=i", "--channels-first", "image", "--check-output"
    assert cli("convert", "m.pb", *flags, "--verify", "--json")["ok"]
    graph = onnx.load("m.onnx").graph
    assert [port.name for port in (*graph.input, *graph.output)] == ["pixels", "i", "y", "rows:0", "graphferry_check"]
    assert [dim.dim_value for dim in graph.input[0].type.tensor_type.shape.dim][1:] == [3, 4, 6]
    cli("verify", "m.pb", "--channels-first", "maps", "--rename", "rows=r", "--record", "case")
    assert onnx.load("case/model.onnx").graph.output[1].name == "r"


def test_only_a_moved_layout_needs_the_second_format():
    model = graphferry.convert(graph_of(network, **SPECS))
    renamed, moved = (
        json.loads(model.to_onnx(**options).metadata_props[0].value)
        for options in ({"rename": "ids=i"}, {"channels_first": "maps"})
    )
    assert (renamed["format"], moved["format"]) == (1, 2)
    assert list(renamed["inputs"][0]) == ["name", "dtype", "shape", "port", "split64"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_ports_that_share_a_name_or_a_tensor(tmp_path, suffix):
    @tf.function(input_signature=[tf.TensorSpec([None, 4, 6, 3], name=name) for name in "xy"])
    def function(x, y):
        return {"x": x, "y": y + 1, "z": x}

    file, first = tmp_path / f"model{suffix}", IMAGES.transpose(0, 3, 1, 2).copy()
    graphferry.convert(function).save(file, rename="x=a,y_output=b", channels_first="x,y")
    assert_close(plain(file, {"a": first, "y": -first}), {"a": first, "b": 1 - first, "z": IMAGES})
    assert_close(graphferry.load(file)({"x": IMAGES, "y": -IMAGES}), {"x": IMAGES, "y": 1 - IMAGES, "z": IMAGES})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_swapped_names_are_read_as_the_source_s(tmp_path, suffix):
    graph = graph_of(lambda a, b: {"out": a - b}, a=([], tf.float32), b=([], tf.float32))
    graphferry.convert(graph).save(tmp_path / f"model{suffix}", rename="a=b,b=a")
    assert graphferry.load(tmp_path / f"model{suffix}")({"a": 3, "b": 1})["out:0"] == 2
    assert plain(tmp_path / f"model{suffix}", {"a": np.array(3, "f4"), "b": np.array(1, "f4")})["out:0"] == -2


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", ["complex64", "int64", "string"])
def test_types_that_have_a_form_of_their_own(tmp_path, suffix, dtype):
    numbers = np.arange(48).reshape(1, 2, 2, 3, 4)
    x = {"complex64": np.complex64(numbers + 1j), "int64": numbers << 40, "string": numbers.astype("S").astype(object)}
    graph = graph_of(lambda x: {"out": x[..., 1:]}, x=([None] * 5, tf.as_dtype(dtype)))
    split = ["x", "out"] * (suffix == ".xml" and dtype == "int64")
    graphferry.convert(graph).save(tmp_path / f"model{suffix}", channels_first=["x", "out"], split64=split)
    np.testing.assert_array_equal(
        graphferry.load(tmp_path / f"model{suffix}")({"x": x[dtype]})["out:0"], x[dtype][..., 1:]
    )


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--rename", "imag=x", "no input or output.\n  try:  image:0"),
        ("--rename", "image", "takes OLD=NEW"),
        ("--rename", "image=", "cannot name a port ''"),
        ("--rename", "image=a\x1bb", r"cannot name a port 'a\x1bb'"),
        ("--rename", "image=a,image:0=b", "two names"),
        ("--rename", "image=x,maps=x", "both 'image:0' and 'maps:0' 'x'"),
        ("--rename", "image=rows:0", "both 'image:0' and 'rows:0'"),
        ("--channels-first", "Image", "no input or output.\n  try:  image:0"),
        ("--channels-first", "rows", "has rank 2"),
    ],
)
def test_wrong_usage_writes_nothing(cli, tmp_path, flag, text, message):
    write_graph(tmp_path / "m.pb", network, **SPECS)
    assert message in cli("convert", "m.pb", flag, text, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["m.pb"]


def test_the_advice_for_an_unknown_rank(cli, tmp_path):
    write_graph(tmp_path / "m.pb", lambda image: {"out": -image}, image=(None, tf.float32))
    assert "--inputs 'image[batch,?,?,3]'" in cli("convert", "m.pb", "--channels-first", "out", status=2).stderr
    cli("convert", "m.pb", "--channels-first", "out", "--inputs", "image[batch,?,?,3]")


HEADS = {
    "flattened": lambda x, w: tf.reshape(x, [-1, 120]) @ w,
    "flattened in another order": lambda x, w: tf.reshape(tf.transpose(x, [0, 2, 3, 1]), [-1, 120]) @ w,
    "the batch moves": lambda x, w: tf.reshape(tf.transpose(x, [1, 0, 2, 3]), [-1, 120]) @ w,
    "half an image for each row": lambda x, w: tf.reshape(x, [-1, 60]) @ w[:60],
    "two images for each row": lambda x, w: tf.reshape(x, [-1, 240]) @ np.tile(w, (2, 1)),
    "weights first": lambda x, w: w[:, :2] @ tf.reshape(x, [-1, 120]),
}


@pytest.mark.parametrize("head", HEADS)
def test_dense_layers_on_flattened_images(tmp_path, head):
    weights = rng.standard_normal((120, 7), np.float32) / 10

    def build(image):
        return {"out": HEADS[head](network(image, IDS)["maps"], weights)}

    model = graphferry.convert(graph_of(build, image=([2, 4, 6, 3], tf.float32)), outputs="out")
    assert (transposes(model, channels_first="image") == 0) == head.startswith("flattened")
    model.save(tmp_path / "model.onnx", channels_first="image")
    assert_close(graphferry.load(tmp_path / "model.onnx")({"image": IMAGES}), {"out:0": build(IMAGES)["out"].numpy()})


def _classifier(channels):
    layers = keras.layers
    stack = [layers.Rescaling(0.5), layers.Conv2D(4, 3, activation="relu"), layers.MaxPool2D(), layers.Flatten()]
    return keras.Sequential(
        [keras.Input((8, 10, channels), name="image"), *stack, layers.Dropout(0.5), layers.Dense(3)]
    )


@pytest.mark.parametrize("channels", [3, nightly(1)])
def test_a_keras_classifier_has_no_transposes_left(channels):
    assert transposes(graphferry.convert(_classifier(channels)), channels_first="image") == 0


DECODERS = {
    "repeated": lambda x: tf.repeat(tf.repeat(x, 2, axis=1), 2, axis=2),
    "resized": lambda x: tf.image.resize(x, [7, 9]),
    "classified": tf.nn.softmax,
    "pixels regrouped": lambda x: tf.reshape(x, [tf.shape(x)[0], 3, 8, 5]),
    "batch regrouped": lambda x: tf.reshape(x, [-1, 2, 6, 5]),
    "channels regrouped": lambda x: tf.reshape(x, [tf.shape(x)[0], 4, 5, 6]),
    "picked in two dimensions": lambda x: tf.gather(x, [[0, 3], [1, 1]], axis=1),
}


@pytest.mark.parametrize("decoder", DECODERS)
def test_steps_between_the_last_convolution_and_an_image(tmp_path, decoder):
    def build(image):
        return {"out": DECODERS[decoder](network(image, IDS)["maps"])}

    model = graphferry.convert(graph_of(build, image=SPECS["image"]), outputs="out")
    assert (transposes(model, channels_first="image,out") == 0) == (decoder in list(DECODERS)[:4])
    for file in (tmp_path / f"model{suffix}" for suffix in SUFFIXES):
        model.save(file, channels_first="image,out")
        assert_close(graphferry.load(file)({"image": IMAGES}), {"out:0": build(IMAGES)["out"].numpy()})


@pytest.mark.nightly
@pytest.mark.parametrize("name", ["cnn", "video_cnn", "mobilenet_v2"])
def test_whole_models_have_no_transposes_left(tmp_path, name):
    examples = models.build(name, tmp_path / name)
    model = graphferry.convert(tmp_path / name)
    images = [port.name for port in (*model.inputs, *model.outputs) if len(port.shape) > 3]
    assert transposes(model, channels_first=images) == 0
    assert graphferry.verify(tmp_path / name, data=examples(2), channels_first=images)
