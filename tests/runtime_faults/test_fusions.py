"""Patterns that a runtime fuses or reorders although that changes the result."""

from contextlib import closing

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import openvino.opset16 as ops
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from onnx import parser

from graphferry.support.errors import Crash
from graphferry.support.isolation import Worker

pytestmark = pytest.mark.nightly


ROWS = np.random.default_rng(0).random((4, 8), np.float32)
F32 = np.float32


def in_openvino(build, *arrays, static=False):
    inputs = [ops.parameter(a.shape if static else [-1, *a.shape[1:]], a.dtype) for a in arrays]
    model = ov.compile_model(ov.Model([build(*inputs)], inputs), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return model(list(arrays))[0]


def in_onnxruntime(text, *arrays, optimised=True):
    options, model = ort.SessionOptions(), parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}')
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(onnx.shape_inference.infer_shapes(model).SerializeToString(), options)
    return session.run(None, {port.name: array for port, array in zip(model.graph.input, arrays, strict=True)})[0]


@pytest.mark.parametrize(("difference", "power"), [("mean, x", 2), ("x, mean", 4)])
def test_onnxruntime_fuses_what_is_no_layer_norm(difference, power):
    text = f"""g (float[n,8] x) => (float[n,8] y)
        <int64[1] axes = {{-1}}, float two = {{{power}}}, float epsilon = {{0.001}},
         float[8] gain = {{1,2,3,4,5,6,7,8}}, float[8] bias = {{8,7,6,5,4,3,2,1}}> {{
        mean = ReduceMean(x, axes)  centred = Sub({difference})  squares = Pow(centred, two)
        variance = ReduceMean(squares, axes)  padded = Add(variance, epsilon)  root = Sqrt(padded)
        normal = Div(centred, root)  scaled = Mul(normal, gain)  y = Add(scaled, bias) }}"""
    assert not np.allclose(in_onnxruntime(text, ROWS), in_onnxruntime(text, ROWS, optimised=False), atol=0.1)


def test_onnxruntime_cannot_load_both_gelus_of_one_tensor():
    text = """g (float[n,8] x) => (float[n,8] y)
        <float half = {0.5}, float one = {1}, float three = {3}, float cubic = {0.044715},
         float slope = {0.7978845608}, float root = {1.4142135}> {
        a = Pow(x, three)  b = Mul(a, cubic)  c = Add(x, b)  d = Mul(c, slope)  e = Tanh(d)
        f = Mul(x, half)  g = Add(e, one)  quick = Mul(f, g)
        h = Div(x, root)  i = Erf(h)  j = Mul(x, half)  k = Add(i, one)  exact = Mul(j, k)
        y = Add(quick, exact) }"""
    in_onnxruntime(text, ROWS, optimised=False)
    with pytest.raises(Exception, match=r"not a graph input|[Ii]nvalid"):
        in_onnxruntime(text, ROWS)


def test_onnxruntime_joins_an_empty_part_of_another_shape():
    text = "g (float[a,b] x, float[c,d] z) => (float[e,f] y) { y = Concat<axis=0>(x, z) }"
    assert in_onnxruntime(text, ROWS, np.zeros((0, 3), F32)).shape == ROWS.shape


def test_onnxruntime_pools_nan_by_its_place():
    text = "g (float[1,16,1,6] x) => (float[1,16,1,2] y) { y = MaxPool<kernel_shape=[1,3], strides=[1,3]>(x) }"
    assert in_onnxruntime(text, np.tile(F32([1, np.nan, 0, 5, 0, np.nan]), (1, 16, 1, 1))).flat[0] != 1


def test_openvino_loses_the_transpose_of_a_tied_matrix():
    rng = np.random.default_rng(0)
    x, matrix = rng.random((4, 64), F32) - 0.5, rng.random((64, 64), F32) - 0.5

    def build(x):
        tied = ops.constant(matrix)
        return ops.matmul(ops.tanh(ops.matmul(x, tied, False, False)), tied, False, True)

    assert not np.allclose(in_openvino(build, x, static=True), np.tanh(x @ matrix) @ matrix.T, atol=0.1)


def test_openvino_cancels_constants():
    assert np.array_equal(in_openvino(lambda x: ops.subtract(ops.add(x, F32(1e8)), F32(1e8)), ROWS), ROWS)


def test_openvino_fuses_what_is_no_l2_norm():
    def build(x):
        total = ops.reduce_sum(ops.power(x, F32(2)), [1], False)
        return ops.divide(x, ops.sqrt(ops.add(total, F32(1e-6))))

    square = ROWS[:, :4].copy()
    assert not np.allclose(in_openvino(build, square, static=True), square / np.sqrt((square**2).sum(1)), atol=1e-2)


def test_openvino_fuses_a_relu_that_loses_nan():
    product = in_openvino(lambda x: ops.relu(ops.matmul(x, ROWS, False, False)), np.full((2, 4), np.nan, F32))
    assert not product.any()


def test_openvino_leaves_numbers_in_the_log_softmax_of_infinity():
    assert not np.isnan(in_openvino(lambda x: ops.log_softmax(x, 1), F32([[1, np.nan, 2]]))).all()


@pytest.mark.skipif(not __cpu_features__.get("AVX512F"), reason="the fault is in the AVX-512 kernels")
def test_openvino_overflows_in_gelu():
    assert not np.isfinite(in_openvino(lambda x: ops.gelu(x, "ERF"), F32([3e38])))


