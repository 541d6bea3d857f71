"""Segment reductions: unsorted, sorted and sparse."""

import numpy as np
import pytest
import tensorflow as tf
from common import COMPLEX_TYPES, FLOAT_TYPES, INTEGER_TYPES
from common.gates import nightly

ops = tf.raw_ops
dynamic = pytest.mark.grid(shapes="dynamic")
UNSORTED = [ops.UnsortedSegmentSum, ops.UnsortedSegmentProd, ops.UnsortedSegmentMax, ops.UnsortedSegmentMin]
SORTED = [ops.SegmentSum, ops.SegmentProd, ops.SegmentMean, ops.SegmentMax, ops.SegmentMin]
SORTED_V2 = [ops.SegmentSumV2, ops.SegmentProdV2, ops.SegmentMaxV2, ops.SegmentMinV2]
SPARSE = [ops.SparseSegmentSum, ops.SparseSegmentMean, ops.SparseSegmentSqrtN]
COUNTED = [
    ops.SparseSegmentSumWithNumSegments,
    ops.SparseSegmentMeanWithNumSegments,
    ops.SparseSegmentSqrtNWithNumSegments,
]


def each(functions, **fixed):
    return lambda **inputs: [function(**inputs, **fixed) for function in functions]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize(
    ("ids", "inner"),
    [
        ([3, 0, -1, 3, 0, 3], (2, 3)),
        nightly([[1, -7], [1, 4]], ()),
        nightly(2, (3,)),
        ([], (3,)),
        nightly([0, 9], (0,)),
    ],
    ids=str,
)
def test_unsorted(check, rng, ids, inner):
    ids = np.int32(ids)
    check(each(UNSORTED), data=rng.tensor(ids.shape + inner), segment_ids=ids, num_segments=5)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", INTEGER_TYPES + FLOAT_TYPES + COMPLEX_TYPES)
def test_unsorted_types(check, rng, dtype):
    functions = UNSORTED[:1] if dtype in COMPLEX_TYPES else UNSORTED
    data = rng.tensor((5, 2), dtype, 0, 20)
    check(each(functions, num_segments=3), data=data, segment_ids=np.int64([2, 0, -1, 2, 1]))


@pytest.mark.nightly
@dynamic
def test_complex_sum(check, rng):
    check(each(UNSORTED[:1], num_segments=4), data=rng.tensor((4, 2), "complex64"), segment_ids=[2, -1, 2, 0])


@pytest.mark.nightly
def test_unknown_rank(check, rng):
    unranked = check.options(shapes={"data": None, "segment_ids": None})
    unranked(each(UNSORTED, num_segments=3), data=rng.tensor((2, 2, 3)), segment_ids=[[2, 0], [-1, 2]])


@pytest.mark.nightly
def test_no_segments(check, rng):
    check(each(UNSORTED), data=rng.tensor((2, 3)), segment_ids=[-1, -2], num_segments=0)


@pytest.mark.nightly(target="openvino")
@dynamic
def test_nan_and_infinity(check):
    data = np.float32([np.nan, 1, 1, np.nan, -np.inf, np.inf])[:, None] * np.float32([1, -1])

    def build(**inputs):
        return each(UNSORTED, num_segments=6)(**inputs) + each(SORTED)(**inputs)

    check(build, data=data, segment_ids=[0, 0, 1, 1, 2, 4])


@dynamic
@pytest.mark.parametrize(
    ("ids", "count", "message"),
    [
        ([0, 3], 3, "not below"),
        ([0, 2**32 + 1], 3, "not below|32 bits"),
        ([0], 3, "shape of data"),
        ([-1, -1], -1, "negative|not below"),
    ],
)
def test_bad_unsorted(check, rng, ids, count, message):
    check.raises(message, each(UNSORTED[:1]), data=rng.tensor((2, 3)), segment_ids=np.int64(ids), num_segments=count)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("ids", "inner"),
    [([1, 1, 1, 4, 5, 5], (2, 3)), nightly([0, 0, 2], ()), ([], (3,))],
    ids=str,
)
def test_sorted(check, rng, ids, inner):
    check(each(SORTED), data=rng.tensor((len(ids), *inner)), segment_ids=np.int64(ids))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", INTEGER_TYPES + FLOAT_TYPES + COMPLEX_TYPES)
def test_sorted_types(check, rng, dtype):
    functions = [ops.SegmentSum, ops.SegmentMean] if dtype in COMPLEX_TYPES else SORTED
    data = rng.tensor((6, 4), dtype, 0 if dtype[0] == "u" else -9, 9)
    check(each(functions), data=data, segment_ids=[0, 0, 2, 2, 2, 3])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_sorted_v2(check, rng):
    """On a CPU only XLA has these ops."""
    compiled = tf.function(each(SORTED_V2, num_segments=6), jit_compile=True)
    check(compiled, data=rng.tensor((5, 3)), segment_ids=[1, 1, 3, 3, 4])


@dynamic
@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 0, 1], "not increasing"),
        ([-1, 0, 0], "negative"),
        ([0, 1], "one segment id"),
    ],
)
def test_bad_sorted(check, rng, ids, message):
    check.raises(message, each(SORTED[:1]), data=rng.tensor((3, 2)), segment_ids=ids)


def sparse_segments(**inputs):
    return each(SPARSE)(**inputs) + each(COUNTED, num_segments=7)(**inputs)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("ids", [[1, 1, 1, 4, 5, 5], []], ids=str)
def test_sparse(check, rng, ids):
    check(sparse_segments, data=rng.tensor((4, 2, 3)), indices=rng.indices([len(ids)], 4), segment_ids=np.int32(ids))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_sparse_types(check, rng, dtype):
    indices = rng.indices((4,), 5, "int64")
    check(sparse_segments, data=rng.tensor((5,), dtype), indices=indices, segment_ids=np.int64([0, 0, 0, 2]))


@dynamic
@pytest.mark.parametrize(
    ("indices", "ids", "message"),
    [
        ([0, -1], [0, 1], "index is not in"),
        ([0, 3], [0, 1], "index is not in"),
        ([0, 1], [0, 2], "not below"),
    ],
)
def test_bad_sparse(check, rng, indices, ids, message):
    check.raises(message, each(COUNTED[:1], num_segments=2), data=rng.tensor((3, 2)), indices=indices, segment_ids=ids)


@pytest.mark.nightly
def test_rows_that_a_convolution_makes_of_constants(check):
    def least(ids):
        image = tf.nn.depthwise_conv2d(tf.fill([1, 1, 1, 1], 2.0), np.float32([[[[-0.5]], [[1.75]]]]), [1] * 4, "SAME")
        return tf.math.segment_min(image, ids), tf.gather(tf.where(image < 0), ids * 0)

    check(least, ids=np.int64([2]))


@pytest.mark.grid(target="onnx", shapes="dynamic")
def test_sparse_segments_of_unknown_rank(check, rng):
    def model(data, indices):
        return tf.sparse.segment_sum(data, indices, [0, 2])

    check = check.options(shapes={"data": None})
    check(model, data=rng.tensor((3, 2, 2)), indices=np.int32([2, 0]))
    check.raises("is not in", model, data=rng.tensor((3, 2)), indices=np.int32([3, 0]))
    check.raises("is a scalar", model, data=rng.tensor(()), indices=np.int32([0, 0]))
