"""verify: verdicts, the user's data, the first wrong node and the page."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset16 as ops
import pytest
import tensorflow as tf

import graphferry
from graphferry.verification.compare import evaluate as judging
from graphferry.verification.compare.arrays import EXACT, Tolerance, compare
from tests.graphs import TABLE, graph_of, lookup_then_maths, spoil_row, write_foreign_lookup, write_graph

IDS = ([None], tf.int32)


@pytest.fixture
def lookup(tmp_path):
    return write_graph(tmp_path / "lookup.pb", lambda ids: {"rows": tf.gather(TABLE, ids)}, ids=IDS)


def test_it_converts_by_itself_with_the_flags_of_convert(cli, tmp_path):
    def catalogue(row):
        return {"item_ids": tf.gather(np.array([7, 2**40]), row), "same": tf.zeros([2])}

    write_graph(tmp_path / "m.pb", catalogue, row=IDS)
    facts = cli("verify", "m.pb", "--split64", "item_ids", "--json")
    assert [(model["target"], model["ok"]) for model in facts["models"]] == [("onnx", True), ("openvino", True)]
    assert facts["models"][1]["outputs"][0]["verdict"] == "bit-exact"
    warning = facts["warnings"][0]
    assert "'same:0' was constant" in warning
    assert os.listdir() == ["m.pb"]


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_it_names_the_node_that_reads_a_wrong_row(cli, tmp_path, suffix):
    write_graph(tmp_path / "m.pb", lookup_then_maths, ids=IDS)
    cli("convert", "m.pb", "-o", f"m{suffix}")
    spoil_row(Path(f"m{suffix}"), 1)
    (model,) = cli("verify", "m.pb", f"m{suffix}", "--json", status=1)["models"]
    assert model["outputs"][0]["verdict"] == "different"
    assert (model["divergence"]["node"], model["divergence"]["op"]) == ("embedding/lookup", "GatherV2")
    assert sorted(os.listdir(model["divergence"]["case"])) == ["arrays.npz", "case.json", "graph.pb"]


@pytest.mark.nightly
def test_the_saved_node_runs_in_the_harness(cli):
    module = tf.Module()
    module.table = tf.Variable(TABLE)
    module.serve = tf.function(lambda ids: tf.exp(tf.gather(module.table, ids + 0)), [tf.TensorSpec(*IDS)])
    tf.saved_model.save(module, "m")
    cli("convert", "m", "-o", "m.onnx")
    spoil_row(Path("m.onnx"), 2)
    found = cli("verify", "m", "m.onnx", "--json", status=1)["models"][0]["divergence"]
    assert found["op"] == "ResourceGather"
    command = [sys.executable, "-m", *shlex.split(found["advice"]), "--device", "CPU"]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True).stdout


def test_files_from_other_converters(lookup, tmp_path):
    spoilt = TABLE.copy()
    spoilt[2, 1] = 9
    tables = {"right": TABLE, "wrong": spoilt, "rounded": TABLE.astype("float16").astype("float32")}
    files = [write_foreign_lookup(tmp_path / f"{name}.onnx", table) for name, table in tables.items()]
    (tmp_path / "broken.onnx").write_text("no model")
    report = graphferry.verify(lookup, [*files, tmp_path / "broken.onnx"])
    right, wrong, rounded, broken = report.to_dict()["models"]
    assert not report.ok
    assert right["ok"]
    assert "it is 9.0, and TensorFlow's is 1.0" in wrong["outputs"][0]["detail"]
    assert "float16" in rounded["advice"][0]
    assert "cannot load" in broken["error"]
    assert graphferry.verify(lookup, files[2], rtol=1e-3).ok


def test_clamped_ids_are_explained(tmp_path):
    catalogue = np.array([7, 2**40])
    row = ops.parameter([-1], np.int32, name="row")
    ov.serialize(ov.Model([ops.gather(ops.constant(catalogue), row, 0)], [row]), tmp_path / "m.xml")
    report = graphferry.verify(graph_of(lambda row: {"ids": tf.gather(catalogue, row)}, row=IDS), tmp_path / "m.xml")
    assert "it is 2147483647" in str(report)
    assert "--split64" in str(report)


def test_a_file_with_fixed_sizes_and_a_missing_output(cli, tmp_path):
    write_graph(tmp_path / "m.pb", lambda x: {"a": x + 1, "b": x * 2}, x=([None, None], tf.float32))
    cli("convert", "m.pb", "-o", "m.onnx", "--inputs", "x[?,4]", "--outputs", "a")
    cli("verify", "m.pb", "m.onnx")
    printed = cli("verify", "m.pb", "m.onnx", "--outputs", "a,b", status=1).stdout
    assert "a:0  bit-exact" in printed
    assert "b:0  different: the file has no such output" in printed


def test_the_users_data_is_converted_where_that_is_safe(cli, example):
    np.savez("one.npz", params=np.ones((1, 5, 4)), indices=np.array([[4, 0, 1]]))
    np.savez("two.npz", **{"params:0": np.ones((2, 5, 4), "float32"), "indices:0": np.zeros((2, 3), "int32")})
    facts = cli("verify", example, "--data", "one.npz", "--data", "two.npz", "--json")
    assert [trial["params:0"] for trial in facts["trials"]] == [[1, 5, 4], [2, 5, 4]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"idz": [0]}, "'ids:0' is missing"),
        ({"ids": [[0]]}, "has the shape"),
        ({"ids": [2**40]}, "cannot hold"),
        ({"ids": [4]}, "TensorFlow rejects"),
        ({"ids": np.array([0], object)}, "no .npz file of plain arrays"),
    ],
    ids=["key", "shape", "too-wide", "rejected", "pickle"],
)
def test_bad_data_is_named(cli, lookup, arrays, message):
    np.savez("data.npz", **arrays)
    printed = cli("verify", lookup, "--data", "data.npz", status=2).stderr
    assert message in printed
    assert "data.npz" in printed


def test_a_crash_is_a_result(lookup, tmp_path, monkeypatch):
    monkeypatch.setattr(judging, "execute_kept", os.abort)
    call = judging.Worker.call
    monkeypatch.setattr(
        judging.Worker, "call", lambda self, f, *arguments: call(self, f, *(() if f is os.abort else arguments))
    )
    report = graphferry.verify(lookup, write_foreign_lookup(tmp_path / "m.onnx", TABLE))
    assert not report.ok
    assert "crashed (SIGABRT)" in str(report)


def test_the_page_stands_alone_and_keeps_names_as_text(cli, lookup):
    file = write_foreign_lookup(Path("<script>m.onnx"), TABLE + 1)
    cli("verify", lookup, file, "--report", "page.html", status=1)
    page = Path("page.html").read_text()
    assert "&lt;script&gt;m.onnx" in page
    assert all(part in page for part in ("FAILED", "<svg", " ms<", tf.__version__, "CPUExecutionProvider"))
    assert not any(part in page for part in ("<script", "http:", "https:", "src="))


@pytest.mark.parametrize(
    ("got", "want", "verdict"),
    [
        ([np.nan, np.inf], [np.nan, np.inf], "bit-exact"),
        ([1.00001], [1.0], "within tolerance"),
        ([1.001], [1.0], "different"),
        ([np.nan], [1.0], "different"),
        ([1.0], [np.nan], "different"),
        ([1e300], [np.inf], "different"),
        ([-np.inf], [np.inf], "different"),
    ],
)
def test_floats(got, want, verdict):
    assert compare(np.array(got), np.array(want), Tolerance(1e-4, 1e-5)).verdict == verdict


@pytest.mark.parametrize("tolerance", [EXACT, Tolerance(1, 1)])
def test_integers_must_be_equal(tolerance):
    assert compare(np.array([0, 2**62 + 1]), np.array([0, 2**62]), tolerance).position == [1]
