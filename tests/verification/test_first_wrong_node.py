"""The search for the first wrong node blames the right one."""

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from fixtures import models
from tests.graphs import graph_of, verify_against

pytestmark = pytest.mark.usefixtures("cli")  # for an empty working folder


def divergences(report):
    return [model["divergence"] for model in report.to_dict()["models"]]


@pytest.mark.nightly
@pytest.mark.parametrize("policy", ["mixed_bfloat16", nightly("mixed_float16")])
def test_in_half_precision(policy):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(32, "tanh", dtype=policy, name=name) for name in ("first", "second", "third")]
    model = keras.Sequential([keras.Input((200,), name="x"), *layers, keras.layers.Dense(5)], name="net")
    model.export("right", verbose=False)
    layers[1].kernel.assign(-layers[1].kernel)
    for file in ("wrong.onnx", "wrong.xml"):
        graphferry.convert(model).save(file)
    found = divergences(graphferry.verify("right", ["wrong.onnx", "wrong.xml"]))
    assert [each["node"] for each in found] == ["net/second/MatMul"] * 2


@pytest.mark.nightly
def test_with_half_weights():
    for seed, name in enumerate(("right", "wrong")):
        models.build("recommender", name, seed)
    for file in ("wrong.onnx", "wrong.xml"):
        graphferry.convert("wrong").save(file, fp16=True)
    found = divergences(graphferry.verify("right", ["wrong.onnx", "wrong.xml"]))
    assert all("Gather" in each["op"] for each in found), found


@pytest.mark.nightly
def test_rounding_in_a_long_sum_is_not_blamed_for_a_later_fault(tmp_path):
    weights = np.random.default_rng(0).standard_normal((1024, 256)).astype("float32")

    def model(shift):
        return lambda x: tf.add(tf.abs(x @ weights), shift, name="shift")

    report = verify_against(tmp_path, model(1.0), model(1.5), x=([64, 1024], tf.float32))
    assert divergences(report)[-1]["node"] == "shift"


def test_the_nodes_that_were_merged_into_it_are_named(tmp_path):
    def model(scale):
        def layer(x):
            filtered = tf.nn.conv2d(x, tf.ones([2, 2, 1, 3]), 1, "SAME", name="conv")
            return tf.tanh(tf.add(tf.multiply(filtered, [1, 2, scale], name="scale"), [1.0, 2, 3], name="shift"))

        return layer

    found = divergences(verify_against(tmp_path, model(3.0), model(4.0), x=([1, 4, 4, 1], tf.float32)))[-1]
    assert "scale" in [found["node"], *found["merged"]], found


def test_a_fusion_by_the_runtime_is_not_blamed_on_a_node():
    gain = np.arange(1, 9, dtype="float32")

    def near_norm(x):
        centred = tf.subtract(tf.reduce_mean(x, -1, True, name="mean"), x, name="centred")
        variance = tf.reduce_mean(tf.square(centred, name="squares"), -1, True, name="variance")
        normal = tf.divide(centred, tf.sqrt(tf.add(variance, 0.001, name="padded"), name="root"), name="normal")
        return {"out": tf.tanh(tf.add(tf.multiply(normal, gain, name="scaled"), gain, name="moved"), name="last")}

    graph = graph_of(near_norm, x=([None, 8], tf.float32))
    # The file as graphferry would write it without its workaround: onnxruntime takes this for a layer norm.
    model = graphferry.convert(graph).to_onnx()
    plain = onnx.parser.parse_graph("""g (float[n,8] x) => (float[n,8] last)
        <int64[1] axes = {-1}, float two = {2}, float epsilon = {0.001}, float[8] gain = {1,2,3,4,5,6,7,8}> {
        mean = ReduceMean(x, axes)  centred = Sub(mean, x)  squares = Pow(centred, two)
        variance = ReduceMean(squares, axes)  padded = Add(variance, epsilon)  root = Sqrt(padded)
        normal = Div(centred, root)  scaled = Mul(normal, gain)  moved = Add(scaled, gain)  last = Tanh(moved) }""")
    plain.input[0].name, plain.output[0].name = "x:0", "out:0"
    for node in plain.node:
        node.name = f"{node.output[0]}/{node.op_type}"
        node.input[:] = ["x:0" if name == "x" else name for name in node.input]
    plain.node[-1].output[0] = "out:0"
    model.graph.CopyFrom(plain)
    onnx.save(model, "fused.onnx")
    report = graphferry.verify(graph, "fused.onnx")
    if report.ok:
        pytest.skip("this onnxruntime no longer fuses it")
    (found,) = divergences(report)
    assert (found["node"], found["fused"], found["case"]) == ("mean", True, None)
    assert "first node that diverges" not in str(report)
