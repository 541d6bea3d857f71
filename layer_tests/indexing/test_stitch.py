"""DynamicStitch, ParallelDynamicStitch and DynamicPartition."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import EVERY_TYPE


def stitch(op=tf.raw_ops.DynamicStitch):
    def build(**feeds):
        tensors = list(feeds.values())
        return op(indices=tensors[0::2], data=tensors[1::2])

    return build


def parts(rng, indices, inner=(), dtype="float32"):
    feeds = {}
    for number, index in enumerate(map(np.int32, indices)):
        feeds[f"indices{number}"], feeds[f"data{number}"] = index, rng.tensor(index.shape + inner, dtype)
    return feeds


LAYOUTS = {
    "vectors": ([[4, 0], [1, 3, 2]], ()),
    "rows": ([[4, 0], [1], [3, 2]], (3,)),
    "mixed-ranks": ([2, [5, 0], [[1, 6], [4, 3]]], (2, 2)),
    "duplicates": ([[1, 1, 0, 2], [2, 2, 0]], (2,)),
    "empty-part": ([[], [1, 0]], (2,)),
    "all-empty": ([[], []], (2,)),
    "empty-slices": ([[1, 2], [[0]]], (0,)),
    "gaps": ([[6], [2]], (2,)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(check, rng, layout):
    check(stitch(), **parts(rng, *LAYOUTS[layout]))


def test_parallel(check, rng):
    check(stitch(tf.raw_ops.ParallelDynamicStitch), **parts(rng, *LAYOUTS["mixed-ranks"]))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_types(check, rng, dtype):
    check(stitch(), **parts(rng, [[3, 0], [], [1, 2, 0]], (2,), dtype))


def test_string_gaps_are_empty(check, rng):
    check(stitch(), **parts(rng, *LAYOUTS["gaps"], "string"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_last_write_wins_among_a_million(check, rng):
    check(stitch(), **parts(rng, [rng.integers(0, 1000, 500_000) for _ in range(2)], (2,)))


@pytest.mark.parametrize("inner", [(2,), (0,)], ids=str)
def test_negative_index(check, rng, inner):
    check.raises("negative", stitch(), **parts(rng, [[0, -1, 1]], inner))


def test_data_that_does_not_fit_its_indices(check, rng):
    check.raises("shape of data", stitch(), indices=[0, 1], data=rng.tensor((3, 2)))


@pytest.mark.parametrize(("shape", "rank"), [((7,), 1), ((7, 2), 1), ((3, 4, 2), 2), ((2,), 0), ((0, 3), 1)], ids=str)
def test_partition(check, rng, shape, rank):
    partition = partial(tf.raw_ops.DynamicPartition, num_partitions=4)
    check(partition, data=rng.tensor(shape), partitions=rng.indices(shape[:rank], below=3))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_partition_types(check, rng, dtype):
    partition = partial(tf.raw_ops.DynamicPartition, num_partitions=3)
    check(partition, data=rng.tensor((5, 2), dtype), partitions=rng.indices((5,), below=2))


@pytest.mark.parametrize(("partitions", "message"), [([0, 2], "not in"), ([-1, 0], "not in"), ([0], "shape of data")])
def test_bad_partitions(check, rng, partitions, message):
    partition = partial(tf.raw_ops.DynamicPartition, num_partitions=2)
    check.raises(message, partition, data=rng.tensor((2, 3)), partitions=partitions)
