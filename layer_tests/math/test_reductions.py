"""Reductions, ArgMax, scans, and Softmax with its cross-entropies."""

import itertools
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import numbers
from common.gates import nightly

KINDS = ["Sum", "Prod", "Max", "Min", "Mean", "EuclideanNorm"]
NAN, INF, LOWEST = np.nan, np.inf, np.finfo("float32").min
ODD_ROWS = np.float32([
    [1, NAN, 2], [NAN, 1, 2], [2, 1, NAN], [NAN, NAN, NAN], [-INF, -INF, -INF], [INF, INF, INF], [INF, -INF, 0],
    [-INF, 1, 2], [-INF, LOWEST, -INF], [1, 1, 1], [0, 2, 2], [2, 0, 0],
])  # fmt: skip


def reduced(x, axis, kinds=KINDS, keep=(False, True)):
    return {f"{k}_{int(d)}": getattr(tf.raw_ops, k)(input=x, axis=axis, keep_dims=d) for k in kinds for d in keep}


def every_kind(x, axis):
    return reduced(x, axis) | reduced(x > 0, axis, ["All", "Any"])


def positions(x, axis):
    return tf.raw_ops.ArgMax(input=x, dimension=axis), tf.raw_ops.ArgMin(input=x, dimension=axis, output_type=tf.int32)


def scans(x, axis, ops=("Cumsum", "Cumprod")):
    flags = itertools.product(ops, [False, True], [False, True])
    return [getattr(tf.raw_ops, op)(x=x, axis=axis, exclusive=e, reverse=r) for op, e, r in flags]


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(2, 3, 4), nightly((2, 0, 4)), nightly((0, 3, 1))], ids=str)
def test_axes(check, rng, shape):
    axes = [1, [-1], [2, 0], [0, 1, 2], np.int32([])]
    check(lambda x: [every_kind(x, axis) for axis in axes], x=rng.tensor(shape, low=-2, high=2))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((2, 3, 4), [-1, 0]),
        *(nightly((2, 3, 4), axis) for axis in (1, [], [1, 2, 0])),
        nightly((2, 0, 4), [1]),
    ],
    ids=str,
)
def test_run_time_axes(check, rng, shape, axis):
    check(every_kind, x=rng.tensor(shape, low=-2, high=2), axis=np.int32(axis))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_sum_of_all_axes_of_unknown_rank(check, rng):
    """Its checks become constants once the rank is given, and OpenVINO has to fold them."""
    check.options(shapes={"x": None})(lambda x: tf.reduce_sum(x), x=rng.tensor((2, 3, 4)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    def ops(x):
        whole = tf.reduce_sum(x), tf.reduce_max(x), tf.reduce_mean(x, keepdims=True), tf.nn.l2_loss(x)
        return whole, every_kind(x, [-1]), positions(x, -1), scans(x, -2, ["Cumsum"]), tf.raw_ops.Softmax(logits=x)

    check.options(shapes={"x": None})(ops, x=rng.tensor((2, 3, 4)))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(("axis", "cause"), [([0, 2], "out of range"), ([-3, 0], "out of range"), ([1, -1], "twice")])
def test_bad_axes(check, rng, axis, cause):
    check.options(shapes={"axis": [2]}).raises(cause, tf.raw_ops.Sum, input=rng.tensor((2, 3)), axis=np.int32(axis))


@pytest.mark.nightly
@pytest.mark.parametrize("repeats", [1, nightly(13)])
def test_nan_and_infinities(check, repeats):
    def ops(x):
        return reduced(x, 1, ["Max", "Min"]), reduced(tf.transpose(x), 0, ["Max", "Min"]), positions(x, 1)

    check(ops, x=np.tile(ODD_ROWS, repeats))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    "dtype",
    [
        "int8",
        "int32",
        *(nightly(name) for name in ("uint8", "int16", "uint16", "uint32")),
    ],
)
@pytest.mark.parametrize("shape", [(5, 9), nightly((3, 0))], ids=str)
def test_integers_wrap(check, rng, dtype, shape):
    def ops(x):
        found = [reduced(x, axis, ["Sum", "Prod", "Max", "Min"], [False]) for axis in (1, [0, 1])]
        return found, scans(x, 1), positions(x, 0)

    check(ops, x=rng.tensor(shape, dtype) | np.ones((), dtype))


@pytest.mark.grid(target="onnx", shapes="dynamic")
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_64_bit_integers(check, rng, dtype):
    def ops(x):
        return reduced(x, 1, ["Sum", "Prod", "Max", "Min", "Mean"], [False]), scans(x, 1), positions(x, 1)

    check(ops, x=rng.choice(numbers.integers(dtype), (30, 5)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_integer_means_and_close_rivals(check, rng):
    def ops(small, large):
        means = [tf.reduce_mean(tf.cast(small, dtype), 1) for dtype in ("int8", "uint8", "int32", "int64")]
        return means, tf.raw_ops.EuclideanNorm(input=small, axis=1), positions(large, 1), positions(small > 0, 1)

    check(ops, small=rng.tensor((4, 7), "int32", -128, 128), large=rng.tensor((9, 20), "int32", 2**30, 2**30 + 5))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    "dtype",
    ["float16", "bfloat16", "float64", "complex64", "complex128"],
)
def test_types(check, rng, dtype):
    def ops(x):
        if x.dtype.is_complex:
            return reduced(x, 1, ["Sum", "Prod", "Mean", "EuclideanNorm"]), scans(x, 1)
        return reduced(x, 1), scans(x, 1), positions(x, 1), tf.raw_ops.L2Loss(t=x), tf.nn.softmax(x)

    check(ops, x=rng.tensor((3, 4), dtype, -1, 1))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(3, 11, 2), nightly((0, 3, 1)), nightly((1, 1, 1))], ids=str)
def test_positions_and_scans(check, rng, shape):
    def ops(x, axis):
        return [(positions(x, a), scans(x, a)) for a in (-1, axis)], tf.raw_ops.L2Loss(t=x)

    check(ops, x=rng.integers(-2, 3, shape).astype("float32"), axis=np.int32(-2))


@pytest.mark.nightly
def test_mean_of_no_complex_numbers(check):
    check(lambda x, axis: [tf.reduce_mean(x, each) for each in (0, 1, axis)], x=np.zeros((0, 2), "complex64"), axis=0)


def test_position_along_an_empty_axis(check):
    check.raises("ArgMax is empty", partial(tf.raw_ops.ArgMax, dimension=1), input=np.zeros((2, 0), "float32"))


def softmaxes(x):
    return tf.raw_ops.Softmax(logits=x), tf.raw_ops.LogSoftmax(logits=x)


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("shape", [(2, 3, 37), nightly((0, 4)), nightly((5,))], ids=str)
def test_softmax(check, rng, shape):
    x = rng.tensor(shape) * 30
    x[..., 1], x[..., 2] = -INF, -1e9
    check(softmaxes, x=x)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("rows", [4, nightly(0)])
@pytest.mark.grid(shapes="dynamic")
def test_cross_entropy(check, rng, rows):
    def losses(logits, weights, labels):
        dense = [tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=w) for w in (weights, weights[:1])]
        return *map(list, dense), list(tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels))

    weights = rng.tensor((rows, 5), low=0, high=1)
    check(losses, logits=rng.tensor((rows, 5)) * 20, weights=weights, labels=rng.indices((rows,), 5, "int64"))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("label", [-1, 3])
def test_bad_label(check, rng, label):
    op = tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits
    check.raises("a label is not in", op, features=rng.tensor((2, 3)), labels=np.int32([0, label]))
