"""A step that is fused into a reduction."""

import numpy as np
import openvino as ov
import openvino.opset16 as ops
import pytest

pytestmark = pytest.mark.nightly


def test_openvino_adds_a_bias_along_the_wrong_axis_of_a_reduction():
    x, bias = ops.parameter([2, 3, 4], np.float32), np.float32([1, 2, 3])
    model = ov.compile_model(ov.Model([ops.add(ops.reduce_sum(x, [2]), bias)], [x]), "CPU")
    assert not np.allclose(model(np.zeros((2, 3, 4), np.float32))[0], bias)
