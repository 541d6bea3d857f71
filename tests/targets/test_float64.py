"""OpenVINO computes in float32, so a model that would lose float64 digits needs a flag."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of, write_graph

WIDE = ([None], tf.float64)
TIMES = {"a": np.float64([1767000050, 0.1]), "b": np.float64([1767000005, 0.5])}


def in_both(tmp_path, function, feeds, **flags):
    specs = {name: ([None], array.dtype) for name, array in feeds.items()}
    model = graphferry.convert(graph_of(lambda **inputs: {"y": function(**inputs)}, **specs), outputs="y")
    model.save(tmp_path / "m.xml", **flags)
    return graphferry.load(tmp_path / "m.xml")(feeds)["y:0"], function(**tf.nest.map_structure(tf.constant, feeds))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a - b,
        lambda a, b: a > b,
        lambda a, b: tf.cast(a - b, tf.float32),
        lambda a, b: tf.cast(a + b, tf.int32),
        lambda a, b: tf.concat([a, b], 0),
        lambda a, b: tf.cast(tf.reduce_sum(tf.cast(tf.cast(a + b, tf.float32), tf.float64)), tf.float32),
        lambda a, b: tf.cond(tf.size(a) > 1, lambda: a - b, lambda: b),
    ],
)
def test_lost_digits_are_refused(tmp_path, function):
    with pytest.raises(graphferry.ConversionError, match=r"(?s)lose digits.*ONNX.*--allow-float32"):
        in_both(tmp_path, function, TIMES)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: tf.cast(a, tf.float32) - tf.cast(b, tf.float32),
        lambda a, b: tf.cast(tf.concat([a, b], 0), tf.float32),
        lambda a, b: tf.cast(a, tf.float32)[: tf.cast(tf.shape(b)[0] / 2, tf.int32)],
        lambda a, b: tf.cast(tf.cast(a, tf.float32) * tf.cast(tf.size(b) / 4, tf.float32), tf.float64),
    ],
)
def test_no_flag_is_needed_where_nothing_is_lost(tmp_path, function):
    np.testing.assert_array_equal(*in_both(tmp_path, function, TIMES))


def test_moved_values_are_whole_with_the_flag_that_is_advised(tmp_path):
    with pytest.raises(graphferry.ConversionError, match="--split64 a:0,b:0,y:0 keeps every digit"):
        in_both(tmp_path, lambda a, b: tf.concat([a, b], 0), TIMES)
    np.testing.assert_array_equal(*in_both(tmp_path, lambda a, b: tf.concat([a, b], 0), TIMES, split64="a,b,y"))


def test_both_ways_on(cli, tmp_path):
    graph = write_graph(tmp_path / "g.pb", lambda a, b: {"y": a - b}, a=WIDE, b=WIDE)
    assert "--allow-float32" in cli("convert", graph, status=1).stderr
    assert "cannot convert" in cli("inspect", graph).stdout
    assert "cannot convert" not in cli("inspect", graph, "--allow-float32").stdout
    cli("convert", graph, "-o", "g.onnx")
    np.testing.assert_array_equal(graphferry.load("g.onnx")(TIMES)["y:0"], tf.subtract(*TIMES.values()))
    cli("convert", graph, "--allow-float32", "--verify")
    cli("verify", graph, "--allow-float32")
    assert graphferry.convert(graph).to_openvino(allow_float32=True).inputs
