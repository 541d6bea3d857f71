"""TensorFlow.js models, written here in the format of its converter."""

import json

import h5py
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from google.protobuf import json_format
from programs.private_ops import ops

import graphferry
from graphferry import InputError

pytestmark = pytest.mark.usefixtures("cli")
rng = np.random.default_rng(0)
X = rng.standard_normal((2, 6, 6, 3), np.float32)


def encoded(name, array, storage):
    """A weight's entry in the manifest, and its bytes."""
    entry = {"name": name, "shape": list(array.shape), "dtype": array.dtype.name}
    if array.dtype == object:
        return entry | {"dtype": "string"}, b"".join(np.uint32(len(text)).tobytes() + text for text in array.flat)
    if array.dtype == np.int64:
        return entry | {"dtype": "int32"}, array.astype(np.int32).tobytes()
    if array.dtype != np.float32 or storage == "float32":
        return entry, array.tobytes()
    if storage == "float16":
        return entry | {"quantization": {"dtype": storage}}, array.astype(storage).tobytes()
    levels = np.rint((array + 2) * 16).astype(storage)
    return entry | {"quantization": {"dtype": storage, "min": -2.0, "scale": 1 / 16}}, levels.tobytes()


def write_model(folder, weights, storage="float32", **fields):
    entries, parts = zip(*(encoded(*each, storage) for each in weights.items()), strict=True)
    data = b"".join(parts)
    (folder / "shard1.bin").write_bytes(data[:7])  # in the middle of a number
    (folder / "shard2.bin").write_bytes(data[7:])
    manifest = [{"paths": ["shard1.bin", "shard2.bin"], "weights": entries}]
    (folder / "model.json").write_text(json.dumps({"weightsManifest": manifest, **fields}))
    return folder / "model.json"


def topology_of(graph_def, weights):
    """The values of the constants go to `weights`."""
    groups = [("", graph_def.node), *((f"{f.signature.name}/", f.node_def) for f in graph_def.library.function)]
    for prefix, nodes in groups:
        for node in (node for node in nodes if node.op == "Const"):
            weights[prefix + node.name] = tf.make_ndarray(tensor := node.attr["value"].tensor)
            for field in ("tensor_content", "float_val", "int_val", "int64_val", "string_val"):
                tensor.ClearField(field)
    return json_format.MessageToDict(graph_def)


def sixteenths(*shape):
    """Every way of storing them keeps them."""
    return rng.integers(-16, 17, shape).astype(np.float32) / 16


FILTER, DEPTHWISE, BIAS, SLOPES = sixteenths(3, 3, 3, 4), sixteenths(3, 3, 4, 1), sixteenths(4), sixteenths(1, 1, 4)


def plain(x):
    y = tf.nn.conv2d(x, FILTER, 1, "SAME") + BIAS
    y = tf.nn.relu6(tf.nn.depthwise_conv2d(tf.where(y < 0, y * SLOPES, y), DEPTHWISE, [1] * 4, "SAME") + BIAS) - 1
    return tf.gather(tf.where(y < 0, y * SLOPES, y), np.int64([3, 0]), axis=3)


def write_graph_model(folder, storage="float32"):
    with tf.Graph().as_default() as graph:
        x, window = tf.compat.v1.placeholder(tf.float32, (None, 6, 6, 3), "x"), {"strides": [1] * 4, "padding": "SAME"}
        own = {"args": [BIAS, SLOPES], "host_args": [], "num_args": 2, "fused_ops": ["BiasAdd", "Prelu"]}
        y = ops._FusedConv2D(input=x, filter=FILTER, **own, **window)
        y = ops._FusedDepthwiseConv2dNative(
            input=y, filter=DEPTHWISE, args=[BIAS], fused_ops=["BiasAdd", "Relu6"], **window
        )
        tf.gather(tf.multiply(y - 1, SLOPES, "prelu"), np.int64([3, 0]), axis=3, name="picked")
    graph_def, weights = graph.as_graph_def(), {}
    for node in graph_def.node:
        node.op = "Prelu" if node.name == "prelu" else node.op.replace("_FusedDepth", "FusedDepth")
        node.attr.pop("TArgs", None)
    signature = {"inputs": {"image": {"name": "x:0"}}, "outputs": {"picked": {"name": "picked:0"}}}
    topology = topology_of(graph_def, weights)
    return write_model(folder, weights, storage, modelTopology=topology, signature=signature)


