"""Branches and loops as deep as onnxruntime reads, and one level more."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.targets.onnx.nesting import MOST_LEVELS
from tests.graphs import graph_of

SPEC = tf.TensorSpec([2], tf.int32)


def traced(function):
    return tf.function(function, autograph=False).get_concrete_function(SPEC)


def loop(inner):
    more = traced(lambda x: x[0] < 3)
    return lambda x: tf.raw_ops.StatelessWhile(input=[x], cond=more, body=inner, output_shapes=[[2]], name="nest")[0]


def branch(inner):
    branches = {"then_branch": inner, "else_branch": traced(tf.negative), "output_shapes": [[2]]}
    return lambda x: tf.raw_ops.StatelessIf(cond=x[0] > 0, input=[x], Tout=[tf.int32], name="nest", **branches)[0]


def nested(level, depth, innermost=lambda x: x + 1):
    function = traced(innermost)
    for _ in range(depth):
        function = traced(level(function))
    return function, graphferry.convert(graph_of(lambda x: {"out": function(x)}, x=([2], tf.int32)))


@pytest.mark.parametrize("level", [loop, branch])
def test_the_deepest_nest_runs(tmp_path, level):
    (function, model), x = nested(level, MOST_LEVELS), np.int32([2, 5])
    model.save(tmp_path / "model.onnx")
    np.testing.assert_array_equal(graphferry.load(tmp_path / "model.onnx")({"x": x})["out:0"], function(tf.constant(x)))


@pytest.mark.parametrize("level", [loop, branch])
def test_one_more_level_is_refused(tmp_path, level):
    _, model = nested(level, MOST_LEVELS + 1)
    for write in (model.to_onnx, lambda: model.save(tmp_path / "model.onnx")):
        with pytest.raises(graphferry.ConversionError, match=r"(?s)inside 31 others.*nest less deeply") as refusal:
            write()
        assert refusal.value.node.endswith("nest")
    assert not list(tmp_path.iterdir())


def test_an_op_that_becomes_a_loop_counts(tmp_path):
    with pytest.raises(graphferry.ConversionError, match="inside 31 others"):
        nested(loop, MOST_LEVELS + 1, lambda x: tf.pow(x, x))[1].to_onnx()
    _, model = nested(loop, MOST_LEVELS, lambda x: tf.pow(x, x, name="power"))
    with pytest.raises(graphferry.ConversionError, match=r"(?s)inside 31 others.*node: .*power"):
        model.save(tmp_path / "model.onnx")
