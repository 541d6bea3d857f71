"""RaggedGather."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import EVERY_TYPE, nightly

SPLITS = np.int64([0, 3, 3, 4, 8])


def ragged_gather(index_rank):
    def build(values, indices, **splits):
        return tf.raw_ops.RaggedGather(
            params_nested_splits=list(splits.values()),
            params_dense_values=values,
            indices=indices,
            OUTPUT_RAGGED_RANK=len(splits) + index_rank - 1,
        )

    return build


def nested_splits(rng, rows, levels):
    splits = {}
    for level in range(levels):
        splits[f"splits{level}"] = np.cumsum([0, 0, *rng.integers(0, 4, rows - 2), 3])
        rows = splits[f"splits{level}"][-1]
    return splits, rows


@pytest.mark.parametrize("index_shape", [(), nightly((6,)), (2, 3), (0,), nightly((2, 0, 3))], ids=str)
@pytest.mark.parametrize(("levels", "inner"), [(1, ()), (2, (2,)), nightly(3, ())], ids=str)
def test_ranks(check, rng, levels, inner, index_shape):
    splits, count = nested_splits(rng, 5, levels)
    feeds = {"values": rng.tensor((count, *inner)), "indices": rng.indices(index_shape, below=5)}
    check(ragged_gather(len(index_shape)), **feeds, **splits)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_types_with_int32_splits(check, rng, dtype):
    feeds = {"values": rng.tensor((8, 2), dtype), "indices": rng.indices((5,), 4, "int64")}
    check(ragged_gather(1), **feeds, splits=SPLITS.astype("int32"))


def test_splits_need_not_start_at_zero(check, rng):
    check(ragged_gather(1), values=rng.tensor((9,)), indices=[1, 0], splits=np.int64([2, 4, 7]))


def test_only_empty_rows(check, rng):
    check(ragged_gather(1), values=rng.tensor((8,)), indices=[1, 1], splits=SPLITS)


def test_no_rows(check, rng):
    check(ragged_gather(1), values=rng.tensor((0,)), indices=np.int32([]), splits=np.int64([0]))


@pytest.mark.grid(shapes="dynamic")
def test_unknown_ranks(check, rng):
    check = check.options(shapes={"values": None, "indices": None, "splits": None})
    check(ragged_gather(2), values=rng.tensor((8, 2)), indices=rng.indices((2, 2), below=4), splits=SPLITS)


@pytest.mark.parametrize(
    ("indices", "splits", "message"),
    [
        ([0, 4], SPLITS, "row index is not in"),
        ([-1], SPLITS, "row index is not in"),
        ([0], [0, 5, 3, 8], "not sorted"),
        ([0], [-2, 3, 8], "negative"),
        ([0], [0, 3, 9], "past the values"),
        ([0], [], "empty"),
    ],
    ids=["past-rows", "negative-index", "unsorted", "negative-split", "past-values", "no-splits"],
)
def test_bad_data(check, rng, indices, splits, message):
    check.raises(message, ragged_gather(1), values=rng.tensor((8,)), indices=indices, splits=np.int64(splits))


def test_scalar_values(check):
    check.raises("cannot be a scalar", ragged_gather(1), values=1.0, indices=[0], splits=np.int64([0, 1]))
