"""The faults of onnxruntime's CUDA provider. `load` rewrites only graphferry's files, so each graph runs both ways."""

from contextlib import closing

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import parser

from graphferry.runtime.backends.ort_gpus import CUDA
from graphferry.support.errors import Crash, RunError
from graphferry.support.isolation import Worker
from graphferry.verification.execution import execute

pytestmark = [
    pytest.mark.nightly,
    pytest.mark.skipif(CUDA not in ort.get_available_providers(), reason="it needs CUDA"),
]
F32 = np.float32
FAULTS = {
    "sign of NaN": ("(float[N] x) => (float[N] y) {y = Sign(x)}", {"x": F32([np.nan, 2])}),
    "extreme of infinities": (
        "(float[N,2] x) => (float[N] y) <int64[1] a = {1}> {y = ReduceMax<keepdims = 0>(x, a)}",
        {"x": F32([[-np.inf, -np.inf], [1, 2]])},
    ),
    "digits of a softmax": ("(double[N] x) => (double[N] y) {y = Softmax(x)}", {"x": np.float64([0.1, 0.2, 0.7])}),
    "top k of infinities": (
        "(float[N,3] x) => (int64[N,3] y) <int64[1] k = {3}> {v, y = TopK(x, k)}",
        {"x": np.full((2, 3), -np.inf, F32)},
    ),
    "writes to one place": (
        "(float[N] x, int64[M] i, float[M] u) => (float[N] y) {y = ScatterElements(x, i, u)}",
        {"x": np.zeros(4, F32), "i": np.arange(100_000) % 4, "u": np.arange(100_000, dtype=F32)},
    ),
    "integers added to rows": (
        '(int32[N] x, int64[M,1] i, int32[M] u) => (int32[N] y) {y = ScatterND<reduction = "add">(x, i, u)}',
        {"x": np.zeros(2, "int32"), "i": np.int64([[1], [1]]), "u": np.int32([2, 3])},
    ),
    "none of no elements": (
        "(float[N] x, bool[N] c) => (float[M] y) {y = Compress(x, c)}",
        {"x": F32([]), "c": np.zeros(0, bool)},
    ),
    "sum of nothing": ("(float[N] x) => (float y) {y = ReduceSum<keepdims = 0>(x)}", {"x": F32([])}),
    "result that its branch reads": (
        "(float[N] x, bool c, int32[1] n) => (int64[1] y) {y, z = If(c) <"
        "then_branch = a () => (int64[1] p, float[M] s) {m = Add(n, n) p = Cast<to = 7>(m) s = Expand(x, p)},"
        "else_branch = b () => (int64[1] q, float[M] t) {q = Shape(x) t = Neg(x)}>}",
        {"x": F32([1]), "c": np.array(True), "n": np.int32([2])},
    ),
}


@pytest.fixture
def answer(tmp_path):
    def run(graph, feeds, device, producer):
        header = f'<ir_version: 8, opset_import: ["": 18], producer_name: "{producer}">'
        onnx.save(parser.parse_model(f"{header} g {graph}"), file := tmp_path / "m.onnx")
        with closing(Worker()) as worker:
            try:
                (result,) = worker.call(execute, file, device, [feeds]).results
            except RunError as error:
                return error
        return result if isinstance(result, RunError) else result["y"]

    return run


def is_same(got, want):
    if isinstance(got, RunError) or got.shape != want.shape:
        return False
    return np.allclose(got, want, 1e-14, 0, equal_nan=True) if want.dtype.kind == "f" else np.array_equal(got, want)


@pytest.mark.parametrize("fault", FAULTS)
def test_it_is_wrong_until_load_has_rewritten_the_file(answer, fault):
    want = answer(*FAULTS[fault], "cpu", "other")
    assert not is_same(answer(*FAULTS[fault], "gpu", "other"), want)
    assert is_same(answer(*FAULTS[fault], "gpu", "graphferry"), want)


def test_an_empty_part_of_a_concat_ends_the_process(answer):
    graph = "(float[N,2] a, float[M,2] b) => (float[N,4] y) {y = Concat<axis = 1>(a, b)}"
    assert isinstance(answer(graph, {"a": np.ones((3, 2), F32), "b": np.ones((0, 2), F32)}, "gpu", "other"), Crash)
