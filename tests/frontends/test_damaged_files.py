"""Damaged and hostile files get a quick, clear refusal."""

import os
import shutil
import time

import cramjam
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import graphferry
from graphferry import InputError
from graphferry.frontends.tensorflow.reading import limits, schema
from graphferry.frontends.tensorflow.reading.checkpoint_index import read_index
from tests.forging import DATA, GRAPH, INDEX, varint, with_entry, write_index
from tests.sources import IDS, TABLE, assert_converts, graph_def, ids_placeholder, lookup_graph, save_lookup, v1

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1234\n"


def refused(source, message):
    start = time.process_time()
    with pytest.raises(InputError, match=message):
        graphferry.convert(source)
    assert time.process_time() - start < 5


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_lookup(tmp_path_factory.mktemp("original"))


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "saved")


FOREIGN = {
    "empty.pb": (b"", "is empty"),
    "empty.pbtxt": (b" \n", "holds no TensorFlow graph"),
    "pointer.pb": (LFS_POINTER, r"(?s)Git LFS pointer.*git lfs pull"),
    "pointer.keras": (LFS_POINTER, "Git LFS pointer"),
    "picture.pb": (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a binary GraphDef"),
    "page.pbtxt": (b"<html>", "not a text GraphDef"),
    "text.pb": (b'node { name: "a" op: "NoOp" }', "a text graph must end in .pbtxt"),
    "utf16.pbtxt": ("node {}".encode("utf-16"), "save it as UTF-8"),
    "deep.pbtxt": (b"node {" + b'attr { key: "f" value { func {' * 5000, "not a text GraphDef"),
    "model.tar.gz": (b"\x1f\x8b\x08\x00", "unpack it"),
    "model.onnx": (b"\x08\x0a", "is a converted model"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_file(tmp_path, name):
    (tmp_path / name).write_bytes(FOREIGN[name][0])
    refused(tmp_path / name, FOREIGN[name][1])


def test_no_file(tmp_path):
    refused(tmp_path / "missing.pb", "does not exist")
    refused(tmp_path, "holds neither")
    os.mkfifo(tmp_path / "saved_model.pb")
    refused(tmp_path, "not a regular file")


def test_graph_past_the_size_of_a_protobuf(tmp_path):
    (tmp_path / "graph.pb").write_bytes(b"\n")
    os.truncate(tmp_path / "graph.pb", limits.MESSAGE_BYTES + 1)
    refused(tmp_path / "graph.pb", "larger than 2 GiB")


def test_truncated_graph(tmp_path):
    (tmp_path / "graph.pb").write_bytes(lookup_graph().SerializeToString()[:150])
    refused(tmp_path / "graph.pb", "cut short")
    (tmp_path / "graph.pbtxt").write_text(text_format.MessageToString(lookup_graph())[:150])
    refused(tmp_path / "graph.pbtxt", "cut short")


DAMAGE = {
    "flipped weight": (DATA, lambda data: bytes([data[0] ^ 1]) + data[1:], "a tensor's checksum is wrong"),
    "short data": (DATA, lambda data: data[:40], "lies past its end"),
    "empty data": (DATA, lambda data: b"", "is empty"),
    "data pointer": (DATA, lambda data: LFS_POINTER, "Git LFS pointer"),
    "flipped index": (INDEX, lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:], "a checksum is wrong"),
    "short index": (INDEX, lambda data: data[:-1], "cut short"),
    "index without its middle": (INDEX, lambda data: data[:10] + data[-48:], "a block lies past its end"),
    "index pointer": (INDEX, lambda data: LFS_POINTER, "Git LFS pointer"),
    "short graph": (GRAPH, lambda data: data[:-100], "cut short"),
    "no graph": (GRAPH, lambda data: data[:2], "holds no graph"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_saved_model(saved, kind):
    name, damage, message = DAMAGE[kind]
    (saved / name).write_bytes(damage((saved / name).read_bytes()))
    refused(saved, f"{name}.*{message}")


@pytest.mark.parametrize("name", [INDEX, DATA])
def test_missing_part(saved, name):
    (saved / name).unlink()
    refused(saved, f"cannot read .*{name}")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"offset": 2**40}, "lies past its end"),
        ({"offset": -8}, "lies past its end"),
        ({"size": 2**62}, "lies past its end"),
        ({"size": 8}, "size does not fit its shape"),
        ({"shard_id": 7}, "cannot read .*data-00007"),
        ({"shape": {"dim": [{"size": 2**62}]}}, "impossible shape"),
        ({"dtype": "DT_STRING", "shape": {"dim": [{"size": 2**40}]}}, "damaged"),
        ({"slices": [{"extent": [{"start": 9, "length": 2**40}, {}]}]}, "outside its shape"),
    ],
    ids=str,
)
def test_hostile_entry_under_a_valid_checksum(original, saved, fields, message):
    with_entry(
        original, saved, lambda entry: entry + schema.message_type("BundleEntryProto")(**fields).SerializeToString()
    )
    refused(saved, message)