def test_openvino_strides_with_a_pooling_that_loses_nan():
    def build(x):
        return ops.convolution(ops.abs(x), np.ones((2, 8, 1, 1), F32), [2, 2], [0, 0], [0, 0], [1, 1])

    assert not np.isnan(in_openvino(build, np.full((1, 8, 4, 4), np.nan, F32))).any()


def test_openvino_loses_the_rank_of_a_constant_after_a_gather():
    def build(x):
        return ops.add(ops.gather(x, np.int32(0), 0), F32([[1]]))

    assert in_openvino(build, ROWS).shape != (1, 8)


def test_openvino_forgets_batch_dims_when_it_merges_gathers():
    def build(x, i, j):
        return ops.concat([ops.gather(x, each, 1, 1) for each in (i, j)], 0)

    i, j = np.int32([0, 1, 2, 3]), np.int32([3, 2, 1, 0])
    got = in_openvino(build, ROWS, i, j, static=True)
    assert not np.array_equal(got, np.concatenate([ROWS[i, i], ROWS[i, j]]))


def test_openvino_takes_a_backward_slice_of_an_open_axis_to_be_empty():
    x = ops.parameter([ov.Dimension(0, 4)], F32)
    assert ops.slice(x, [0], [-3], [-1], [0]).get_output_partial_shape(0)[0] == 0 != len([7][0:-3:-1])


def test_openvino_compiles_no_two_products_of_one_number():
    def build(x):
        return ops.matmul(ops.matmul(x, F32([[2]]), False, False), F32([[2]]), False, True)

    with pytest.raises(RuntimeError, match="Layout rank"):
        in_openvino(build, ROWS[:, :1].copy(), static=True)


def test_openvino_fuses_a_bias_into_open_columns():
    """Some CPUs do not compile it, and the others cannot broadcast one column."""
    x, y = (ops.parameter([-1, -1], F32) for _ in range(2))
    model = ov.Model([ops.add(ops.matmul(x, y, False, False), F32([1, 2, 3]))], [x, y])
    with pytest.raises(RuntimeError):
        ov.compile_model(model, "CPU")([ROWS, np.ones((8, 1), F32)])


def test_openvino_tiles_one_channel_in_another_layout():
    image, counts = ROWS.flat[:27].reshape(3, 1, 3, 3), [1, 3, 2, 1]
    assert not np.array_equal(in_openvino(lambda x: ops.tile(x, counts), image), np.tile(image, counts))


def test_openvino_does_not_tile_three_axes_by_open_counts():
    x, counts = ROWS.flat[:16].reshape(2, 2, 2, 2), np.int32([1, 2, 2, 2])
    assert not np.array_equal(in_openvino(ops.tile, x, counts, static=True), np.tile(x, counts))


def test_openvino_fuses_a_swish_that_does_not_load():
    with pytest.raises(RuntimeError, match="beta must be scalar"):
        in_openvino(lambda x: ops.multiply(x, ops.sigmoid(ops.multiply(x, x))), F32([1.5]), static=True)


def test_onnxruntime_loses_the_factor_of_a_reciprocal():
    text = """g (float[n,8] x) => (float[n,8] y) <float one = {1}, float[1,1] ones = {1}> {
        a = Neg(x)  same = Mul(a, ones)  b = Exp(x)  inverse = Div(one, b)  c = Mul(same, inverse)  y = Neg(c) }"""
    np.testing.assert_allclose(in_onnxruntime(text, ROWS, optimised=False), ROWS / np.exp(ROWS), rtol=1e-6)
    with pytest.raises(Exception, match="is not a graph input"):
        in_onnxruntime(text, ROWS)


def test_onnxruntime_dies_on_a_transpose_before_a_cast_and_a_product():
    text = """<ir_version: 8, opset_import: ["": 18]> g (int32[2,2,2] x, float[2,2] w) => (float[2,2,2] y) {
        moved = Transpose<perm = [1, 0, 2]>(x)  floats = Cast<to = 1>(moved)  y = MatMul(floats, w) }"""
    with closing(Worker()) as worker, pytest.raises(Crash, match="SIGSEGV"):
        worker.call(ort.InferenceSession, parser.parse_model(text).SerializeToString())


def test_onnxruntime_fails_on_the_gelu_of_a_scalar():
    text = """g (float x) => (float y)
        <float half = {0.5}, float one = {1}, float three = {3}, float cubic = {0.044715}, float slope = {0.79788456}> {
        cube = Pow(x, three)  scaled = Mul(cube, cubic)  sum = Add(x, scaled)  inner = Mul(sum, slope)
        step = Tanh(inner)  raised = Add(step, one)  halved = Mul(x, half)  gelu = Mul(halved, raised)
        y = Neg(gelu) }"""
    assert in_onnxruntime(text, np.array(20, F32), optimised=False) == -20
    with pytest.raises(Exception, match="1 or more dimensions"):
        in_onnxruntime(text, np.array(20, F32))


def test_onnxruntime_cannot_fuse_a_relu_of_float64_into_a_clip():
    text = "g (double[2] x) => (double[2] y) <double one = {1}> { positive = Relu(x)  y = Clip(positive, one) }"
    assert in_onnxruntime(text, np.array([-1.0, 2.0]), optimised=False).tolist() == [1, 2]
    with pytest.raises(Exception, match="Unexpected data type for Clip"):
        in_onnxruntime(text, np.array([-1.0, 2.0]))
