"""verify also runs an IR as plain OpenVINO would, and warns where that differs."""

import json
import os
import re
import sys

import numpy as np
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from graphferry.runtime.backends.ov import OvSession
from graphferry.support.errors import RunError
from graphferry.support.isolation import Worker
from graphferry.verification.report import default_settings
from tests.graphs import graph_of, lookup_then_maths, write_graph

W, X = np.random.default_rng(0).standard_normal((2, 64, 64)).astype("float32")
PRODUCT = graph_of(lambda x: {"y": x @ W}, x=([None, 64], tf.float32))


def notes(report):
    assert report.ok, report
    return [text for text in report.to_dict()["warnings"] if "default settings" in text]


def test_it_warns_if_and_only_if_plain_openvino_differs_and_the_advice_works(tmp_path):
    graphferry.convert(PRODUCT).save(file := tmp_path / "m.xml")

    def is_right(settings):
        return np.allclose(ov.compile_model(file, "CPU", settings)(X)[0], X @ W, 1e-4, 1e-4)

    found = notes(graphferry.verify(PRODUCT, file, {"x": X}))
    assert len(found) == (not is_right({}))
    for note in found:
        assert re.search(r"m\.xml computes in b?float16, and 'y:0' differs: in trial 1, at \[\d+, \d+\] it is", note)
        assert is_right(json.loads(note.partition("compile it with ")[2]))


def test_no_warning_where_the_results_are_the_same():
    graph = graph_of(lambda ids: {"y": ids * 2}, ids=([None], tf.int32))
    assert not [note for note in notes(graphferry.verify(graph, data={"ids": [1, 70001]})) if "computes in" in note]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda y: {"y:0": y * 1.01}, "model.xml computes in bfloat16, and 'y:0' differs"),
        (lambda y: RunError("an assertion failed."), "and it fails in trial 1: an assertion failed; compile it with"),
    ],
    ids=["differs", "raises"],
)
def test_on_any_machine(monkeypatch, result, words):
    monkeypatch.setattr(Worker, "call", lambda self, function, *arguments, timeout=None: function(*arguments))
    monkeypatch.setattr(OvSession, "use_default_precision", lambda self: ("bf16", False))
    monkeypatch.setattr(default_settings, "results_of", lambda model, trials: [result(X @ W)])
    (note,) = notes(graphferry.verify(PRODUCT, data={"x": X}))
    assert words in note


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the process's cores")
def test_one_core_swallows_failed_checks():
    graph, cores = graph_of(lookup_then_maths, ids=([None], tf.int32)), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # the runtimes' process inherits this
    try:
        raising, as_data = (graphferry.verify(graph, data={"ids": [1]}, check_output=flag) for flag in (False, True))
    finally:
        os.sched_setaffinity(0, cores)
    assert "swallows a failed check" in notes(raising)[0]
    assert "swallows" not in str(as_data)


def test_convert_prints_settings_that_keep_precision_and_errors(cli, tmp_path):
    write_graph(tmp_path / "m.pb", lambda ids: {"y": tf.gather(X, ids) @ W}, ids=([None], tf.int32))
    assert "compile with" not in cli("convert", "m.pb", "-o", "m.onnx").stdout
    settings = json.loads(cli("convert", "m.pb", "-o", "m.xml").stdout.partition("compile with ")[2])
    model = ov.compile_model("m.xml", "CPU", settings | {"INFERENCE_NUM_THREADS": 1})
    np.testing.assert_allclose(model(np.int32([3]))[0], tf.gather(X, [3]) @ W, 1e-4, 1e-4)
    with pytest.raises(RuntimeError, match="an index is not in"):
        model(np.int32([-1]))
