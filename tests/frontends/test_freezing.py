"""--freeze and --allow-random."""

import re
import shlex

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry import ConversionError, InputError
from tests.graphs import graph_of, write_graph
from tests.sources import SUFFIXES, TABLE, assert_converts, graph_def, v1

MATRIX, FLOAT, FLAG = ([None, 3], tf.float32), ([], tf.float32), ([], tf.bool)


def old_dropout(x, keep):
    return x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))


@pytest.mark.parametrize(
    ("body", "specs", "flags"),
    [
        (lambda x, keep: old_dropout(x, keep), {"keep": FLOAT}, "--freeze keep=1"),
        (lambda x, keep: tf.nn.dropout(x, 1 - keep), {"keep": (None, tf.float32)}, "--freeze keep=1"),
        (lambda x, rate: tf.nn.dropout(x, rate), {"rate": FLOAT}, "--freeze rate=0"),
        (lambda x, on: v1.where(on, old_dropout(x, 0.5), x), {"on": FLAG}, "--freeze on=false"),
        (
            lambda x, gain, on, keep: (
                old_dropout(tf.cond(on, lambda: tf.random.shuffle(x), lambda: x), keep) + 0 * gain
            ),
            {"gain": FLOAT, "on": FLAG, "keep": FLOAT},
            "--freeze on=false --freeze keep=1",
        ),
    ],
)
def test_the_error_says_what_to_freeze(cli, tmp_path, body, specs, flags):
    write_graph(tmp_path / "m.pb", lambda **inputs: {"y": body(**inputs)}, x=MATRIX, **specs)
    advice = cli("convert", "m.pb", "--json", status=1)["error"]["advice"]
    assert re.search("converts with ([^;]*)", advice)[1] == flags
    cli("convert", "m.pb", *shlex.split(flags))
    for suffix in SUFFIXES:
        feeds = {"x": TABLE, **({"gain": 1} if "gain" in specs else {})}
        np.testing.assert_array_equal(graphferry.load(f"m{suffix}")(feeds)["y:0"], TABLE)
    assert b"Random" not in (tmp_path / "m.onnx").read_bytes().replace(b"RandomUniform/", b"")


def test_verify_knows_the_frozen_inputs(cli, tmp_path):
    write_graph(tmp_path / "m.pb", lambda x, gain: {"y": x * gain}, x=MATRIX, gain=FLOAT)
    cli("convert", "m.pb", "--freeze", "gain=2", "-o", "m.onnx")
    cli("verify", "m.pb", "m.onnx")
    cli("verify", "m.pb", "m.onnx", "--freeze", "gain=3", status=1)


def test_dropout_that_drops_is_not_folded():
    graph = graph_of(lambda x, keep: {"y": old_dropout(x, keep)}, x=MATRIX, keep=FLOAT)
    with pytest.raises(ConversionError, match="--allow-random"):
        graphferry.convert(graph, freeze={"keep": np.nextafter(np.float32(1), 0)})


def test_placeholder_with_a_default(control_flow_v1):
    def build():
        x, training = v1.placeholder(tf.float32, [None, 3], "x"), v1.placeholder_with_default(True, [], "training")
        tf.identity(tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x + 1), "y")

    with pytest.raises(ConversionError, match="--freeze training=false"):
        graphferry.convert(graph_def(build))
    assert graphferry.verify(graph_def(build), freeze="training=False").ok


def test_signature_and_function(tmp_path):
    specs = [tf.TensorSpec([None, 3]), tf.TensorSpec([3], tf.int32), tf.TensorSpec([], tf.string)]
    serve = tf.function(lambda x, k, mode: {"y": x * tf.cast(k, tf.float32) if mode == "a=b" else x}, specs)
    tf.saved_model.save(tf.Module(), tmp_path, serve)
    for source, k, factor in ((tmp_path, "[1,2,3]", [1, 2, 3]), (serve, "2", 2)):
        report = graphferry.verify(source, freeze=[f"k={k}", "mode=a=b"])
        assert report.ok
        assert list(report.to_dict()["trials"][0]) == ["x"]
        graphferry.convert(source, freeze=[f"k={k}", "mode=a=b"]).save(tmp_path / "m.onnx")
        np.testing.assert_allclose(graphferry.load(tmp_path / "m.onnx")({"x": TABLE})["y"], TABLE * factor, 1e-6)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"freeze": "n"}, "cannot read --freeze"),
        ({"freeze": "m=1"}, "no input 'm'"),
        ({"freeze": "y=1"}, "'y' is no input"),
        ({"freeze": "n=1.5"}, "is int32, which cannot hold"),
        ({"freeze": "n=3000000000"}, "is int32, which cannot hold"),
        ({"freeze": "on=2"}, "is bool, which cannot hold"),
        ({"freeze": "on=maybe"}, "is bool, which cannot hold"),
        ({"freeze": "x=1"}, r"has the shape \[\?, ?3\]"),
        ({"freeze": ["n=1", "n=2"]}, "twice"),
        ({"freeze": "n=1", "inputs": "n"}, "both frozen and an input"),
    ],
)
def test_bad_values(flags, cause):
    graph = graph_of(lambda x, n, on: {"y": tf.where(on, x[n], 0)}, x=MATRIX, n=([], tf.int32), on=FLAG)
    with pytest.raises(InputError, match=cause):
        graphferry.convert(graph, **flags)


def test_random_outputs_differ_between_calls_and_verify_names_them(cli, tmp_path):
    def model(x):
        return {
            "noisy": x + tf.random.stateless_truncated_normal(tf.shape(x), [1, 2]),
            "plain": old_dropout(x, 1.0) + 1,
        }

    write_graph(tmp_path / "m.pb", model, x=MATRIX)
    assert "--allow-random" in cli("convert", "m.pb", status=1).stderr
    cli("convert", "m.pb", "--allow-random")
    for suffix in SUFFIXES:
        run = graphferry.load(f"m{suffix}")
        assert np.mean(run({"x": TABLE})["noisy:0"] == run({"x": TABLE})["noisy:0"]) < 0.2
    report = cli("verify", "m.pb", "m.onnx", "m.xml", "--record", "case", "--json")
    assert [output["verdict"] for output in report["models"][1]["outputs"]] == ["not compared", "bit-exact"]
    assert any("'noisy:0' depends on random numbers" in warning for warning in report["warnings"])
    assert "not compared" in cli("replay", "case").stdout


def test_generators_and_random_state():
    generator, total = tf.random.Generator.from_seed(1), tf.Variable(0.0)

    def serve(x):
        before = total + x
        total.assign_add(generator.normal([]))
        return {"before": before, "x": x * 2}

    report = graphferry.verify(tf.function(serve, [tf.TensorSpec([])]), allow_random=True, state=True).to_dict()
    assert [output["verdict"] for output in report["models"][0]["outputs"]] == ["not compared", "bit-exact"]


def test_frozen_graph_of_tensorflow_2():
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    weights = tf.Variable(TABLE[:3])

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32)])
    def serve(x, way):
        rows = tf.scan(lambda h, row: tf.tanh(tf.linalg.matvec(weights, h)) + row if row[0] > 1 else row, x)
        return tf.switch_case(way, [lambda: rows, lambda: -rows, lambda: rows * 2])

    graph = convert_variables_to_constants_v2(serve.get_concrete_function()).graph.as_graph_def()
    assert {"Enter", "Switch", "_SwitchN"} <= {node.op for node in graph.node}
    for way in np.int32([1, 7]):
        assert_converts(graph, {"x:0": TABLE, "way:0": way}, {"Identity:0": serve(TABLE, way)}, tolerance=1e-5)
