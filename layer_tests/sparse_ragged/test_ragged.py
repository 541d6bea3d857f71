"""Ragged ranges, and ragged tensors made dense or sparse."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly

ops = tf.raw_ops
dynamic = pytest.mark.grid(shapes="dynamic")


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("starts", "limits", "deltas"),
    [
        ([0, 5, 3, -4], [3, 0, 0, 5], [2, -2, 1, 3]),
        nightly(1, [4, 0, 2], 1),
        nightly(0, 3, 1),
        nightly([], [], 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["int32", "float32", nightly("int64")])
def test_range(check, starts, limits, deltas, dtype):
    def build(**inputs):
        return ops.RaggedRange(**inputs), ops.RaggedRange(**inputs, Tsplits=tf.int32)

    check(build, starts=np.array(starts, dtype), limits=np.array(limits, dtype), deltas=np.array(deltas, dtype))


@pytest.mark.nightly
@pytest.mark.grid(precision="FP32")
def test_range_with_a_constant_step(check):
    check(lambda limits: tf.ragged.range(0, limits, 2), limits=np.int32([1, 0, -3, 6]))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_long_float_range(check):
    check.options(exact=True)(ops.RaggedRange, starts=[0.0, 1.0], limits=[1000.0, 0.0], deltas=[0.1, -0.3])


@pytest.mark.parametrize(("limits", "deltas", "message"), [([3, 3], [1, 0], "delta is 0"), ([3], 1, "differ in shape")])
def test_bad_range(check, limits, deltas, message):
    check.raises(message, ops.RaggedRange, starts=[0, 0], limits=limits, deltas=deltas)


def to_dense(values, partitions, kinds=None, shape=-1, default=None):
    return ops.RaggedTensorToTensor(
        shape=np.int64(shape) if isinstance(shape, int | list) else shape,
        values=values,
        default_value=tf.zeros((), values.dtype) if default is None else default,
        row_partition_tensors=partitions,
        row_partition_types=kinds or ["ROW_SPLITS"] * len(partitions),
    )


def conversions(values, **levels):
    splits = list(levels.values())
    cropped = [2, 5, *[1] * (len(splits) - 1), *[-1] * (values.shape.rank - 1)]
    return (
        to_dense(values, splits),
        to_dense(values, splits, shape=cropped),
        ops.RaggedTensorToSparse(rt_nested_splits=splits, rt_dense_values=values),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    ("splits", "inner"),
    [
        ([[0, 2, 2, 3], [0, 1, 4, 6]], (2,)),
        ([[0]], ()),
        nightly([[0, 3, 3, 4]], ()),
        nightly([[0, 0, 0]], (2,)),
        nightly([[0, 1, 3]], (2, 3)),
        nightly([[0, 1, 3]], (0,)),
    ],
    ids=str,
)
def test_conversions(check, rng, splits, inner):
    levels = {f"splits{level}": np.int64(each) for level, each in enumerate(splits)}
    check(conversions, values=rng.tensor((splits[-1][-1], *inner)), **levels)


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_types(check, rng, dtype):
    check(conversions, values=rng.tensor((4,), dtype), splits=np.int32([0, 3, 3, 4]))


@pytest.mark.nightly
def test_row_ids_with_a_shape_and_default_at_run_time(check, rng):
    def build(values, count, outer, inner, shape, default):
        kinds = ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]
        return to_dense(values, [count, outer, inner], kinds, shape, default)

    feeds = {"count": 4, "outer": [0, 0, 2], "inner": [0, 2, 2, 2], "shape": np.int64([5, -1, 2, -1])}
    check(build, values=rng.tensor((4, 2)), default=rng.tensor((2,)), **feeds)


@dynamic
@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ([0, 2, 5], "do not end"),
        ([1, 2, 3], "start at 0"),
        ([0, 3, 2, 3], "not sorted"),
    ],
)
def test_bad_splits(check, rng, splits, message):
    check.raises(message, conversions, values=rng.tensor((3,)), splits=np.int64(splits))


@pytest.mark.parametrize(("rows", "message"), [([1, 0], "not sorted"), ([0, 2], "row id is not in")])
def test_bad_row_ids(check, rows, message):
    build = partial(to_dense, kinds=["FIRST_DIM_SIZE", "VALUE_ROWIDS"])
    check.raises(message, lambda values, rows: build(values, [2, rows]), values=[1.0, 2.0], rows=rows)
