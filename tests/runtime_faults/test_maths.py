"""The faults that arithmetic is written around. When one of these fails, its workaround can go."""

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from onnx import helper

pytestmark = pytest.mark.nightly


NAN_ROW, NOTHING, AXIS = np.float32([1, np.nan, 2]), np.float32([]), np.int64([0])


def in_onnxruntime(kind, *arrays, **attrs):
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    inputs = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape) for n, a in feeds.items()
    ]
    node = helper.make_node(kind, list(feeds), ["y"], **attrs)
    graph = helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return ort.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def in_openvino(build, *arrays):
    inputs = [ops.parameter([-1] * array.ndim, array.dtype) for array in arrays]
    model = ov.compile_model(ov.Model([build(*inputs)], inputs), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return model(list(arrays))[0]


def test_the_mean_of_nothing_is_zero():
    assert in_onnxruntime("ReduceMean", NOTHING, AXIS) == 0
    assert in_openvino(lambda x: ops.reduce_mean(x, AXIS), NOTHING) == 0


def test_the_greatest_element_passes_over_nan():
    assert in_onnxruntime("ReduceMax", NAN_ROW, AXIS) == 2
    assert in_openvino(lambda x: ops.reduce_max(x, AXIS), NAN_ROW) == 2


def test_onnxruntime_stops_at_a_leading_nan():
    assert in_onnxruntime("ArgMax", np.float32([np.nan, 1])) == 0


def test_onnxruntime_sums_and_multiplies_integers_as_floats():
    assert in_onnxruntime("ReduceSum", np.int64([2**60, 1]), AXIS) == 2**60
    assert in_onnxruntime("ReduceProd", np.int32([2**30, 4]), AXIS) == 2**31 - 1


@pytest.mark.parametrize("kind", ["Erf", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"])
def test_onnxruntime_lacks_float64_functions(kind):
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        in_onnxruntime(kind, np.float64([0.5]))


def test_onnxruntime_loses_tails():
    assert in_onnxruntime("Softplus", np.float64([1e4])) == np.inf
    assert in_onnxruntime("Sigmoid", np.float64([-80])) == 0
    assert in_onnxruntime("Sigmoid", np.float32([-20])) == 0


@pytest.mark.parametrize(
    "build",
    [ops.relu, ops.exp, lambda x: ops.clamp(x, 0, 6), lambda x: ops.maximum(x, np.float32(1))],
    ids=["relu", "exp", "clamp", "maximum"],
)
def test_openvino_drops_nan(build):
    assert not np.isnan(in_openvino(build, NAN_ROW)).any()


def test_openvino_loses_tails():
    assert in_openvino(ops.softplus, np.float32([-20])) <= 0
    assert in_openvino(ops.erf, np.float32([1e-30])) == 0
    assert in_openvino(ops.exp, np.float32([88.6])) == np.inf


def test_openvino_stops_short_of_infinity():
    assert np.isfinite(in_openvino(lambda x: ops.reduce_max(x, AXIS), np.float32([-np.inf, -np.inf])))
    assert np.isfinite(in_openvino(lambda x: ops.convert(x, "f32"), np.float64([np.inf])))
    assert np.isfinite(in_openvino(lambda x: ops.convert(x, "f64"), np.float32([np.inf])))


def test_openvino_divides_by_a_reciprocal():
    assert in_openvino(lambda x, y: ops.floor(ops.divide(x, y)), np.float32([41]), np.float32([41])) == 0


def test_openvino_rounds_inside_a_remainder():
    x, y = np.float32([1.7e9]), np.float32([0.7])
    assert in_openvino(ops.mod, x, y) != np.fmod(x, y)


def test_openvino_skips_a_cast_to_float16():
    assert in_openvino(lambda x: ops.convert(ops.convert(x, "f16"), "f32"), np.float32([7e4])) == 7e4


def test_openvino_computes_integers_as_floats():
    large = np.int32([10**9 + 7])
    assert in_openvino(ops.floor_mod, large, np.int32([7])) != large % 7
    assert in_openvino(lambda x: ops.reduce_max(x, AXIS), np.append(large, np.int32(0))) != large
    assert in_openvino(lambda x, y: ops.matmul(x, y, False, False), large[None], np.int32([[1]])) != large
    assert in_openvino(lambda x: ops.add(ops.reduce_sum(x, AXIS), large[0]), np.int32([1, 1])) != large + 2


def test_openvino_fuses_integer_steps_into_floats():
    large = np.int32([10**9 + 7])
    assert in_openvino(lambda x: ops.minimum(ops.maximum(x + x, -large[0]), large[0]), large) != large
    assert in_openvino(lambda x, y: ops.select(ops.less(y, np.float32(1)), x, x), large, np.float32([0])) != large


def test_openvino_wraps_64_bit_inputs():
    assert in_openvino(lambda x: ops.add(x, x), np.int64([2**32 + 1])) == 2
