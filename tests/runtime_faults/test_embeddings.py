"""The faults that segment ops and lookups are written around. When one of these fails, its workaround can go."""

import numpy as np
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from onnx import parser

pytestmark = pytest.mark.nightly


UPDATES = np.float32([1, np.nan, 2])


def session(graph):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {graph}')
    return ort.InferenceSession(model.SerializeToString())


def test_onnxruntime_scatters_a_maximum_that_passes_over_nan():
    graph = """g (float[3] u) => (float[1] y) <float[1] base = {0}, int64[3] ids = {0, 0, 0}> {
        y = ScatterElements <reduction = "max"> (base, ids, u)
    }"""
    assert not np.isnan(session(graph).run(None, {"u": UPDATES})[0]).any()


def test_openvino_scatters_a_maximum_that_passes_over_nan():
    updates = ops.parameter([3], np.float32)
    result = ops.scatter_nd_update(np.float32([0]), np.zeros((3, 1), "int32"), updates, "max")
    assert not np.isnan(ov.compile_model(ov.Model([result], [updates]), "CPU")([UPDATES])[0]).any()


def test_opset_18_compares_no_strings():
    with pytest.raises(Exception, match=r"tensor\(string\)"):
        session("g (string[1] a, string[1] b) => (bool[1] y) { y = Equal (a, b) }")


def test_openvino_compares_no_strings():
    a, b = (ops.parameter([1], ov.Type.string) for _ in "ab")
    with pytest.raises(RuntimeError):
        ov.compile_model(ov.Model([ops.equal(a, b)], [a, b]), "CPU")([np.array(["a"]), np.array(["b"])])
