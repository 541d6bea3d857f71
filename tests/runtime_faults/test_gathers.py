"""The faults that the gathers and checks are written around. When one of these fails, its workaround can go."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from onnx import helper

import graphferry
from graphferry.support.errors import Crash
from graphferry.support.isolation import Worker

pytestmark = pytest.mark.nightly


TABLE = np.array([[1, 2], [3, 4]], "float32")


def ort_gather(params, indices):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in (("p", params), ("i", indices))
    ]
    graph = helper.make_graph([helper.make_node("Gather", "pi", "y")], "g", inputs, [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return ort.InferenceSession(model.SerializeToString()).run(None, {"p": params, "i": indices})[0]


def ov_gather(params, indices):
    index = ops.parameter(indices.shape, indices.dtype)
    return ov.compile_model(ov.Model([ops.gather(ops.constant(params), index, 0)], [index]), "CPU")([indices])[0]


@pytest.mark.parametrize("gather", [ort_gather, ov_gather])
def test_a_negative_index_wraps(gather):
    assert gather(TABLE, np.array([-1])).tolist() == [[3, 4]]


def test_onnxruntime_loses_strings_of_a_slice():
    assert ort_gather(np.array([["a", "b"], ["c", "d"]], object), np.array([1])).tolist() != [["c", "d"]]


def test_openvino_gives_zeros_past_the_end():
    assert ov_gather(TABLE, np.array([2])).tolist() == [[0, 0]]


def test_openvino_wraps_a_wide_index():
    assert ov_gather(TABLE, np.array([2**32 + 1])).tolist() == [[3, 4]]


def test_openvino_dies_compiling_an_empty_gather():
    script = (
        "import openvino as ov, openvino.opset16 as ops\n"
        "table, index = ops.parameter([3, 2], ov.Type.f32), ops.parameter([0], ov.Type.i32)\n"
        "ov.compile_model(ov.Model([ops.gather(table, index, 0)], [table, index]), 'CPU')"
    )
    with closing(Worker()) as worker, pytest.raises(Crash, match="SIGFPE"):
        worker.call(exec, script)


def test_openvino_swallows_errors_on_one_thread_and_load_does_not(example, tmp_path):
    graphferry.convert(example).save(tmp_path / "m.xml")
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import graphferry, numpy as np, openvino as ov
feeds = {"params:0": np.ones((1, 5, 4), "float32"), "indices:0": np.array([[0, 1, 5]], "int32")}
ov.compile_model("m.xml", "CPU")(feeds)
print("swallowed")
graphferry.load("m.xml")(feeds)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "swallowed\n"
    assert "an index is not in [0, 5)" in done.stderr


def test_openvino_drops_a_gather_by_constants_on_a_new_axis():
    x = ops.parameter([-1, -1], np.float32)
    model = ov.Model([ops.gather(ops.unsqueeze(x, [1]), np.int32([0, 0, 0]), 1)], [x])
    assert ov.compile_model(model, "CPU")([TABLE])[0].shape == (2, 2)
