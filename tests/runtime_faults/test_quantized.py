"""Why quantized products stay in floats on OpenVINO."""

import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.nightly


PRODUCT = """
import numpy as np, openvino as ov, openvino.opset16 as ops
x = ops.parameter([8, 64], np.float32)
levels = ops.fake_quantize(x, *(ops.constant(np.float32(limit)) for limit in (0, 127.5, 0, 127.5)), 256)
weights = ops.multiply(ops.convert(ops.constant(np.full((64, 16), 127, np.int8)), np.float32), np.float32(2))
model = ov.Model([ops.matmul(levels, weights, False, False)], [x])
print(ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(np.full((8, 64), 127.5, np.float32))[0].max())
"""


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it is a fault of the x86 kernels")
def test_openvino_saturates_int8_sums_without_vnni():
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.run([sys.executable, "-c", PRODUCT], env=environment, capture_output=True, check=True).stdout
    assert float(printed) < 0.6 * 64 * 255 * 127
