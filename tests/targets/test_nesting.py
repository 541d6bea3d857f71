"""Branches and loops as deep as onnxruntime reads, one level more, and what OpenVINO is slow to load."""

import warnings

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.targets.onnx.nesting import MOST_LEVELS
from graphferry.targets.openvino import load_time
from graphferry.targets.openvino.workarounds import loops
from tests.graphs import TABLE, graph_of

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


@pytest.mark.nightly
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


@pytest.mark.nightly
def test_nested_loops_do_not_become_nested_branches_on_openvino(tmp_path):
    function, model = nested(loop, 24)
    with warnings.catch_warnings():
        warnings.simplefilter("error", graphferry.GraphferryWarning)
        model.save(tmp_path / "model.xml")
    run = graphferry.load(tmp_path / "model.xml")
    for x in np.int32([[7, 1], [2, 5], [3, 0], [-4, 2]]):  # the first and third take no iteration
        np.testing.assert_array_equal(run({"x": x})["out:0"], function(tf.constant(x)))


@pytest.mark.grid(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("grows", [False, True])
def test_an_outer_loop_without_an_iteration(check, monkeypatch, grows):
    """As deep nests are written, which a loop whose state changes shape cannot be."""
    monkeypatch.setattr(loops, "_MOST_NESTED_GUARDS", 0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32, "ids")], autograph=False)
    def function(ids):
        def step(i, seen):
            row = tf.gather(TABLE, ids[i])
            return i + 1, tf.concat([seen, row], 0) if grows else seen + row

        shapes = tf.TensorShape([]), tf.TensorShape([None if grows else 3])
        return tf.while_loop(lambda i, _: i < tf.size(ids), step, (0, tf.ones([1 if grows else 3])), shapes)[1]

    trials = ({"ids": np.int32(ids)} for ids in ([], [3, 0], [], [4], [], [1]))
    check.options(bad_data=True).model(function, *trials)


def test_what_loads_slowly_on_openvino_is_warned_of(monkeypatch):
    with pytest.warns(graphferry.GraphferryWarning, match="nest' nests 17 branches"):
        nested(branch, load_time.MOST_NESTED_BRANCHES + 1)[1].to_openvino()
    model = nested(branch, load_time.MOST_NESTED_BRANCHES)[1]
    with warnings.catch_warnings():
        warnings.simplefilter("error", graphferry.GraphferryWarning)
        model.to_openvino()
    monkeypatch.setattr(load_time, "MOST_NODES", 30)
    with pytest.warns(graphferry.GraphferryWarning, match="operators or more"):
        model.to_openvino()
