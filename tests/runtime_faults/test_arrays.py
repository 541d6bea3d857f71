"""The faults that slices, pads, sorts and sets are written around. When one of these fails, its workaround can go."""

from contextlib import closing

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from onnx import helper

from graphferry.support.errors import Crash
from graphferry.support.isolation import Worker

pytestmark = pytest.mark.nightly


FOUR = np.arange(4, dtype="float32")


def run_ort(kind, *arrays):
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    graph = helper.make_graph([helper.make_node(kind, feeds, "y")], "g", inputs, [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return ort.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def run_ov(build, *arrays):
    parameters = [ops.parameter([-1] * x.ndim, x.dtype) for x in arrays]
    return ov.compile_model(ov.Model([build(*parameters)], parameters), "CPU")(list(arrays))[0]


def test_both_pick_an_element_going_backwards_from_before_the_first():
    assert FOUR[-9:-20:-1].tolist() == []
    assert run_ort("Slice", FOUR, *np.int64([[-9], [-20], [0], [-1]])).tolist() == [0]
    assert run_ov(lambda x: ops.slice(x, [-9], [-20], [-1]), FOUR).tolist() == [0]


def test_onnxruntime_takes_the_greatest_stop_for_the_least():
    assert run_ort("Slice", FOUR, *np.int64([[2], [2**31 - 1], [0], [-1]])).tolist() == [2, 1, 0]


def test_onnxruntime_pads_no_strings():
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        run_ort("Pad", np.array(["a"], object), np.int64([1, 1]))


def test_openvino_rounds_the_fill_of_a_pad():
    assert run_ov(lambda x: ops.pad(x, [1], [0], "constant", np.int32(2**30 + 1)), np.int32([0]))[0] == 2**30


def test_openvino_ignores_an_integer_fill_that_is_not_constant():
    assert run_ov(lambda x, fill: ops.pad(x, [1], [0], "constant", fill), np.int32([1]), np.array(7, "int32"))[0] != 7


def test_openvino_loses_a_size_beside_a_zero():
    def column(x):
        return ops.unsqueeze(ops.slice(x, [0], [0], [1]), [2])

    assert run_ov(column, np.zeros((2, 3), "float32")).shape == (0, 0, 1)


def test_openvino_counts_a_negative_range():
    def count(n):
        return ops.range(np.int32(0), n, np.int32(1), "i32")

    assert run_ov(count, np.array(-1, "int32")).size > 0


def test_openvino_shuffles_ties_unless_its_sort_is_the_slow_one():
    def order(stable):
        return run_ov(lambda x: ops.topk(x, 100, -1, "max", "value", stable=stable).output(1), np.zeros(100, "float32"))

    assert order(stable=True).tolist() == list(range(100)) != order(stable=False).tolist()


def test_openvino_rejects_a_k_of_zero():
    k = ops.parameter([], np.int32)
    x = ops.parameter([4], np.float32)
    with pytest.raises(RuntimeError, match="greater or equal to 1"):
        ov.compile_model(ov.Model(ops.topk(x, k, -1, "max", "value").outputs(), [x, k]), "CPU")([FOUR, np.int32(0)])


def test_openvino_leaves_unique_of_nothing_without_a_shape():
    def gathered(x):
        return ops.gather(x, ops.unique(x, sorted=False).output(1), 0)

    with pytest.raises(RuntimeError, match="non static shape"):
        run_ov(gathered, np.int32([]))


@pytest.mark.skipif(not __cpu_features__.get("AVX512F"), reason="the fault is in the AVX-512 kernels")
def test_openvino_misreads_a_static_batch_of_one():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "table, index = ops.parameter([1, 20], np.float32), ops.parameter([1, 12], np.int32)\n"
        "run = ov.compile_model(ov.Model([ops.gather(table, index, 1, 1)], [table, index]), 'CPU')\n"
        "got = run([np.arange(20, dtype='float32')[None], np.arange(12, dtype='int32')[None]])[0]\n"
        "if got.tolist() != [list(range(12))]: __import__('os').abort()"
    )
    with closing(Worker()) as worker, pytest.raises(Crash):
        worker.call(exec, script)


def test_openvino_leaves_an_empty_part_out_of_a_concat():
    x = ops.parameter([-1, -1, 2], np.float32)
    joined = ops.concat([ops.constant(np.zeros((1, 0, 2), np.float32)), x], 0)
    model = ov.compile_model(ov.Model([ops.abs(joined)], [x]), "CPU")
    assert model([np.zeros((3, 0, 2), np.float32)])[0].shape == (3, 0, 2)
