"""Digits that the runtimes lose. When one of these fails, its workaround can go."""

import numpy as np
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from onnx import parser

from tests.runtime_faults.test_maths import in_onnxruntime, in_openvino

pytestmark = pytest.mark.nightly


def session_of(text):
    return ort.InferenceSession(
        parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}').SerializeToString()
    )


def test_onnxruntimes_sigmoid_reaches_zero():
    assert in_onnxruntime("Sigmoid", np.float32([-19])) == 0


def test_long_sums_drift():
    tenths, axis = np.full(4_000_000, 0.1, "float32"), np.int64([0])
    assert abs(in_onnxruntime("ReduceSum", tenths, axis) - 400_000) > 400
    assert abs(in_openvino(lambda x: ops.reduce_sum(x, axis), tenths) - 400_000) > 400


def test_float16_steps_are_not_rounded():
    x, large = np.float16([0.75]), np.float16([2048])
    assert in_openvino(lambda x, y, z: ops.subtract(ops.add(x, y), z), x, large, large) == x


def test_onnxruntimes_where_loses_the_sign_of_zero():
    assert not np.signbit(in_onnxruntime("Where", np.array([True]), np.float32([-0.0]), np.float32([1])))


def test_onnxruntime_draws_the_same_after_each_load():
    first, second = (session_of("g () => (float[3] y) { y = RandomUniform<shape=[3]>() }") for _ in range(2))
    np.testing.assert_array_equal(first.run(None, {}), second.run(None, {}))


def test_openvino_takes_the_floor_of_a_draw_for_a_constant():
    x, ends = ops.parameter([1000], np.float32), (np.float32(0), np.float32(1))
    total = ops.add(*(ops.random_uniform(np.int32([1000]), *ends, "f32", seed, seed) for seed in (1, 2)))
    model = ov.compile_model(ov.Model([x + total - ops.floor(total)], [x]), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert max(model(np.zeros(1000, "float32"))[0].max() for _ in range(3)) > 1
