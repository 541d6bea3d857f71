"""Faults that OpenVINO shows only when ops, or requests, follow each other."""

import os
import signal
import subprocess
import sys

import numpy as np
import openvino as ov
import openvino.opset16 as ops
import pytest

pytestmark = pytest.mark.nightly


def compiled(build, *shapes, dtype=np.float32):
    parameters = [ops.parameter(shape, dtype) for shape in shapes]
    return ov.compile_model(ov.Model(build(*parameters), parameters), "CPU", {"NUM_STREAMS": 0})


def test_sizes_of_a_failed_request_reach_the_next():
    def build(ids):
        picked = ops.gather_elements(np.int32([5, 6]), ids, 0)
        return [ops.cum_sum(ops.concat([ops.cum_sum(picked, 0), ids], 0), 0)]

    run = compiled(build, [-1], dtype=np.int32)
    first = run([np.int32([0, 1])])[0].tolist()
    with pytest.raises(RuntimeError):
        run([np.int32([0, 1, 9])])
    assert run([np.int32([0, 1])])[0].tolist() != first


def test_a_constant_of_dynamic_shape_does_not_compile():
    def build(x):
        unfolded = ops.bitwise_or(np.int32([1]), np.int32([0]))
        return [ops.add(x, ops.reshape(ops.broadcast(np.float32(7), unfolded), np.int32([]), False))]

    with pytest.raises(RuntimeError, match="memory desc is undefined"):
        compiled(build, [-1])


def test_unique_counts_only_if_its_inverse_is_read():
    def counts(*outputs):
        run = compiled(lambda x: [*map(ops.unique(x, sorted=False).output, outputs)], [-1], dtype=np.int32)
        return run([np.int32([7, 3, 7, 7])])[0].tolist()

    assert counts(3, 2) == [3, 1] != counts(3)


def test_abs_of_a_concat_reaches_its_other_readers():
    def build(x, y):
        both = ops.concat([x, y], 0)
        return [ops.negative(both), ops.abs(both)]

    assert compiled(build, [-1], [-1])([np.float32([-1]), np.float32([2])])[0].tolist() == [-1, -2]


def test_a_broadcast_that_is_moved_past_a_sum_is_never_empty():
    def build(size, x):
        return [ops.add(ops.broadcast(np.int32(2), size), x)]

    assert compiled(build, [1], [], dtype=np.int32)([np.int32([0]), np.int32(1)])[0].shape == (1,)


def test_is_nan_overwrites_its_operand_without_avx512():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "x = ops.parameter([16], np.float32)\n"
        "v = ops.add(x, np.float32(1))\n"
        "model = ov.Model([ops.add(ops.convert(ops.is_nan(v), np.float32), v)], [x])\n"
        "print(ov.compile_model(model, 'CPU')([np.ones(16, 'float32')])[0][0])"
    )
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert float(subprocess.check_output([sys.executable, "-c", script], env=environment)) != 2


def test_a_long_fused_kernel_runs_out_of_registers_without_avx512():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "x, y = ops.parameter([10], np.float32), ops.parameter([], np.float32)\n"
        "total = x\n"
        "for number in range(2, 20):\n"
        "    total = ops.add(ops.multiply(total, x), ops.multiply(y, np.float32(number)))\n"
        "ov.compile_model(ov.Model([total], [x, y]), 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})"
    )
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "not enough registers" in result.stderr


def test_a_step_that_reads_two_dense_layers_and_another_step_crashes():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "x, y = ops.parameter([4, 3], np.float32), ops.parameter([4, 3], np.float32)\n"
        "weights = np.arange(9, dtype=np.float32).reshape(3, 3)\n"
        "layers = ops.matmul(ops.matmul(x, weights, False, False), weights, False, False)\n"
        "model = ov.Model([ops.greater(layers, ops.abs(y))], [x, y])\n"
        "ov.compile_model(model, 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -signal.SIGSEGV


def test_a_softplus_of_gated_attention_crashes():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "x, z = ops.parameter([2, 2, 3], np.float32), ops.parameter([2, 2, 3], np.float32)\n"
        "attended = ops.matmul(ops.softmax(ops.matmul(x, z, False, True), -1), x, False, False)\n"
        "y = ops.multiply(attended, ops.sigmoid(z))\n"
        "y = ops.select(ops.less(y, np.float32(-5)), ops.multiply(ops.exp(y), y), ops.softplus(y))\n"
        "ov.compile_model(ov.Model([y], [x, z]), 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -signal.SIGSEGV


def test_a_kernel_for_six_dimensions_is_used_for_seven():
    x = np.arange(1, 3**7 + 1, dtype=np.float32).reshape([3] * 7)
    run = compiled(lambda vector, x: [ops.floor(vector), ops.floor(x)], [-1], [-1] * 7)
    assert not np.array_equal(run([np.float32([1, 2]), x])[1], x)


def test_folding_a_choice_of_nothing_overruns_memory():
    script = (
        "import numpy as np, openvino as ov, openvino.opset16 as ops\n"
        "chosen = ops.select(np.array(True), np.zeros((4096, 0, 4096), 'float32'), np.float32(0))\n"
        "ov.compile_model(ov.Model([chosen], []), 'CPU')"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode < 0