def test_compressed_index(saved):
    entries = [(0, *entry) for entry in read_index(saved / INDEX).items()]
    write_index(saved / INDEX, entries, compress=cramjam.snappy.compress_raw)
    assert_converts(saved, {"ids": IDS}, {"rows": TABLE[IDS]})
    write_index(saved / INDEX, entries, compress=lambda data: varint(2**31) + data)
    with pytest.raises(InputError, match="expands to more than"):
        graphferry.convert(saved)
    write_index(saved / INDEX, entries, compress=lambda data: varint(100) + b"\xff" * 20)
    with pytest.raises(InputError, match="cannot be decompressed"):
        graphferry.convert(saved)


def test_index_that_unpacks_to_gigabytes(saved):
    write_index(saved / INDEX, [(0, b"k" * 100_000, b""), *((100_000, b"%d" % n, b"") for n in range(50_000))])
    refused(saved, "does not fit its block")
    write_index(saved / INDEX, [(0, b"k", b"")] * 10_000, repeats=10_000)
    refused(saved, "blocks overlap")


def node_named(graph, name):
    return next(node for node in graph.node if node.name == name)


@pytest.mark.parametrize(
    ("source", "message"), [("rows", "has a cycle"), ("nowhere", "'nowhere' is not in"), ("ids:3", "'ids:3' is not in")]
)
def test_bad_edge(source, message):
    graph = lookup_graph()
    graph.node.add(name="end", op="Identity", input=["rows"]).attr["T"].type = tf.float32.as_datatype_enum
    node_named(graph, "rows").input[1] = source
    refused(graph, f"(?s){message}.*node: rows")


def test_bad_node():
    graph = lookup_graph()
    node_named(graph, "rows").attr["batch_dims"].s = b"1"
    refused(graph, "'batch_dims' is no int")
    del node_named(graph, "rows").attr["batch_dims"], node_named(graph, "rows").input[2]
    refused(graph, "GatherV2 has 2 inputs")
    graph.node.add(name="table", op="NoOp")
    refused(graph, "same name")


def calls(callees):
    """A graph that calls f0. Each function calls those that `callees` lists for it, one after another."""
    graph = graph_def(ids_placeholder)
    graph.node.add(name="call", op="f0", input=["ids"])
    for number, others in enumerate(callees):
        ports = {"input_arg": [{"name": "x", "type": "DT_INT32"}], "output_arg": [{"name": "y", "type": "DT_INT32"}]}
        function, last = graph.library.function.add(signature={"name": f"f{number}", **ports}), "x"
        for position, other in enumerate(others):
            function.node_def.add(name=f"n{position}", op=f"f{other}", input=[last])
            last = f"n{position}:y:0"
        function.ret["y"] = last
    return graph


def test_limits_on_functions():
    refused(calls([[0]]), "'f0' calls itself")
    refused(calls([[1], [2], [1]]), "'f1' calls itself")
    refused(calls([[n + 1, n + 1] for n in range(60)] + [[]]), "more than 2,000,000 nodes")
    refused(calls([[n + 1] for n in range(5000)] + [[]]), "nested more than 100 deep")
    deepest = graphferry.convert(calls([[n + 1] for n in range(limits.CALL_DEPTH - 1)] + [[]]))
    assert [output.name for output in deepest.to_onnx().graph.output] == ["call:0"]


