"""The faults that convolutions, poolings and resizing are routed around, in the bare runtimes."""

import numpy as np
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

pytestmark = pytest.mark.nightly


ROW = np.arange(8, dtype=np.float32).reshape(1, 1, 1, 8)


def on_ort(kind, x, *constants, **attrs):
    names = ["" if array is None else f"c{i}" for i, array in enumerate(constants)]
    graph = helper.make_graph(
        [helper.make_node(kind, ["x", *names], ["y"], **attrs)],
        kind,
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim)],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(array, name) for name, array in zip(names, constants, strict=True) if name],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"]).run(None, {"x": x})[0]


def on_openvino(build, *arrays):
    parameters = [ops.parameter([-1] * array.ndim, array.dtype) for array in arrays]
    model = ov.Model([build(*parameters).output(0)], parameters)
    return ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(list(arrays))[0]


def test_ort_same_padding_goes_negative():
    one = np.ones((1, 1, 1, 1), np.float32)
    assert on_ort("Conv", ROW, one, strides=[1, 4], auto_pad="SAME_UPPER").ravel().tolist() == [1, 5]  # not 0 and 4


def test_ort_same_padding_takes_no_dilation():
    with pytest.raises(Exception, match="Dilation not supported"):
        on_ort("Conv", ROW, np.ones((1, 1, 1, 2), np.float32), dilations=[1, 2], auto_pad="SAME_UPPER")


def test_ort_has_no_float64_convolution_or_average():
    x = ROW.astype(np.float64)
    with pytest.raises(ort_errors.NotImplemented):
        on_ort("Conv", x, x)
    with pytest.raises(ort_errors.NotImplemented):
        on_ort("AveragePool", x, kernel_shape=[1, 2])


def test_ort_pools_a_window_that_does_not_fit():
    assert on_ort("MaxPool", ROW, kernel_shape=[2, 8], strides=[2, 2]).shape == (1, 1, 1, 1)


def test_ort_lrn_loses_small_channels():
    x = np.array([1e4, 1, 1, 1, 1], np.float32).reshape(1, 5, 1, 1)
    assert on_ort("LRN", x, size=3, alpha=3.0, beta=1.0)[0, 3, 0, 0] != pytest.approx(1 / 4)


def test_ort_resize_rounds_coordinates_in_its_own_way():
    attrs = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor", "axes": [3]}
    x = np.arange(14, dtype=np.float32).reshape(1, 1, 1, 14)

    def as_in_tensorflow(width):
        wanted = np.floor(np.arange(width, dtype=np.float32) * (np.float32(14) / np.float32(width)))
        return np.array_equal(on_ort("Resize", x, None, None, np.array([width]), **attrs).ravel(), wanted)

    assert not all(map(as_in_tensorflow, range(15, 100)))


def test_openvino_pools_no_empty_batch():
    with pytest.raises(RuntimeError, match="Batch size is zero"):
        on_openvino(lambda x: ops.max_pool(x, [1, 1], [1, 1], [0, 0], [0, 0], [1, 2]), ROW[:0])


def test_openvino_loses_same_padding_after_a_pad():
    def build(x):
        padded = ops.pad(x, [0, 0, 0, 1], [0, 0, 0, 1], "constant", np.float32(0))
        return ops.convolution(padded, np.ones((1, 1, 1, 3), np.float32), [1, 2], [0, 0], [0, 0], [1, 1], "same_upper")

    assert on_openvino(build, ROW).shape != (1, 1, 1, 5)


def test_openvino_moves_a_stride_upstream_as_a_pooling():
    x = ops.parameter([-1, 1, 8, 8], np.float32)
    padded = ops.convolution(ops.relu(x), np.ones((1, 1, 1, 1), np.float32), [2, 2], [1, 1], [1, 1], [1, 1])
    compiled = ov.Core().compile_model(ov.Model([padded.output(0)], [x]), "CPU")
    assert compiled(np.ones((1, 1, 8, 8), np.float32))[0].shape != (1, 1, 5, 5)
    with pytest.raises(RuntimeError, match="Batch size is zero"):
        compiled(np.ones((0, 1, 8, 8), np.float32))


@pytest.mark.skipif(not __cpu_features__.get("AVX512F"), reason="the fault is in the AVX-512 kernels")
def test_openvino_mixes_up_tied_filters():
    rng = np.random.default_rng(0)
    image, filters = rng.random((1, 16, 5, 5), np.float32), rng.random((16, 16, 3, 3), np.float32)

    def results(other_filters):
        x, shared = ops.parameter(image.shape, np.float32), ops.constant(filters)
        plain = ops.convolution(x, shared, [1, 1], [1, 1], [1, 1], [1, 1])
        transposed = ops.convolution_backprop_data(x, other_filters(shared), [2, 2], None, [0, 0], [1, 1], [1, 1])
        model = ov.Model([plain.output(0), transposed.output(0)], [x])
        return ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(image).values()

    assert not all(map(np.allclose, results(lambda same: same), results(lambda same: ops.maximum(same, same))))


def test_openvino_regroups_products():
    x, a, b = np.random.default_rng(0).random(100, np.float32), np.float32(0.3), np.float32(7)
    assert not np.array_equal(on_openvino(lambda x: ops.multiply(ops.multiply(x, a), b), x), x * a * b)


def test_openvino_has_no_quick_kernel_for_a_window_past_64():
    def kernel(padding):
        x = ops.parameter([-1, 32, -1], np.float32)
        y = ops.convolution(x, np.ones((32, 32, 3), np.float32), [1], [0], [padding], [40])
        settings = {"PERF_COUNT": "YES", "INFERENCE_PRECISION_HINT": "f32"}
        request = ov.compile_model(ov.Model([y], [x]), "CPU", settings).create_infer_request()
        request.infer([np.ones((1, 32, 500), np.float32)])
        return next(each.exec_type for each in request.profiling_info if each.node_type == "Convolution")

    assert kernel(0).startswith("ref")
    assert not kernel(17).startswith("ref")
