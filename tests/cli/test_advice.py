"""Each piece of advice is followed as it is printed. So are the names that `inspect` lists."""

import re
import shlex

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from graphferry import InputError
from tests.graphs import graph_of, write_graph
from tests.sources import TABLE, assert_converts

MATRIX = ([None, 3], tf.float32)


def python(x, count=1):
    results = tf.numpy_function(lambda x: [x + n for n in range(count)], [x], [tf.float32] * count, name="python")
    return results if count > 1 else results[0]


def advised(cli, model, *flags):
    advice = cli("convert", model, *flags, "--json", status=1)["error"]["advice"]
    return {flag: shlex.split(value)[0] for flag, value in re.findall(r"(--\w+puts) ('[^']*'|[^\s;]+)", advice)}


def test_cut_below_a_node_with_several_outputs_keeps_the_earlier_inputs(cli, tmp_path):
    def model(x, z):
        first, _, third = python(python(tf.abs(x, "size")), 3)
        return {"y": first * third + z}

    write_graph(tmp_path / "m.pb", model, x=MATRIX, z=MATRIX)
    flags = advised(cli, "m.pb", "--inputs", "x[n,3],z[batch,3]")
    assert flags == {"--inputs": "z[batch,3],python_1", "--outputs": "size"}
    cli("convert", "m.pb", "--inputs", flags["--inputs"])
    feeds = {"z": TABLE, "python_1:0": TABLE, "python_1:2": -TABLE}
    np.testing.assert_allclose(graphferry.load("m.onnx")(feeds)["y:0"], TABLE - TABLE * TABLE, atol=1e-6)
    cli("convert", "m.pb", "--outputs", flags["--outputs"])
    with pytest.raises(InputError, match=r"(?s)stands for 2 tensors.*python_1:0, python_1:2"):
        graphferry.convert("m.pb", inputs="python_1[n,3]")


@pytest.mark.parametrize("version", [1, 2])
def test_op_inside_a_loop_is_cut_after_the_loop(cli, tmp_path, request, version):
    if version == 1:
        request.getfixturevalue("control_flow_v1")
    write_graph(tmp_path / "m.pb", lambda x: {"y": tf.map_fn(tf.random.shuffle, x) + 1}, x=MATRIX)
    cut = advised(cli, "m.pb")["--inputs"]
    assert "Stack" in cut
    cli("convert", "m.pb", "--inputs", cut)
    np.testing.assert_array_equal(graphferry.load("m.onnx")({cut: TABLE})["y:0"], TABLE + 1)


@pytest.mark.parametrize("version", [1, 2])
def test_op_inside_a_loop_is_cut_before_the_loop(cli, tmp_path, request, version):
    if version == 1:
        request.getfixturevalue("control_flow_v1")
    write_graph(tmp_path / "m.pb", lambda x: {"y": tf.map_fn(tf.random.shuffle, tf.abs(x, "size"))}, x=MATRIX)
    assert advised(cli, "m.pb")["--outputs"] == "size"


@pytest.mark.parametrize("form", ["mapped", nightly("single"), nightly("in examples")])
def test_a_cropped_jpeg_is_decoded_before_the_model(cli, tmp_path, form):
    def cropped(data):
        return tf.io.decode_and_crop_jpeg(data, [0, 0, 5, 6], channels=3)

    def decode(data):
        return tf.image.resize(cropped(data), [4, 4]) / 255

    def serve(data):
        if form == "in examples":
            data = tf.io.parse_example(data, {"image": tf.io.FixedLenFeature([], tf.string)})["image"]
        images = decode(data[0])[None] if form == "single" else tf.map_fn(decode, data, fn_output_signature=tf.float32)
        return {"y": tf.nn.conv2d(images, module.kernel, 1, "VALID")}

    rng, module = np.random.default_rng(0), tf.Module()
    module.kernel = tf.Variable(rng.random((3, 3, 3, 2), np.float32))
    tf.saved_model.save(module, tmp_path / "m", tf.function(serve, [tf.TensorSpec([None], tf.string)], autograph=False))
    files = [tf.io.encode_jpeg(rng.integers(0, 256, (size, 7, 3), np.uint8)).numpy() for size in (5, 9)]
    decoded = cropped(files[0]) if form == "single" else np.stack(list(map(decode, files)))
    if form == "in examples":
        features = ({"feature": {"image": {"bytes_list": {"value": [file]}}}} for file in files)
        files = [tf.train.Example(features=each).SerializeToString() for each in features]
    flags = advised(cli, "m")
    assert form == "single" or "--outputs" not in flags
    cli("convert", "m", "--inputs", flags["--inputs"])
    for path in ("m.onnx", "m.xml"):
        got = graphferry.load(path)({flags["--inputs"]: np.asarray(decoded)})["y"]
        np.testing.assert_allclose(got, serve(tf.constant(files))["y"], rtol=1e-5)


