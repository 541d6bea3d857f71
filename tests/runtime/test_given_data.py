"""What `load` makes of lists, object arrays and text."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of


@pytest.fixture
def echo(tmp_path):
    def run(dtype, data):
        graphferry.convert(graph_of(lambda x: {"y": x}, x=(None, dtype))).save(tmp_path / "m.onnx")
        return graphferry.load(tmp_path / "m.onnx")({"x": data})["y:0"].tolist()

    return run


@pytest.mark.parametrize(
    ("dtype", "data"),
    [
        ("uint64", [2**63 + 1, 5]),
        ("int64", [[2**53 + 1, 2.0]]),
        ("int64", [np.uint64(2**53 + 1), np.int64(-1)]),
        ("int64", np.array([2**60 + 1, True, 3.0], object)),
        ("float32", np.array([1, 0.5, np.float16(2)], object)),
        ("bool", np.array([1, False], object)),
        ("int32", []),
    ],
)
def test_every_value_arrives(echo, dtype, data):
    assert echo(dtype, data) == np.array(data, object).tolist()


@pytest.mark.parametrize(
    ("dtype", "data", "cause"),
    [
        ("int64", [2**63 + 1, 5], "cannot hold"),
        ("int64", [2**53 + 1, 2.5], "cannot hold"),
        ("int64", [2**70], "cannot hold"),
        ("int64", [1, np.nan], "cannot hold"),
        ("float32", [10**400], "cannot hold"),
        ("float32", np.array([1, None]), "cannot hold"),
        ("float32", np.array(["1"], object), "cannot hold"),
        ("float32", [[1], [2, 3]], "unequal lengths"),
        ("string", [["a"], ["b", "c"]], "unequal lengths"),
        ("string", ["\ud800"], "lone surrogate"),
        ("string", np.array(["\udc80"]), "lone surrogate"),
    ],
)
def test_what_would_change_is_refused(echo, dtype, data, cause):
    with pytest.raises(graphferry.InputError, match=f"the input 'x:0' .*{cause}"):
        echo(dtype, data)


def test_a_frozen_value_is_read_the_same_way(tmp_path):
    graph = graph_of(lambda x, k: {"y": x + k}, x=([2], tf.int64), k=([2], tf.int64))
    graphferry.convert(graph, freeze=f"k=[{2**53 + 1}, 2.0]").save(tmp_path / "m.onnx")
    assert graphferry.load(tmp_path / "m.onnx")({"x": [0, 0]})["y:0"].tolist() == [2**53 + 1, 2]


@pytest.mark.parametrize("bare", [np.ones(2, "float32"), [np.ones(2, "float32")], None])
def test_inputs_need_their_names(tmp_path, bare):
    graphferry.convert(graph_of(lambda x: {"y": -x}, x=([2], tf.float32))).save(tmp_path / "m.onnx")
    model = graphferry.load(tmp_path / "m.onnx")
    with pytest.raises(graphferry.InputError, match=r"give a dict: \{'x:0': \.\.\.\}"):
        model(bare)
    assert model({"x:0": np.ones(2, "float32")})["y:0"].tolist() == [-1, -1]
