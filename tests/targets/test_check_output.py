"""--check-output under the plain runtimes: nothing raises, and one output names the check that `load` reports."""

import json

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of
from tests.guarded import CASES, I32, I64, TABLE, traced


def plain(path):
    """On one thread, where OpenVINO would swallow an error."""
    if path.endswith(".onnx"):
        session = ort.InferenceSession(path)
        stored = session.get_modelmeta().custom_metadata_map["graphferry"]
        return lambda feeds: session.run(None, {k: np.asarray(v) for k, v in feeds.items()}), json.loads(stored)
    model = ov.Core().read_model(path)
    run = ov.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"})

    def in_openvino(feeds):
        return run({k: v.astype(str) if v.dtype == object else v for k, v in feeds.items()}).to_tuple()

    return in_openvino, json.loads(model.get_rt_info("graphferry").astype(str))


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("case", CASES)
def test_bad_requests_among_good_ones(cli, case, suffix):
    function, good, changes = CASES[case]
    source = traced(function, good)
    model = graphferry.convert(source)
    model.save(f"data{suffix}", check_output=True)
    model.save(f"raising{suffix}")
    run, metadata = plain(f"data{suffix}")
    loaded, raising = graphferry.load(f"data{suffix}"), graphferry.load(f"raising{suffix}")
    want = source(**good).numpy()
    for bad in (good | change for change in changes):
        with pytest.raises(tf.errors.InvalidArgumentError):
            source(**bad)
        *_, failed = run(bad)
        assert (failed.dtype, failed.shape) == (I32, ())
        assert failed > 0
        with pytest.raises(graphferry.RunError) as reported:
            loaded(bad)
        with pytest.raises(graphferry.RunError) as raised:
            raising(bad)
        check = metadata["checks"][failed - 1]
        assert (reported.value.node, reported.value.cause) == (check["node"], f"{check['cause']}.")
        assert reported.value.node == raised.value.node
        got, failed = run(good)
        assert failed == 0
        assert got.astype(str).tolist() == want.astype(str).tolist()
        assert list(loaded(good)) == ["output_0"]


def test_an_embedding_model_gets_no_control_flow():
    source = traced(lambda ids: tf.nn.relu(tf.gather(TABLE, ids) @ TABLE.T), {"ids": I64([1])})
    proto = graphferry.convert(source).to_onnx(check_output=True)
    onnx.checker.check_model(proto, full_check=True)
    assert not {node.op_type for node in proto.graph.node} & {"If", "Loop"}
    assert [port.name for port in proto.graph.output] == ["output_0", "graphferry_check"]


def test_only_such_a_file_gets_the_new_format(cli, example):
    cli("convert", example, "-o", "old.onnx")
    cli("convert", example, "-o", "new.onnx", "--check-output", "--verify")
    old, new = (plain(name)[1] for name in ("old.onnx", "new.onnx"))
    assert (old["format"], new["format"]) == (1, 2)
    assert new.keys() - old.keys() == {"check_output"}


def test_a_port_of_that_name_is_refused():
    source = traced(lambda graphferry_check: -graphferry_check, {"graphferry_check": TABLE})
    with pytest.raises(graphferry.InputError, match="leave out --check-output"):
        graphferry.convert(source).to_onnx(check_output=True)
    assert graphferry.convert(source).to_onnx().graph.input[0].name == "graphferry_check"


def test_openvino_asks_for_ranks_and_takes_them():
    specs = tf.TensorSpec(None, name="x"), tf.TensorSpec([None], tf.int32, name="ids")
    source = tf.function(lambda x, ids: tf.gather(x, ids)).get_concrete_function(*specs)
    with pytest.raises(graphferry.ConversionError, match="--inputs"):
        graphferry.convert(source).to_openvino(check_output=True)
    assert len(graphferry.convert(source, inputs="x[?,?],ids").to_openvino(check_output=True).outputs) == 2


@pytest.mark.parametrize("in_a_cond", [False, True])
def test_an_unknown_rank_that_only_a_branch_holds_is_refused(tmp_path, in_a_cond):
    def build(ids, rows):
        def stacked():
            return tf.stack([tf.sign(tf.gather_nd(TABLE, ids)), rows])

        return {"y": tf.cond(rows[0, 0] > 0, stacked, lambda: tf.stack([rows, rows])) if in_a_cond else stacked()}

    graph = graph_of(build, ids=([None, None], tf.int32), rows=([None, None], tf.float32))
    with pytest.raises(graphferry.ConversionError, match=r"(?s)needs the rank.*--inputs"):
        graphferry.convert(graph, outputs="y").save(tmp_path / "m.xml", check_output=not in_a_cond)
    graphferry.convert(graph, inputs="ids[?,1],rows", outputs="y").save(tmp_path / "m.xml", check_output=not in_a_cond)
    feeds = {"ids": np.int32([[1], [0]]), "rows": np.ones((2, TABLE.shape[1]), "float32")}
    np.testing.assert_array_equal(graphferry.load(tmp_path / "m.xml")(feeds)["y:0"], build(**feeds)["y"])


def test_strings_whose_ends_were_skipped_do_not_hide_the_check(tmp_path):
    def build(a, b, x, ids):
        words = tf.raw_ops.DenseToDenseSetOperation(set1=a, set2=b, set_operation="b-a")[1]
        return {"words": words, "largest": tf.math.unsorted_segment_max(x, ids, 6)}

    sets, numbers = ([None, 2], tf.string), {"x": ([None, 2], tf.int64), "ids": ([None], tf.int64)}
    model = graphferry.convert(graph_of(build, a=sets, b=sets, **numbers), outputs="words,largest", skip_pass="all")
    model.save(tmp_path / "m.xml", check_output=True)
    feeds = {"a": np.array([[b"b", b"b"]], object), "b": np.array([[b"b", b"a"]], object)}
    loaded = graphferry.load(tmp_path / "m.xml")
    with pytest.raises(graphferry.RunError, match="32 bits"):  # an empty segment's maximum is the lowest int64
        loaded({**feeds, "x": np.int64([[0, 0]]), "ids": np.int64([0])})
    feeds |= {"x": np.ones((6, 2), "int64"), "ids": np.arange(6)}
    assert loaded(feeds)["words:0"].tolist() == build(**feeds)["words"].numpy().tolist()