def result_of(source, feeds):
    graphferry.convert(source).save("model.onnx")
    (result,) = graphferry.load("model.onnx")(feeds).values()
    return result


@pytest.mark.parametrize("storage", ["float32", "float16", "uint8", "uint16"])
def test_a_graph_model(tmp_path, storage):
    np.testing.assert_allclose(result_of(write_graph_model(tmp_path, storage), {"image": X}), plain(X), atol=1e-5)


@pytest.mark.nightly
def test_a_graph_model_verifies(cli, tmp_path):
    write_graph_model(tmp_path, "uint8")
    assert "every output matches" in cli("verify", tmp_path).output


def test_a_byte_order_mark_and_the_first_converters_spelling(tmp_path):
    file = write_graph_model(tmp_path)
    file.write_text(file.read_text().replace('"U0FNRQ=="', str(list(b"SAME"))), "utf-8-sig")
    np.testing.assert_allclose(result_of(file, {"image": X}), plain(X), atol=1e-5)


@pytest.mark.nightly
def test_a_fused_op_inside_a_loop(tmp_path):
    matrix, weights, x = sixteenths(4, 4), {}, sixteenths(2, 4)
    with tf.Graph().as_default() as graph:
        step = lambda y: [ops._FusedMatMul(a=y, b=matrix, args=[BIAS], fused_ops=["BiasAdd", "Relu"])]  # noqa: E731
        first = tf.compat.v1.placeholder(tf.float32, (2, 4), "x")
        tf.identity(tf.while_loop(lambda y: True, step, [first], maximum_iterations=2)[0], "y")
    signature = {"inputs": {"x": {"name": "x:0"}}, "outputs": {"y": {"name": "y:0"}}}
    file = write_model(tmp_path, weights, modelTopology=topology_of(graph.as_graph_def(), weights), signature=signature)
    want = np.maximum(np.maximum(x @ matrix + BIAS, 0) @ matrix + BIAS, 0)
    np.testing.assert_allclose(result_of(file, {"x": x}), want, atol=1e-6)


@pytest.mark.parametrize("by_name", [False, nightly(True)])
def test_a_table_that_an_initializer_fills(tmp_path, by_name):
    def table():
        return tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name="words", name="table")

    with tf.Graph().as_default() as initializer:
        tf.raw_ops.LookupTableImportV2(table_handle=table(), keys=["a", "bc"], values=np.int64([4, 5]))
    with tf.Graph().as_default() as graph:
        handle = table() if by_name else tf.compat.v1.placeholder(tf.resource, (), "handle")
        keys, default = tf.compat.v1.placeholder(tf.string, (None,), "x"), tf.constant(-1, tf.int64, name="default")
        tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=keys, default_value=default, name="y")
    weights, inputs = (
        {},
        {"x": {"name": "x:0"}} | ({} if by_name else {"unknown": {"name": "handle:0", "resourceId": 3}}),
    )
    file = write_model(
        tmp_path,
        weights,
        modelTopology=topology_of(graph.as_graph_def(), weights),
        modelInitializer=topology_of(initializer.as_graph_def(), weights),
        signature={"inputs": inputs, "outputs": {"y": {"name": "y:0"}}},
        initializerSignature={"outputs": {"table": {"name": "table:0", "resourceId": 3}}},
    )
    assert result_of(file, {"x": ["bc", "z", "a"]}).tolist() == [5, -1, 4]


def write_layers_model(folder, model, rename=lambda name: name):
    weights = {rename(variable.name.removesuffix(":0")): variable.numpy() for variable in model.weights}
    return write_model(
        folder, weights, modelTopology={"keras_version": "2.15.0", "model_config": json.loads(model.to_json())}
    )


@pytest.mark.nightly
def test_a_layers_model(tmp_path):
    from tf_keras import Input, Sequential, layers

    inner = Sequential([layers.Dense(4, name="dense_1"), layers.Dense(4, "hard_sigmoid", name="dense")])
    model = Sequential([Input((6, 4), name="x"), inner, layers.Bidirectional(layers.LSTM(3))])
    x = sixteenths(2, 6, 4)
    np.testing.assert_allclose(result_of(write_layers_model(tmp_path, model), {"x": x}), model(x), atol=1e-5)
    with pytest.raises(InputError, match="no one weight that fits"):
        graphferry.convert(write_layers_model(tmp_path, model, lambda name: name.replace("dense_1/bias", "other/bias")))


