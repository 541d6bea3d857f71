"""What `load` changes in an ONNX file for a GPU. The changed model runs on the CPU here, so no test needs a device."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import tensorflow as tf

import graphferry
from graphferry.targets.onnx.gpus import cuda, webgpu
from graphferry.targets.onnx.graphs import graphs_in, subgraphs_of, tensors_read
from tests.graphs import TABLE, graph_of, write_foreign_lookup

ROWS = ([None, 3], tf.float32)
X = np.float32([[1, -2, 3], [0.5, 4, -1], [2, 2, -np.inf]])


def ranked(x):
    def step(count, rows):
        half = tf.shape(rows)[0] // 2 + 1
        return count + 1, tf.concat([tf.math.top_k(rows[:half], 3).values, x], 0) @ TABLE[:3]

    invariants = tf.TensorShape([]), tf.TensorShape([None, 3])
    rows = tf.while_loop(lambda count, _: count < tf.size(x) // 4, step, (0, tf.tanh(x)), invariants)[1]
    return {"y": tf.reduce_sum(tf.where(tf.math.is_finite(rows), rows, 0), 0) + tf.cast(tf.size(rows), tf.float32)}


def saved(tmp_path, function, opset=18, **specs):
    converted = graphferry.convert(graph_of(function, **specs), outputs="y")
    converted.save(file := tmp_path / "m.onnx", check_output=True, opset=opset)
    return file


def devices_of(model):
    nodes = (node for graph in graphs_in(model.graph) for node in graph.node)
    return {(node.op_type, entry.value) for node in nodes for entry in node.metadata_props}


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("rows", [0, 1, 3])
def test_the_model_for_cuda_gives_the_same_answers(tmp_path, opset, rows):
    x = np.nan_to_num(X[:rows], neginf=0)
    session = ort.InferenceSession(cuda.for_cuda(saved(tmp_path, ranked, opset, x=ROWS)))
    y, failed = session.run(None, {"x:0": x})
    np.testing.assert_allclose(y, ranked(tf.constant(x))["y"], rtol=1e-5)
    assert failed == 0


def test_only_what_cuda_gets_wrong_leaves_it(tmp_path):
    devices = devices_of(onnx.load_from_string(cuda.for_cuda(saved(tmp_path, ranked, x=ROWS))))
    assert {("TopK", "cpu"), ("MatMul", "gpu"), ("Loop", "gpu")} <= devices
    assert not {("TopK", "gpu"), ("Shape", "gpu"), ("Size", "gpu")} & devices


def test_a_model_without_such_operators_is_left_to_onnxruntime(tmp_path):
    file = saved(tmp_path, lambda x: {"y": tf.nn.softmax(x @ TABLE.T)}, x=ROWS)
    assert not devices_of(onnx.load_from_string(cuda.for_cuda(file)))


def test_a_branch_that_reads_strings_stays_on_the_cpu(tmp_path):
    def chosen(words, ids):
        return {"y": tf.cond(ids[0] > 0, lambda: tf.gather(words, ids), lambda: words)}

    file = saved(tmp_path, chosen, words=([None], tf.string), ids=([None], tf.int32))
    model = onnx.load_from_string(cuda.for_cuda(file))
    (maker,) = (node for node in model.graph.node if subgraphs_of(node) and "words" in str(tensors_read(node)))
    assert maker.metadata_props[0].value == "cpu"


def test_no_branch_reads_its_own_result_and_no_reduction_drops_an_axis(tmp_path):
    main, *inner = graphs_in(onnx.load_from_string(cuda.for_cuda(saved(tmp_path, ranked, x=ROWS))).graph)
    assert inner
    for graph in inner:
        assert not {result.name for result in graph.output} & set().union(*map(tensors_read, graph.node))
    sums = [node for graph in (main, *inner) for node in graph.node if node.op_type == "ReduceSum"]
    assert {onnx.helper.get_node_attr_value(node, "keepdims") for node in sums} == {1}


def test_another_converters_file_is_left_alone(tmp_path):
    file = write_foreign_lookup(tmp_path / "m.onnx", TABLE)
    assert cuda.for_cuda(file) == file.read_bytes()


def test_a_concat_waits_for_the_check_of_its_parts(tmp_path):
    file = saved(tmp_path, lambda a, b: {"y": tf.concat([a, b], 1, name="join")}, a=ROWS, b=ROWS)
    assert "join/Concat" not in str([node.output for node in onnx.load(file).graph.node if "a:0" in node.input])
    with pytest.raises(graphferry.CheckError, match="differ in shape"):
        graphferry.load(file)({"a": X, "b": X[:0]})


@pytest.mark.parametrize(("last", "on_the_cpu"), [(tf.floor, True), (tf.tanh, False)])
def test_webgpu_does_not_divide_what_is_rounded(tmp_path, last, on_the_cpu):
    file = saved(tmp_path, lambda a, b: {"y": last(tf.realdiv(a, b, name="quotient") + 0.5)}, a=ROWS, b=ROWS)
    assert (("Div", "cpu") in devices_of(onnx.load_from_string(webgpu.for_webgpu(file)))) == on_the_cpu
