"""GraphDefs in binary and text files."""

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format

import graphferry
from graphferry import ConversionError, InputError
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.opening import open_source
from tests.sources import IDS, TABLE, assert_converts, graph_def, ids_placeholder, lookup_graph, v1

FEEDS, ROWS = {"ids:0": IDS}, {"rows:0": TABLE[IDS]}
SPELLINGS = {
    "plain.pbtxt": str.encode,
    "mark.pbtxt": lambda text: text.encode("utf-8-sig"),
    "crlf.pbtxt": lambda text: text.replace("\n", "\r\n").encode(),
    "cr.pbtxt": lambda text: f"# a comment\n{text}".replace("\n", "\r").encode(),
    "UPPER.PBTXT": str.encode,
    "渡し船 é/graph [1].prototxt": lambda text: f"# commenté\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_text_graph_converts_like_the_binary_one(tmp_path, name):
    graph, file = lookup_graph(), tmp_path / name
    (tmp_path / "graph.PB").write_bytes(graph.SerializeToString())
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(SPELLINGS[name](text_format.MessageToString(graph)))
    assert graphferry.convert(file).to_onnx() == graphferry.convert(str(tmp_path / "graph.PB")).to_onnx()


def test_large_constants_are_read_from_the_file(tmp_path, rng):
    tables = {dtype: rng.tensor((9000, 8), dtype) for dtype in ("float32", "int8", "bfloat16", "string", "bool")}

    def build():
        ids = ids_placeholder()
        for name, table in tables.items():
            tf.gather(tf.constant(table, tf.as_dtype(table.dtype), name=f"{name}_table"), ids, name=name)

    graph = graph_def(build)
    (file := tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    loaded = {name for name, node in open_source(file).graph.nodes.items() if node.load}
    assert loaded >= {"float32_table", "int8_table"}
    assert graphferry.convert(file).to_onnx() == graphferry.convert(graph).to_onnx()
    assert_converts(file, FEEDS, {"float32:0": tables["float32"][IDS]}, outputs="float32")
    file.write_bytes(graph.SerializeToString()[:100_000])
    with pytest.raises(InputError, match="cut short"):
        graphferry.convert(file)
    graph.node[1].attr["value"].tensor.tensor_shape.dim[0].size += 1
    file.write_bytes(graph.SerializeToString())
    with pytest.raises(InputError, match=r"(?s)holds 288000 bytes.*node: float32_table"):
        graphferry.convert(file)


def test_output_with_a_non_ascii_path(tmp_path):
    for name in ("船.ONNX", "船.XML"):
        graphferry.convert(lookup_graph()).save(tmp_path / "é" / name)
        np.testing.assert_array_equal(graphferry.load(tmp_path / "é" / name)(FEEDS)["rows:0"], TABLE[IDS])


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("has_saver", [False, True])
def test_initializers_savers_and_summaries_are_no_outputs(use_resource, has_saver):
    def build():
        table = v1.Variable(TABLE, use_resource=use_resource)
        v1.Variable(0, name="unused", use_resource=use_resource)
        rows = tf.gather(TABLE if has_saver else table, ids_placeholder())
        v1.summary.histogram("summary", tf.identity(rows, "rows"))
        v1.global_variables_initializer(), v1.summary.merge_all()
        if has_saver:
            v1.train.Saver(sharded=True)

    assert_converts(graph_def(build), FEEDS, ROWS)


def test_only_the_results_of_a_call_are_outputs():
    @tf.function
    def inner(ids):
        tf.gather(TABLE, ids[:1], name="unused")
        return tf.gather(TABLE, ids), ids

    def build():
        inner(tf.identity(ids_placeholder()))

    assert_converts(graph_def(build), FEEDS, {"PartitionedCall:0": TABLE[IDS], "PartitionedCall:1": IDS})


def test_function_that_is_called_by_name():
    function = tf.function(lambda ids: tf.gather(TABLE, ids))
    graph = graph_def(lambda: tf.identity(function(ids_placeholder()), "rows"))
    call = next(node for node in graph.node if node.op == "PartitionedCall")
    call.op = call.attr["f"].func.name
    call.ClearField("attr")
    assert_converts(graph, FEEDS, ROWS)


def test_variable_with_no_constant_value():
    def lookup(value):
        return graph_def(lambda: tf.gather(tf.Variable(value(), name="table"), ids_placeholder()))

    with pytest.raises(ConversionError, match=r"(?s)RandomUniform.*weights in a checkpoint"):
        graphferry.convert(lookup(lambda: tf.random.uniform([6, 3])))
    with pytest.raises(ConversionError, match=r"(?s)no stored value.*node: table"):
        graphferry.convert(lookup(lambda: v1.placeholder(tf.float32, [6, 3])))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint64", "float16", "bfloat16", "complex64", "string"])
def test_constants_that_are_stored_in_short(rng, dtype):
    """A list of values ends early where its last one repeats, and is empty for zeros."""
    one = tf.make_tensor_proto(rng.tensor((), dtype))
    two = tf.make_tensor_proto(rng.tensor((), dtype))
    two.MergeFrom(one)
    for proto in (type(one)(dtype=one.dtype), one, two):
        proto.tensor_shape.CopyFrom(tf.TensorShape([2, 3]).as_proto())
        expected = tf.io.parse_tensor(proto.SerializeToString(), dtype).numpy()
        np.testing.assert_array_equal(tensors.array_of(proto), expected, strict=True)


def test_old_placeholder_without_a_shape():
    graph = lookup_graph()
    next(node for node in graph.node if node.name == "ids").attr["shape"].shape.ClearField("dim")
    with pytest.raises(InputError, match=r"has the shape \[\]"):
        graphferry.convert(graph, inputs="ids[n]")
    graph.versions.producer = 21
    assert_converts(graph, FEEDS, ROWS, inputs="ids[n]")
    assert_converts(graph, FEEDS, ROWS)


def test_rank_of_an_old_placeholder_is_not_taken_for_zero():
    graph = graph_def(lambda: tf.rank(v1.placeholder(tf.int32, None, "ids"), name="rank"))
    graph.node[0].attr["shape"].shape.Clear()
    graph.versions.producer = 21
    assert_converts(graph, FEEDS, {"rank:0": np.int32(1)})


def test_unsupported_ops_are_listed_at_once():
    def build():
        matrix = v1.placeholder(tf.float32, [2, 2])
        tf.raw_ops.MatrixSquareRoot(input=matrix, name="first"), tf.raw_ops.MatrixSquareRoot(input=matrix)
        tf.cond(matrix[0, 0] > 0, lambda: tf.raw_ops.RandomShuffle(value=matrix, name="inner"), lambda: matrix)

    with pytest.raises(ConversionError, match=r"(?s)Root at node first and 1 more.*RandomShuffle at node inner"):
        graphferry.convert(graph_def(build))


def test_attribute_from_a_later_tensorflow():
    graph = lookup_graph()
    graph.node[-1].attr["wraps_around"].b = True
    with pytest.raises(ConversionError, match=r"(?s)attribute 'wraps_around'.*node: rows"):
        graphferry.convert(graph)
