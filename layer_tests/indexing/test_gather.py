"""Gather and GatherV2."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import EVERY_TYPE, nightly


def gather(axis, batch_dims=0):
    return partial(tf.raw_ops.GatherV2, axis=axis, batch_dims=batch_dims)


@pytest.mark.parametrize("index_shape", [(), (5,), (2, 3)], ids=str)
@pytest.mark.parametrize("axis", [0, 1, nightly(3), -1, nightly(-4)])
def test_axis(check, rng, axis, index_shape):
    shape = (3, 1, 2, 4)
    check(gather(axis), params=rng.tensor(shape), indices=rng.indices(index_shape, below=shape[axis]))


@pytest.mark.parametrize(("shape", "index_shape"), [((6,), ()), ((6,), (4,)), ((5, 2, 3), (2, 2))], ids=str)
def test_gather_v1(check, rng, shape, index_shape):
    check(tf.raw_ops.Gather, params=rng.tensor(shape), indices=rng.indices(index_shape, below=shape[0]))


BATCHED = [
    ((3, 5), (3,), 1, 1),
    ((3, 5), (3, 4), 1, 1),
    ((3, 5), (3, 4), -1, -1),
    ((3, 5), (3, 2, 2), 1, 1),
    ((3, 5), (2, 4), 1, -2),
    ((3, 2, 5), (3, 4), 2, 1),
    ((3, 5, 2), (3, 4), 1, 1),
    ((3, 2, 5), (3, 2), 2, 2),
    ((2, 3, 4, 5), (2, 3, 1, 2), -2, -2),
    ((2, 3, 2, 3, 2, 3), (2, 3, 2, 1, 2), 4, 2),
]


@pytest.mark.parametrize(("shape", "index_shape", "axis", "batch_dims"), BATCHED, ids=str)
def test_batch_dims(check, rng, shape, index_shape, axis, batch_dims):
    check(
        gather(axis, batch_dims),
        params=rng.tensor(shape),
        indices=rng.indices(index_shape, below=shape[axis]),
    )


@pytest.mark.parametrize("shape", [(7,), (2, 7), (2, 3, 7)], ids=str)
def test_batch_gather(check, rng, shape):
    check(tf.compat.v1.batch_gather, params=rng.tensor(shape), indices=rng.indices((*shape[:-1], 4), 7, "int64"))


@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_types(check, rng, dtype):
    def three_ways(params, indices):
        return [gather(axis, dims)(params=params, indices=indices) for axis, dims in [(0, 0), (1, 1), (2, 1)]]

    check(three_ways, params=rng.tensor((3, 4, 5), dtype), indices=rng.indices((3, 2), below=3))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_constant_table(check, rng, dtype):
    table = rng.tensor((4, 3), dtype)
    check(lambda ids: tf.gather(tf.constant(table), ids), ids=rng.indices((6,), below=4))


@pytest.mark.parametrize("index_type", ["int16", "int64"])
@pytest.mark.parametrize("batch_dims", [0, 1])
def test_index_types(check, rng, index_type, batch_dims):
    check(gather(1, batch_dims), params=rng.tensor((2, 5)), indices=rng.indices((2, 3), 5, index_type))


@pytest.mark.parametrize("dtype", ["float32", "string"])
@pytest.mark.parametrize(
    ("shape", "index_shape", "axis", "batch_dims"),
    [
        ((4, 3), (0,), 0, 0),
        ((4, 3), (2, 0), 1, 0),
        ((0, 3), (0,), 0, 0),
        ((5, 0, 0), (2,), 0, 0),
        ((0, 5, 0), (2,), 1, 0),
        ((0, 4), (0, 2), 1, 1),
        ((2, 4, 0), (2, 3), 1, 1),
    ],
    ids=str,
)
def test_empty(check, rng, shape, index_shape, axis, batch_dims, dtype):
    indices = rng.indices(index_shape, below=shape[axis])
    check(gather(axis, batch_dims), params=rng.tensor(shape, dtype), indices=indices)


@pytest.mark.parametrize(("shape", "axis"), [((3, 0), 0), ((0, 3), 1)], ids=str)
def test_indices_are_not_read_when_slices_are_empty(check, rng, shape, axis):
    check(gather(axis), params=rng.tensor(shape), indices=[9, -4])


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("unknown", [["params"], ["indices"], ["params", "indices"]], ids="+".join)
@pytest.mark.parametrize(
    ("axis", "batch_dims"),
    [(0, 0), (-1, -1), *(nightly(*pair) for pair in [(-1, 0), (1, 1)])],
)
def test_unknown_rank(check, rng, unknown, axis, batch_dims):
    check = check.options(shapes=dict.fromkeys(unknown))
    check(gather(axis, batch_dims), params=rng.tensor((3, 4, 5)), indices=rng.indices((3, 2), below=3))


@pytest.mark.parametrize(("axis", "batch_dims"), [(0, 0), (2, 0), (-2, 0), (1, 1), (-1, 1)])
def test_axis_fed_at_run_time(check, rng, axis, batch_dims):
    feeds = {"params": rng.tensor((3, 4, 5)), "indices": rng.indices((3, 2), below=3), "axis": np.int64(axis)}
    check(partial(tf.raw_ops.GatherV2, batch_dims=batch_dims), **feeds)


@pytest.mark.parametrize("index", [-1, 4, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize("batch_dims", [0, 1])
def test_bad_index(check, rng, index, batch_dims):
    check.raises("index is not in", gather(1, batch_dims), params=rng.tensor((2, 4)), indices=[[0], [index]])


@pytest.mark.parametrize("dtype", ["float32", "string"])
@pytest.mark.parametrize("rows", [0, 1])
def test_bad_index_into_a_tiny_table(check, rng, rows, dtype):
    check.raises("index is not in", gather(0), params=rng.tensor((rows,), dtype), indices=[rows])


@pytest.mark.parametrize("then", [lambda y: (y * 2)[None], lambda y: tf.stack([y, y + 1])], ids=["axis", "stack"])
def test_bad_index_of_the_only_element_before_it_gains_an_axis(check, rng, then):
    check.raises("is not in", lambda x, i: then(tf.raw_ops.Gather(params=x, indices=i)), x=rng.tensor((1,)), i=1)


def test_index_that_wraps_to_a_valid_one(check, rng):
    check.raises("index is not in|past 32 bits", gather(0), params=rng.tensor((4,)), indices=np.int64([2**32 + 1]))


@pytest.mark.parametrize("batch_dims", [0, 1])
def test_index_with_bit_31_among_good_ones(check, rng, batch_dims):
    indices = rng.integers(4, size=(2, 9))
    indices[0, 4] = 2**31 + 1
    check.raises("index is not in|past 32 bits", gather(1, batch_dims), params=rng.tensor((2, 4, 2)), indices=indices)


def test_unequal_batch_sizes(check, rng):
    check.raises("batch dimensions", gather(1, 1), params=rng.tensor((2, 4)), indices=rng.indices((1, 3), below=4))


@pytest.mark.parametrize("axis", [2, -3])
def test_run_time_axis_out_of_range(check, rng, axis):
    check.raises("axis is out of range", tf.raw_ops.GatherV2, params=rng.tensor((2, 4)), indices=[0], axis=axis)


@pytest.mark.parametrize(
    ("shape", "axis", "batch_dims", "message"),
    [
        ((2, 4), 2, 0, r"axis \(2\) is out of range"),
        ((2, 4), -3, 0, r"axis \(-3\) is out of range"),
        ((), 0, 0, "out of range"),
        ((2, 4), 0, 1, "lies past axis"),
        ((2, 2, 2, 2), 3, 3, r"batch_dims \(3\) is out of range"),
    ],
)
def test_bad_attributes(check, rng, shape, axis, batch_dims, message):
    check.raises(message, gather(axis, batch_dims), params=rng.tensor(shape), indices=rng.indices((2, 2), below=2))


def test_without_checks_valid_indices_still_match(check, rng):
    check.options(index_checks=False)(gather(1, 1), params=rng.tensor((2, 4, 3)), indices=rng.indices((2, 5), below=4))