def nested_branches(depth):
    graph = calls([[]] * (depth + 1))
    types = {"list": {"type": ["DT_INT32"]}}
    for number, function in enumerate(graph.library.function[:depth]):
        attrs = {"Tcond": {"type": "DT_INT32"}, "Tin": types, "Tout": types}
        attrs |= {"then_branch": {"func": {"name": f"f{number + 1}"}}, "else_branch": {"func": {"name": f"f{depth}"}}}
        function.node_def.add(name="if", op="StatelessIf", input=["x", "x"], attr=attrs)
        function.ret["y"] = "if:output:0"
    return graph


def test_limit_on_control_flow(tmp_path):
    refused(nested_branches(limits.CONTROL_FLOW_DEPTH + 1), "control flow is nested more than")
    for name in ("model.onnx", "model.xml"):
        graphferry.convert(nested_branches(limits.CONTROL_FLOW_DEPTH)).save(tmp_path / name)
        assert graphferry.load(tmp_path / name)({"ids:0": np.array([7], np.int32)})["call:0"].tolist() == [7]


def constants(count, shape, values):
    graph = v1.GraphDef()
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": size} for size in shape]}, "float_val": values}
    for number in range(count):
        graph.node.add(name=f"c{number}", op="Const", attr={"dtype": {"type": "DT_FLOAT"}, "value": {"tensor": tensor}})
    return graph


def test_small_file_that_declares_huge_constants(monkeypatch):
    refused(constants(1, [2**20, 2**20], [1.0]), r"(?s)declares 1,099,511,627,776 elements.*node: c0")
    refused(constants(1, [2**28], [1.0, 2.0]), "declares 268,435,456 elements")
    refused(constants(1, [2**40, 2**40], []), "impossible shape")
    refused(constants(1, [1] * 40, []), "the limit is 32")
    assert graphferry.convert(constants(1, [2**28], [1.0])).to_onnx().ByteSize() < 2000
    monkeypatch.setattr(limits, "PADDED_BYTES", 2**24)
    refused(constants(1000, [2**20], [1.0, 2.0]), "declare far more than the file holds")
    refused(constants(1000, [2**16], [1.0]), "declare far more than the file holds")


@pytest.fixture
def with_asset(tmp_path):
    (outside := tmp_path / "words.txt").write_text("a\nb\n")
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(outside), tf.string, -2, tf.int64, -1), -1
    )
    serve = tf.function(lambda words: module.table.lookup(words), [tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(module, tmp_path / "saved", serve)
    return tmp_path / "saved"


def test_asset_path_that_leaves_the_folder(with_asset, tmp_path):
    proto = SavedModel.FromString((with_asset / GRAPH).read_bytes())
    for path in ("../../words.txt", str(tmp_path / "words.txt")):
        proto.meta_graphs[0].asset_file_def[0].filename = path
        (with_asset / GRAPH).write_bytes(proto.SerializeToString())
        refused(with_asset, "outside the model's folder")


def test_asset_that_is_missing_or_a_link_out(with_asset, tmp_path):
    (asset := with_asset / "assets" / "words.txt").unlink()
    refused(with_asset, "cannot read .*words.txt")
    asset.symlink_to(tmp_path / "words.txt")
    refused(with_asset, "outside the model's folder")


def test_graph_that_names_a_file_outside_its_folder(tmp_path):
    (outside := tmp_path / "words.txt").write_text("a\nb\n")

    def build():
        lines = tf.lookup.TextFileInitializer(str(outside), tf.string, -2, tf.int64, -1)
        v1.lookup.StaticHashTable(lines, -1).lookup(v1.placeholder(tf.string, [None]))

    refused(tf.io.write_graph(graph_def(build), f"{tmp_path}/model", "graph.pb", as_text=False), "outside the model's")
