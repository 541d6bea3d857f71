"""Recorded cases."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.ir import dtypes
from graphferry.runtime.backends import ort, ov
from graphferry.support.isolation import Worker
from graphferry.testing import Rng
from graphferry.verification.recording.cases import Case, Trial, read_case, write_case
from tests.graphs import lookup_then_maths, spoil_row, write_graph

STORED = Path(__file__).parents[2] / "fixtures" / "formats"


def test_record_then_replay_with_one_runtime_and_no_tensorflow(cli, tmp_path):
    write_graph(tmp_path / "m.pb", lookup_then_maths, ids=([None], tf.int32))
    cli("verify", "m.pb", "--record", "case")
    assert json.loads(Path("case/case.json").read_text())["format"] == 1
    for absent in ("tensorflow", "onnx", "openvino"):
        Path("absent", absent).mkdir(parents=True)
        Path("absent", absent, "__init__.py").write_text("raise ImportError")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(["absent", *sys.path])}
    command = [sys.executable, "-m", "graphferry", "replay", "case"]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert "skipped: OpenVINO is not installed" in printed
    assert "ok: 1 of 1 models match" in printed

    spoil_row(Path("case/model.xml"), 0)
    assert [model["ok"] for model in cli("replay", "case", "--json", status=1)["models"]] == [True, False]


def test_new_files_are_held_to_a_case_as_verify_would_hold_them(cli, tmp_path):
    weights = np.random.default_rng(0).standard_normal((1024, 256)).astype("float32")
    for name, shift in (("m", 0), ("shifted", 0.05)):
        write_graph(tmp_path / f"{name}.pb", lambda x, s=shift: {"y": x @ weights + s}, x=([8, 1024], tf.float32))
    cli("convert", "m.pb")
    cli("verify", "m.pb", "m.onnx", "--record", "case")
    assert json.loads(Path("case/case.json").read_text())["format"] == 2
    cli("convert", "m.pb", "--fp16", "-o", "half.onnx")
    cli("convert", "shifted.pb", "-o", "shifted.onnx")
    assert "ok: 1 of 1" in cli("replay", "case").stdout
    models = cli("replay", "case", "m.xml", "half.onnx", "shifted.onnx", "--json", status=1)["models"]
    assert {model["file"]: model["ok"] for model in models} == {"m.xml": True, "half.onnx": True, "shifted.onnx": False}
    assert "does not exist" in cli("replay", "case", "absent.onnx", status=2).stderr


def test_new_files_are_held_to_a_case_of_the_first_format(cli, example):
    assert cli("replay", STORED / "1", STORED / "1" / "model.xml", "--json")["ok"]
    cli("convert", example, "-o", "other.onnx")
    assert "is missing" in cli("replay", STORED / "1", "other.onnx", status=1).stdout


def test_new_files_need_one_case(cli):
    for name in "ab":
        shutil.copytree(STORED / "1", Path("cases", name))
    assert "such as cases/a" in cli("replay", "cases", "cases/a/model.onnx", status=2).stderr
    cli("replay", "cases/a", "cases/a/model.onnx")


def test_a_recording_does_not_overwrite_other_files(cli, example):
    Path("model.onnx").write_text("mine")
    assert "name a new folder" in cli("verify", example, "--record", ".", status=2).stderr
    assert Path("model.onnx").read_text() == "mine"


def test_every_type_is_stored_exactly(tmp_path):
    rng = Rng(np.random.PCG64(0))
    arrays = {f"{t}{s}": rng.tensor(s, dtypes.name(t)) for t in dtypes.ALL for s in [(), (0, 2), (2, 3)]}
    arrays["bytes"] = np.array([b"\xff\0", b""], object)
    write_case(Case("all", {}, [Trial(arrays, None)]), tmp_path)
    for name, array in read_case(tmp_path).trials[0].inputs.items():
        assert (array.dtype, array.shape, array.tolist()) == (
            arrays[name].dtype,
            arrays[name].shape,
            arrays[name].tolist(),
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "upgrade graphferry"), ({"models": {"../m.onnx": {}}}, "outside"), ({"trials": 3}, "damaged")],
    ids=["newer", "outside", "damaged"],
)
def test_a_case_that_cannot_be_read(cli, tmp_path, change, message):
    write_case(Case("empty", {}, []), tmp_path)
    Path("case.json").write_text(json.dumps(json.loads(Path("case.json").read_text()) | change))
    assert message in cli("replay", ".", status=2).stderr


def test_what_each_released_format_stored_still_opens(cli):
    assert len(cli("replay", STORED, "--json")["models"]) == 2 * len(list(STORED.glob("*/case.json"))) > 0
    for file in ("model.onnx", "model.xml"):
        run = graphferry.load(STORED / "1" / file)
        assert run({"row": [1]})["item_ids:0"].tolist() == [268756944155]
        with pytest.raises(graphferry.RunError, match=r"(?s)not in \[0, 2\).*node: "):
            run({"row": [2]})


@pytest.mark.parametrize(
    ("suffix", "module", "older", "oldest"), [(".onnx", ort, "1.16.3", "1.17.0"), (".xml", ov, "2025.3.0", "2025.4.0")]
)
def test_older_runtimes_are_refused(cli, example, monkeypatch, suffix, module, older, oldest):
    cli("verify", example, "--record", "case")
    monkeypatch.setattr(Worker, "call", lambda self, function, *arguments, timeout=None: function(*arguments))
    monkeypatch.setattr(module, "VERSION", older)
    with pytest.raises(graphferry.InputError, match=f"{older} is too old") as refusal:
        graphferry.load(f"case/model{suffix}")
    assert refusal.value.advice.endswith(f">={oldest[:-2]}'")
    assert "is too old" in cli("replay", "case", status=2).stderr
    monkeypatch.setattr(module, "VERSION", oldest)
    assert "2 of 2 models match" in cli("replay", "case").stdout


def test_a_file_that_needs_a_newer_runtime_hides_no_other_case(cli, tmp_path, monkeypatch):
    for dtype in ("bfloat16", "float32"):
        with tf.Graph().as_default() as graph:
            tf.identity(tf.compat.v1.placeholder(dtype, [2], "x")[::-1], "y")
        (tmp_path / f"{dtype}.pb").write_bytes(graph.as_graph_def().SerializeToString())
        cli("verify", tmp_path / f"{dtype}.pb", "--record", f"cases/{dtype}")
    monkeypatch.setattr(Worker, "call", lambda self, function, *arguments, timeout=None: function(*arguments))
    monkeypatch.setattr(ort, "_TAKES_BFLOAT16", False)
    assert "passes no bfloat16" in cli("replay", "cases/bfloat16", status=2).stderr
    report = cli("replay", "cases", status=1).stdout
    assert "passes no bfloat16" in report
    assert "3 of 4 models match" in report
