"""The faults of onnxruntime's WebGPU provider that are worked around, or listed in known_gaps.toml."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import tensorflow as tf
from onnx import parser

import graphferry
from graphferry.runtime.backends.ort_gpus import CUDA
from graphferry.support.errors import RunError
from graphferry.support.isolation import Worker
from graphferry.targets.onnx.gpus.marks import marked
from graphferry.targets.onnx.graphs import graphs_in
from graphferry.verification.execution import execute
from tests.graphs import graph_of

pytestmark = [
    pytest.mark.nightly,
    pytest.mark.skipif(CUDA in ort.get_available_providers(), reason="CUDA comes first"),
    pytest.mark.grid(target="onnx", device="GPU", precision="FP32", shapes="static"),
]
F32 = np.float32


@pytest.fixture
def on_both(check, tmp_path):
    """The output `y` on the CPU and on the GPU, or the error. Each node is marked, so none is kept on the CPU."""

    def run(graph, **feeds):
        model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {graph}')
        for node in (node for each in graphs_in(model.graph) for node in each.node):
            marked("gpu", node)
        onnx.save(model, file := tmp_path / "m.onnx")
        found = []
        for device in ("cpu", "gpu"):
            with closing(Worker()) as worker:
                try:
                    (result,) = worker.call(execute, file, device, [feeds]).results
                except RunError as error:
                    result = error
            found.append(result if isinstance(result, RunError) else result["y"])
        assert not isinstance(found[0], RunError), found[0]
        return found

    return run


def test_nan_is_lost(on_both):
    cpu, gpu = on_both("(float[2] x) => (float[2] y) {y = Relu(x)}", x=F32([np.nan, 1]))
    assert (np.isnan(cpu[0]), np.isnan(gpu[0])) == (True, False)


def test_a_denormal_is_flushed(on_both):
    cpu, gpu = on_both("(float[1] x) => (float[1] y) {y = Mul(x, x)}", x=F32([1e-20]))
    assert (cpu[0] > 0, gpu[0]) == (True, 0)


def test_a_function_overflows(on_both):
    cpu, gpu = on_both("(float[1] x) => (float[1] y) {y = Asinh(x)}", x=F32([1e30]))
    assert (np.isfinite(cpu[0]), np.isfinite(gpu[0])) == (True, False)


def test_small_results_lose_their_digits(on_both):
    cpu, gpu = on_both("(float[1] x) => (float[1] y) {y = Asinh(x)}", x=F32([1e-10]))
    assert (cpu[0], gpu[0]) == (F32(1e-10), 0)


def test_a_backward_slice_picks_another_element(on_both):
    bounds = "<int64[1] zero = {0}, int64[1] stop = {-9}, int64[1] step = {-1}>"
    cpu, gpu = on_both(f"(float[N] x) => (float[M] y) {bounds} {{y = Slice(x, zero, stop, zero, step)}}", x=F32([1, 2]))
    assert (cpu.tolist(), gpu.tolist()) == ([1], [2])


def test_a_matrix_is_not_broadcast_to_an_empty_batch(on_both):
    graph = "(float[3,4] a, float[N,4,2] b) => (float[N,3,2] y) {y = MatMul(a, b)}"
    cpu, gpu = on_both(graph, a=np.ones((3, 4), F32), b=np.ones((0, 4, 2), F32))
    assert (cpu.shape, "cannot broadcast" in str(gpu)) == ((0, 3, 2), True)


def test_a_convolution_of_six_channels_is_wrong(on_both, rng):
    graph = "(float[2,6,8,8] x, float[4,6,3,3] w) => (float[2,4,6,6] y) {y = Conv(x, w)}"
    cpu, gpu = on_both(graph, x=rng.tensor((2, 6, 8, 8)), w=rng.tensor((4, 6, 3, 3)))
    assert not np.allclose(cpu, gpu, atol=0.01)


def test_a_transposed_convolution_in_groups_is_wrong(on_both, rng):
    graph = "(float[2,8,3,3] x, float[8,1,3,2] w) => (float[2,4,5,6] y)"
    node = "y = ConvTranspose<group = 4, strides = [2, 2], pads = [1, 0, 1, 0]>(x, w)"
    cpu, gpu = on_both(f"{graph} {{{node}}}", x=rng.tensor((2, 8, 3, 3)), w=rng.tensor((8, 1, 3, 2)))
    assert not np.allclose(cpu, gpu, atol=0.01)


OTHERWISE = "else_branch = b () => (int32[3] q) {q = Constant<value = int32[3] {1, 2, 3}>()}"
FAILURES = {
    "extreme of nothing": ("(float[N] x) => (float y) {y = ReduceMax<keepdims = 0>(x)}", {"x": F32([])}),
    "top k of nothing": (
        "(float[N,2] x) => (float[N,1] y) <int64[1] k = {1}> {y, i = TopK(x, k)}",
        {"x": np.zeros((0, 2), F32)},
    ),
    "softmax of nothing": ("(float[N,2] x) => (float[N,2] y) {y = Softmax(x)}", {"x": np.zeros((0, 2), F32)}),
    "expanded bytes": (
        "(uint8 x, int64[1] n) => (uint8[N] y) {y = Expand(x, n)}",
        {"x": np.array(1, "uint8"), "n": np.int64([3])},
    ),
    "empty batch": (
        "(float[N,1,2,2] x) => (float[N,1,1,1] y) {y = MaxPool<kernel_shape = [2, 2]>(x)}",
        {"x": np.zeros((0, 1, 2, 2), F32)},
    ),
    "transposed product over nothing": (
        "(float[N,2] x) => (float[2,2] y) <float c = {1.5}> {t = Transpose(x) p = MatMul(t, x) y = Add(p, c)}",
        {"x": np.zeros((0, 2), F32)},
    ),
    "outer constant on the CPU": (
        "(int32[3,2] x, int64 n) => (int32[3] y) <int64 k = {0}> {c = Equal(n, k) "
        f"y = If(c) <then_branch = a () => (int32[3] p) {{p = Gather<axis = 1>(x, k)}}, {OTHERWISE}>}}",
        {"x": np.zeros((3, 2), "int32"), "n": np.int64(0)},
    ),
}


@pytest.mark.parametrize("case", FAILURES)
def test_it_fails_on_valid_input(on_both, case):
    graph, feeds = FAILURES[case]
    assert isinstance(on_both(graph, **feeds)[1], RunError)


def test_a_branch_cannot_carry_strings(check, tmp_path):
    graph = graph_of(lambda x, ids: {"y": tf.gather(x, ids)}, x=([None], tf.string), ids=([None], tf.int32))
    graphferry.convert(graph).save(file := tmp_path / "m.onnx", check_output=True)
    script = (
        "import sys, numpy as np, onnxruntime as ort\n"
        "from graphferry.runtime.backends.ort_gpus import webgpu_devices\n"
        "options = ort.SessionOptions()\n"
        "options.add_provider_for_devices(webgpu_devices()[:1], {})\n"
        "session = ort.InferenceSession(sys.argv[1], options)\n"
        "print('loaded', flush=True)\n"
        "session.run(None, {'x:0': np.array(['a', 'b'], object), 'ids:0': np.int32([1])})"
    )
    done = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True)
    assert "loaded" in done.stdout
    assert done.returncode < 0 or "String tensors are not supported" in done.stderr


def test_planes_of_an_empty_batch_are_not_averaged(on_both):
    graph = "(float[N,3,2,2] x) => (float[N,3,1,1] y) {y = GlobalAveragePool(x)}"
    cpu, gpu = on_both(graph, x=np.ones((0, 3, 2, 2), F32))
    assert (cpu.shape, isinstance(gpu, RunError)) == ((0, 3, 1, 1), True)


def test_a_long_transform_loses_digits(on_both, rng):
    x = rng.tensor((1, 8192, 2))
    results = on_both("(float[1,8192,2] x) => (float[1,8192,2] y) {y = DFT(x)}", x=x)
    exact = np.fft.fft(x[0].astype(float) @ [1, 1j])
    cpu, gpu = (np.abs(y[0] @ [1, 1j] - exact).max() for y in results)
    assert gpu > 3 * cpu


@pytest.mark.parametrize("op", ["Asin", "Acos"])
def test_inverse_sine_and_cosine_lose_digits(on_both, op):
    cpu, gpu = on_both(f"(float[N] x) => (float[N] y) {{y = {op}(x)}}", x=np.linspace(-1, 1, 2001, dtype=F32))
    assert np.abs(gpu - cpu).max() > 2e-5