def keras_3_weights(path):
    """Named and ordered as the converter finds them in an .h5 file, or in the weights of a .keras file."""
    with h5py.File(path) as file:
        if "model_weights" in file:
            groups = file["model_weights"].values()
            return {name: group[name][()] for group in groups for name in group.attrs["weight_names"]}
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


@pytest.mark.nightly
@pytest.mark.parametrize("saved", ["model.h5", "model.weights.h5"])
def test_a_layers_model_of_keras_3(tmp_path, saved):
    from keras import Input, Sequential, layers

    inner = Sequential([layers.Dense(4, name="z"), layers.BatchNormalization(), layers.Dense(4, "hard_sigmoid")])
    model = Sequential([Input((6, 4), name="x"), inner, layers.Bidirectional(layers.LSTM(3))])
    (model.save if saved == "model.h5" else model.save_weights)(tmp_path / saved)
    dropped = "module", "registered_name"
    config = json.loads(model.to_json(), object_hook=lambda each: {k: each[k] for k in each if k not in dropped})
    topology, weights = {"keras_version": "3.4.1", "model_config": config}, keras_3_weights(tmp_path / saved)
    x = sixteenths(2, 6, 4)
    file = write_model(tmp_path, weights, modelTopology=topology)
    np.testing.assert_allclose(result_of(file, {"x": x}), model(x), atol=1e-5)
    weights.popitem()
    with pytest.raises(InputError, match=r"do not fit its layers|could not be loaded"):
        graphferry.convert(write_model(tmp_path, weights, modelTopology=topology))


@pytest.mark.nightly
def test_a_lambda_of_keras_3_is_refused(tmp_path):
    from keras import Input, Sequential, layers

    config = json.loads(Sequential([Input((4,)), layers.Lambda(lambda x: x * 2)]).to_json())
    file = write_model(tmp_path, {"w": BIAS}, modelTopology={"keras_version": "3.4.1", "model_config": config})
    with pytest.raises(InputError, match="arbitrary code execution"):
        graphferry.convert(file)


def test_a_layer_that_runs_python_is_refused(tmp_path):
    config = {"class_name": "Sequential", "config": {"layers": [{"class_name": "Lambda", "config": {}}]}}
    with pytest.raises(InputError, match="a Lambda, which runs Python"):
        graphferry.convert(write_model(tmp_path, {"w": BIAS}, modelTopology=config))


@pytest.mark.parametrize("how", ["parent", "absolute", "link", "address"])
def test_a_shard_outside_the_folder_is_refused(tmp_path, how):
    (folder := tmp_path / "model").mkdir()
    file, outside = write_graph_model(folder), (folder / "shard1.bin").rename(tmp_path / "shard1.bin")
    (folder / "link.bin").symlink_to(outside)
    names = {"parent": "../shard1.bin", "absolute": str(outside), "link": "link.bin", "address": outside.as_uri()}
    file.write_text(file.read_text().replace("shard1.bin", names[how]))
    with pytest.raises(InputError, match="lies outside the model's folder"):
        graphferry.convert(file)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("shard2.bin", lambda data: data[:-1], "fewer bytes"),
        ("shard1.bin", lambda data: data + b"0", "more bytes"),
        ("model.json", lambda data: data[:-9], "damaged or cut short"),
        ("model.json", lambda data: data.replace(b'"shape": [4]', b'"shape": [4000000000000]'), "fewer bytes"),
        ("model.json", lambda data: b"[]", "no TensorFlow.js model"),
    ],
)
def test_damaged_models(tmp_path, name, change, cause):
    file = write_graph_model(tmp_path)
    (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=cause):
        graphferry.convert(file)


def test_a_shard_is_not_written_over(cli, tmp_path):
    before = write_graph_model(tmp_path).with_name("shard1.bin").read_bytes()
    cli("convert", "model.json", "-o", "shard1.xml", status=2)
    assert (tmp_path / "shard1.bin").read_bytes() == before