def test_saved_model_and_outputs_that_convert(cli, tmp_path):
    serve = tf.function(lambda x: {"a": x + 1, "b": tf.random.shuffle(x) * 2}, [tf.TensorSpec([None, 3])])
    tf.saved_model.save(tf.Module(), tmp_path / "m", {"first": serve, "second": serve})
    flags = advised(cli, "m", "--signature", "second")
    assert flags["--outputs"] == "a"
    for flag in flags.items():
        cli("convert", "m", "--signature", "second", *flag)
    found = cli("inspect", "m", "--json")
    assert (found["ops"]["RandomShuffle"], found["unsupported"]) == (1, ["RandomShuffle"])
    assert found["unsupported_nodes"][0] == {"node": "RandomShuffle", "op": "RandomShuffle", "reason": "unsupported"}
    assert cli("inspect", "m", "--signature", "first").stdout.count("is not supported") == 1


def test_no_cut_is_advised_where_none_helps(cli, tmp_path):
    with tf.Graph().as_default() as graph:
        tf.random.shuffle(tf.compat.v1.placeholder(tf.float32, [3]))
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert advised(cli, "m.pb") == {}


def test_cut_inside_tensorflow_1_control_flow(control_flow_v1):
    def model(x):
        return {"y": tf.cond(x[0, 0] > 0, lambda: tf.abs(x, "inner"), lambda: -x) + 1}

    graph = graph_of(model, x=MATRIX)
    for flags in ({"inputs": "cond/inner"}, {"outputs": "cond/inner"}):
        with pytest.raises(InputError, match="at the Merge or Exit"):
            graphferry.convert(graph, **flags)
    assert_converts(graph, {"cond/Merge:0": TABLE}, {"y:0": TABLE + 1}, inputs="cond/Merge[n,3]")
    assert_converts(graph, {"x:0": TABLE}, {"cond/Merge:0": -TABLE}, outputs="cond/Merge")


@pytest.mark.parametrize("version", [1, 2])
def test_listed_nodes_can_be_cut(cli, tmp_path, request, version):
    if version == 1:
        request.getfixturevalue("control_flow_v1")

    def model(x):
        return {"y": tf.map_fn(tf.sin, tf.cond(x[0, 0] > 0, lambda: tf.abs(x), lambda: -x))}

    write_graph(tmp_path / "m.pb", model, x=MATRIX)
    found = cli("inspect", "m.pb", "--nodes", "--json")
    nodes = found["nodes"]
    assert (found["ops"]["Sin"], "Switch" in found["ops"], found["unsupported"]) == (1, version == 1, [])
    assert {node["op"] for node in nodes if not node["can_cut"]} >= {"Abs", "Neg"}
    for node in nodes:
        if node["can_cut"]:
            graphferry.convert("m.pb", outputs=node["name"])
    assert "  Greater = Greater(strided_slice:0, Greater/y:0) -> bool" in cli("inspect", "m.pb", "--nodes").stdout


@pytest.mark.parametrize("tracked", [True, False])
def test_ports_of_ragged_and_sparse_tensors(cli, tmp_path, tracked):
    specs = [tf.RaggedTensorSpec([None, None], tf.int32), tf.SparseTensorSpec([None, 3]), tf.TensorSpec([])]
    serve = tf.function(lambda words, bag, z: {"more": words + 1, "same": bag, "z": z}, specs)
    module = tf.Module()
    module.serve = serve if tracked else None
    tf.saved_model.save(module, tmp_path / "m", serve)
    (signature,) = cli("inspect", "m", "--json")["signatures"]
    assert {(each["role"], each["name"]): each["ports"] for each in signature["composites"]} == {
        ("input", "words"): {"values": "words", "row_splits": "words_1"},
        ("input", "bag"): {"indices": "bag", "values": "bag_1", "dense_shape": "bag_2"},
        ("output", "more"): {"values": "more_0", "row_splits": "more_1"},
        ("output", "same"): {"indices": "same_indices", "values": "same_values", "dense_shape": "same_dense_shape"},
    }
    verb = "is" if tracked else "seems to be"
    assert f"the ragged input 'words' {verb} made of words (values), words_1 (row_splits)" in cli("inspect", "m").stdout
