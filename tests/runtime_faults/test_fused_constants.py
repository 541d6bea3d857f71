"""A constant vector that is fused into the op before it."""

import numpy as np
import openvino as ov
import openvino.opset16 as ops
import pytest

pytestmark = pytest.mark.nightly


def test_openvino_adds_a_bias_along_the_wrong_axis_of_a_reduction():
    x, bias = ops.parameter([2, 3, 4], np.float32), np.float32([1, 2, 3])
    model = ov.compile_model(ov.Model([ops.add(ops.reduce_sum(x, [2]), bias)], [x]), "CPU")
    assert not np.allclose(model(np.zeros((2, 3, 4), np.float32))[0], bias)


def test_openvino_takes_a_vector_along_axis_1_for_the_bias_of_a_dense_layer():
    x, vector = ops.parameter([-1, 3, 2, 3], np.float32), np.float32([1, 2, 3]).reshape(3, 1, 1)
    product = ops.matmul(x, np.ones((3, 3), np.float32), False, False)
    model = ov.compile_model(ov.Model([ops.add(product, vector)], [x]), "CPU")
    assert not np.allclose(model(np.zeros((2, 3, 2, 3), np.float32))[0], vector)


def test_openvino_swaps_the_operands_of_a_fused_division(tmp_path):
    x = ops.parameter([2, 1], np.float32)
    quotient = ops.divide(np.float32(12), ops.reduce_sum(x, [0]))
    sized = ops.broadcast(np.float32(0), ops.convert(quotient, "i32"))
    ov.serialize(ov.Model([quotient, sized], [x]), tmp_path / "m.xml")  # only a model that is read has the fault
    assert ov.compile_model(tmp_path / "m.xml", "CPU")(np.float32([[1], [2]]))[0] == [0.25]
