"""What published models have and small tests lack: a high cost, a least size, and parts that no longer load."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry import InputError, RunError
from graphferry.api.conversion import open_program
from graphferry.support.options import SourceOptions
from graphferry.verification.cost import CostModel
from graphferry.verification.report.findings import ModelFinding
from graphferry.verification.report.speed import slow_files
from tests.graphs import TABLE, graph_of, spoil_row

v1 = tf.compat.v1
SIGNAL = ([None, None, 2], tf.float32)


def verified(tmp_path, graph, **flags):
    graphferry.convert(graph).save(tmp_path / "model.onnx")
    return graphferry.verify(graph, tmp_path / "model.onnx", **flags).to_dict()


NEED_A_LENGTH = {
    "a crop": (lambda x: x[:, 5000:-5000] + 1, 10_001),
    "a crop before a window": (lambda x: tf.nn.conv1d(x[:, 5000:-5000], tf.ones([11, 2, 1]), 1, "VALID"), 10_011),
    "a slice": (lambda x: tf.slice(x, [0, 700, 0], [-1, 300, -1]), 1000),
    "a position": (lambda x: x[:, 999], 1000),
    "a product": (lambda x: x[..., 0] @ tf.ones([784, 3]), 784),
}


@pytest.mark.nightly
@pytest.mark.parametrize("case", NEED_A_LENGTH)
def test_the_least_size_is_derived(tmp_path, case):
    body, least = NEED_A_LENGTH[case]
    found = verified(tmp_path, graph_of(lambda x: {"y": body(x)}, x=SIGNAL))
    assert found["ok"]
    assert min(trial["x:0"][1] for trial in found["trials"]) == least


def test_a_rejection_is_quoted_with_its_node():
    graph = graph_of(lambda x: {"y": tf.debugging.check_numerics(x / 0, "no luck", name="guard")}, x=SIGNAL)
    with pytest.raises(RunError, match=r"(?s)rejected every input.*no luck.*\(at guard\)"):
        graphferry.verify(graph)


@pytest.mark.nightly
def test_a_costly_model_gets_smaller_trials_and_effort_buys_more(tmp_path, monkeypatch):
    graph = graph_of(lambda x: {"y": tf.tanh(x)}, x=([None, 8], tf.float32))
    usual = verified(tmp_path, graph)["trials"]
    monkeypatch.setattr("graphferry.verification.cost._ELEMENT", 0.05)
    costly, again, more = (verified(tmp_path, graph, effort=effort)["trials"] for effort in (1, 1, 4))
    rows = [sum(trial["x:0"][0] for trial in trials) for trials in (costly, more, usual)]
    assert costly == again
    assert [trial["x:0"][0] for trial in costly[:2]] == [1, 2]
    assert rows[0] < min(rows[1:])


def test_the_cost_follows_the_products_and_the_loops():
    def seconds(body, length):
        program = open_program(graph_of(lambda x: {"y": body(x)}, x=([None, 512], tf.float32)), SourceOptions())
        return CostModel(program.translate(index_checks=True).graph, ["x:0"]).of({"x:0": (length, 512)}).seconds

    def attention(x):
        return tf.matmul(x, x, transpose_b=True) @ x

    assert seconds(attention, 4096) > 10 * seconds(attention, 1024) > 100 * seconds(tf.tanh, 1024)
    assert seconds(lambda x: tf.map_fn(tf.tanh, x), 1024) > 4 * seconds(tf.tanh, 1024)


def test_a_slow_file_is_named():
    times = {"slow.xml": 250.0, "even.onnx": 14.0, "broken.onnx": None}
    models = [ModelFinding(name, "", milliseconds=time) for name, time in times.items()]
    (note,) = slow_files(models, 10.0, "TensorFlow", 1)
    assert note.startswith("slow.xml is 25 times slower than TensorFlow")
    assert not list(slow_files([ModelFinding("quick.xml", "", milliseconds=0.5)], 0.05, "TensorFlow", 1))


@pytest.fixture
def checkpoint(tmp_path):
    """It trains, has branches, and states shapes that its nodes do not have."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, scale = v1.placeholder(tf.float32, [None, 3], "x"), v1.Variable([1.0, 2.0, 3.0], name="scale")
        y = tf.multiply(x, scale, "y")
        v1.disable_control_flow_v2()
        try:
            for _ in range(3):
                v1.cond(v1.placeholder(tf.bool, []), lambda: tf.constant(1.0), lambda: tf.constant(2.0))
        finally:
            v1.enable_control_flow_v2()
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y * y, name="loss"))
        session.run(v1.global_variables_initializer())
        prefix = v1.train.Saver().save(session, str(tmp_path / "model"))
    path = tmp_path / "model.meta"
    meta = v1.MetaGraphDef.FromString(path.read_bytes())
    gradient = next(node for node in meta.graph_def.node if node.name.startswith("gradients/") and node.op == "Mul")
    gradient.attr["_output_shapes"].list.shape[0].dim.add(size=7)
    meta.graph_def.node.add(name="gradients/gone", op="RemovedLongAgo", input=["y"])
    path.write_bytes(meta.SerializeToString())
    return prefix


def test_only_what_the_outputs_need_is_loaded(checkpoint):
    assert graphferry.verify(checkpoint, outputs="y").ok


def test_the_predicates_of_branches_are_not_offered_as_outputs(checkpoint):
    with pytest.raises(InputError, match="forward pass ends in") as caught:
        graphferry.convert(checkpoint)
    assert "pred_id" not in str(caught.value)


@pytest.mark.nightly
def test_the_guards_of_tensorflows_own_code_are_not_reported(tmp_path):
    def bag(words):
        ids = tf.strings.to_hash_bucket_fast(tf.strings.split(words), 10).to_sparse()
        return {"y": tf.nn.safe_embedding_lookup_sparse(np.eye(10, dtype="float32"), ids)}

    found = verified(tmp_path, graph_of(bag, words=([None], tf.string)))
    assert (found["ok"], found["warnings"]) == (True, [])


def test_a_pipe_gets_lines_of_progress(cli, example, capfd, monkeypatch):
    monkeypatch.setattr("graphferry.cli.console._LOG_SECONDS", 0.001)
    assert cli("verify", example, "--effort", "0.1", "--json")["ok"]
    assert " s: loading the converted files" in capfd.readouterr().err


def test_the_first_wrong_node_of_a_lite_model(tmp_path):
    serve = tf.function(lambda ids: tf.exp(tf.gather(TABLE, ids) / 8), [tf.TensorSpec([None], tf.int32)])
    source = tmp_path / "model.tflite"
    source.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([serve.get_concrete_function()]).convert())
    graphferry.convert(source, skip_pass="all").save(file := tmp_path / "model.onnx")
    assert "matches LiteRT" in str(graphferry.verify(source, file))
    spoil_row(file, 2)
    (model,) = graphferry.verify(source, file).to_dict()["models"]
    assert model["divergence"]["op"] == "GATHER"
    assert "LiteRT's is" in model["outputs"][0]["detail"]
