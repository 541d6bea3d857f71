"""GatherNd."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import EVERY_TYPE, nightly

SHAPE = (3, 4, 5)


def entries(rng, lead, depth, dtype="int32"):
    return np.moveaxis(np.array([rng.indices(lead, size) for size in SHAPE], dtype)[:depth], 0, -1)


@pytest.mark.parametrize("depth", [0, nightly(1), 2, nightly(3)])
@pytest.mark.parametrize("lead", [(), (2, 3), (0,)], ids=str)
def test_depths(check, rng, lead, depth):
    check(tf.raw_ops.GatherNd, params=rng.tensor(SHAPE), indices=entries(rng, lead, depth))


@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_types(check, rng, dtype):
    check = check.options(shapes={"indices": [None, 2]})
    check(tf.raw_ops.GatherNd, params=rng.tensor(SHAPE, dtype), indices=entries(rng, (4,), 2, "int64"))


@pytest.mark.grid(shapes="dynamic")
def test_unknown_ranks(check, rng):
    check = check.options(shapes={"params": None, "indices": None})
    check(tf.raw_ops.GatherNd, params=rng.tensor(SHAPE), indices=entries(rng, (4,), 2, "int16"))


def test_nothing_from_empty_params(check, rng):
    check(tf.raw_ops.GatherNd, params=rng.tensor((0, 3)), indices=np.zeros((0, 2), "int32"))


@pytest.mark.parametrize("entry", [[0, -1], [0, 4], [3, 0], [1, -4]], ids=str)
def test_bad_index(check, rng, entry):
    check.raises("outside the shape", tf.raw_ops.GatherNd, params=rng.tensor(SHAPE), indices=[[0, 0], entry])


def test_entries_from_empty_params(check, rng):
    check.raises("empty params", tf.raw_ops.GatherNd, params=rng.tensor((2, 0)), indices=[[1]])


def test_depth_past_the_rank(check, rng):
    check.raises("exceeds the rank", tf.raw_ops.GatherNd, params=rng.tensor((2,)), indices=[[0, 0]])


def test_ignored_bad_indices_give_zeros(check, rng):
    lenient = partial(tf.raw_ops.GatherNd, bad_indices_policy="IGNORE")
    check(lenient, params=rng.tensor(SHAPE), indices=[[0, 1], [7, 0], [1, -1], [2, 3]])


@pytest.mark.grid(shapes="dynamic")
def test_no_entries_of_unknown_depth(check, rng):
    check = check.options(shapes={"params": [2, None, 1, 2], "indices": [4, 0, None]})
    check(tf.raw_ops.GatherNd, params=rng.tensor((2, 2, 1, 2)), indices=np.zeros((4, 0, 2), "int32"))
