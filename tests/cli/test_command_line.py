"""convert, inspect, ops and devices."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of, write_graph

CATALOGUE = np.array([7, 268756944155])


def catalogue(row):
    return {"item_ids": tf.gather(CATALOGUE, row, name="retrieval")}


def test_convert_and_verify(cli, example):
    result = cli("convert", example, "-o", "out/gather.onnx", "-o", "out/gather.xml", "--verify")
    assert sorted(os.listdir("out")) == ["gather.bin", "gather.onnx", "gather.xml"]
    assert result.stdout.count("gather:0  bit-exact") == 2
    assert result.stderr == ""


def test_both_files_are_named_after_the_model(cli, example):
    written = cli("convert", example, "--json")["written"]
    assert [file["files"] for file in written] == [["gather_v2.onnx"], ["gather_v2.xml", "gather_v2.bin"]]
    assert written[0]["bytes"] == Path("gather_v2.onnx").stat().st_size


@pytest.mark.parametrize("given", ["ranker.v2", "ranker.v2/saved_model.pb"])
def test_a_saved_model_is_named_after_its_folder(cli, given):
    module = tf.Module()
    module.serve = tf.function(catalogue, input_signature=[tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(module, "ranker.v2")
    cli("convert", given, "--split64", "item_ids")
    for file in ("ranker.v2.onnx", "ranker.v2.xml"):
        assert graphferry.load(file)({"row": [1]})["item_ids"].tolist() == [CATALOGUE[1]]


def test_a_refusal_names_the_node_and_flag_and_writes_nothing(cli, tmp_path):
    write_graph(tmp_path / "m.pb", catalogue, row=([None], tf.int32))
    Path("m.onnx").write_text("earlier")
    result = cli("convert", "m.pb", status=1)
    assert result.stdout == ""
    assert result.stderr.startswith("error: ")
    assert "  node: retrieval" in result.stderr
    assert "--split64 item_ids" in result.stderr
    assert sorted(os.listdir()) == ["m.onnx", "m.pb"]
    assert Path("m.onnx").read_text() == "earlier"
    assert cli("convert", "m.pb", "--json", status=1)["error"]["node"].startswith("retrieval")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "m.tflite"], ".onnx or .xml"),
        (["--outputs", "gahter"], "try:  gather"),
        (["--inputs", "params[2,5]"], "does not fit"),
        (["--inputs", "params[2"], "cannot read the inputs"),
        (["--opset", "9"], "--opset 13 to"),
        (["--split64", "params"], "no 64-bit"),
        (["--signature", "predict"], "no signatures"),
        (["--colour"], "No such option"),
    ],
)
def test_wrong_usage(cli, example, arguments, message):
    assert message in cli("convert", example, *arguments, status=2).stderr
    assert os.listdir() == []


@pytest.mark.parametrize("command", ["convert", "verify", "inspect", "replay"])
def test_a_missing_file(cli, command):
    assert cli(command, "absent.pb", status=2).stderr.startswith("error: absent.pb")


def test_a_warning_is_printed_once(cli, tmp_path):
    write_graph(
        tmp_path / "m.pb", lambda x: {"y": x * tf.constant([1e9 + 64 * i for i in range(16)])}, x=([16], tf.float32)
    )
    assert cli("convert", "m.pb", "--fp16").stderr.count("warning: ") == 1


def test_names_cannot_steer_the_terminal(cli):
    graph = graph_of(lambda x: {"y": tf.random.uniform(x)}, x=([1], tf.int32))
    for node in graph.node:
        node.name = node.name.replace("Random", "\x1b[2J")
        node.input[:] = [name.replace("Random", "\x1b[2J") for name in node.input]
    Path("m.pb").write_bytes(graph.SerializeToString())
    for printed in (cli("convert", "m.pb", status=1).output, cli("inspect", "m.pb").output):
        assert "\x1b" not in printed
        assert r"\x1b[2J" in printed


def test_inspect(cli, tmp_path):
    def model(row):
        return {**catalogue(row), "rows": tf.gather(tf.constant(np.ones((50, 4), "float32"), name="table"), row)}

    write_graph(tmp_path / "m.pb", model, row=([None], tf.int32))
    facts = cli("inspect", "m.pb", "--json")
    (signature,) = facts["signatures"]
    assert signature["inputs"] == [{"name": "row:0", "dtype": "int32", "shape": [None]}]
    assert signature["outputs"][1] == {"name": "rows:0", "dtype": "float32", "shape": [None, 4]}
    assert signature["targets"]["onnx"] == "converts"
    assert "--split64 item_ids" in signature["targets"]["openvino"]
    assert facts["weights"] == [{"name": "table", "dtype": "float32", "shape": [50, 4], "bytes": 800}]
    assert facts["ops"]["GatherV2"] == 2
    assert "openvino: converts" in cli("inspect", "m.pb", "--split64", "item_ids").stdout
    assert os.listdir() == ["m.pb"]


def test_inspect_shows_every_signature_of_a_model_that_cannot_be_converted(cli):
    module = tf.Module()
    module.hash = tf.function(lambda text: {"bucket": tf.fingerprint(text)})
    module.double = tf.function(lambda x: {"y": x * 2})
    signatures = {
        "hash": module.hash.get_concrete_function(tf.TensorSpec([None], tf.string)),
        "double": module.double.get_concrete_function(tf.TensorSpec([3])),
    }
    tf.saved_model.save(module, "m", signatures)
    facts = cli("inspect", "m", "--json")
    double, hashing = facts["signatures"]
    assert set(double["targets"].values()) == {"converts"}
    assert hashing["outputs"] == [{"name": "bucket", "dtype": "uint8", "shape": [None, 8]}]
    assert facts["unsupported"] == ["Fingerprint"]


def test_the_table_of_ops_is_current(cli, example):
    assert "GatherV2" in cli("ops", "--json")["ops"]
    assert cli("ops", "--markdown").stdout == (example.parents[1] / "docs" / "ops.md").read_text()


def test_devices_says_how_to_get_the_missing_ones(cli):
    devices = cli("devices", "--json")["devices"]
    assert [device["target"] for device in devices if device["kind"] == "cpu" and device["available"]] == [
        "onnx",
        "openvino",
    ]
    assert all(device["available"] or device["advice"] for device in devices)


def imported_by(*arguments, cwd):
    command = [sys.executable, "-X", "importtime", "-m", "graphferry", *map(str, arguments)]
    lines = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_commands_import_only_what_they_need(example, tmp_path):
    heavy = {"numpy", "onnx", "onnxruntime", "openvino", "tensorflow"}
    assert not imported_by("--help", cwd=tmp_path) & heavy
    assert imported_by("convert", example, "-o", "m.xml", cwd=tmp_path) & heavy == {"numpy", "openvino"}


def test_progress_shows_on_a_terminal(example, tmp_path):
    shutil.copy(example, tmp_path)
    script = "from graphferry.cli import console, main; console._QUIET_SECONDS = 0; main()"
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", script, "convert", example.name, "-o", "m.xml"]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"translating" in os.read(ours, 65536)
