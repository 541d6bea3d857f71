"""LiteRT's own rules for bad indices."""

import numpy as np
import pytest
from common.lite_files import Fed, Fixed, one_op, options

pytestmark = pytest.mark.grid(shapes="dynamic")
TABLE = np.arange(24, dtype=np.float32).reshape(2, 4, 3)


def check_each(check, op, operands, at, indices, settings=None):
    contents, feeds = one_op(op, operands, "float32", settings)
    check.options(bad_data=True).model(contents, *({**feeds, f"x{at}": np.int32(each)} for each in indices))


@pytest.mark.parametrize(("axis", "batch_dims"), [(1, 0), (1, 1), (2, 1)])
def test_gather(check, axis, batch_dims):
    indices = [[[0, 2], [1, 0]], [[4, 1], [0, 0]], [[0, 0], [0, 4]], [[0, 0], [-1, 0]], [[99, 0], [0, 0]]]
    settings = options("Gather", axis=axis, batchDims=batch_dims)
    check_each(check, "GATHER", [Fed(TABLE), Fed(np.int32(indices[0]))], 1, indices, settings)


@pytest.mark.parametrize("shape", [(2, 4, 0), (0, 4, 3)])
def test_gather_of_empty_slices(check, shape):
    operands = [Fed(np.zeros(shape, np.float32)), Fed(np.int32([0]))]
    check_each(check, "GATHER", operands, 1, [[1], [9], [-1]], options("Gather", axis=1))


COORDINATES = [[[1, 3], [1, 3]], [[0, 5], [1, 0]], [[1, 4], [0, 0]], [[1, -1], [0, 0]], [[0, -1], [0, 0]]]


def test_gather_nd(check):
    check_each(check, "GATHER_ND", [Fed(TABLE), Fed(np.int32(COORDINATES[0]))], 1, COORDINATES)


def test_scatter_nd(check):
    check_each(check, "SCATTER_ND", [Fed(np.int32(COORDINATES[0])), Fed(TABLE[0, :2]), [2, 4, 3]], 0, COORDINATES)


@pytest.mark.parametrize("table", [TABLE[0], Fixed(np.int8(TABLE[0] - 5), ([0.5, 1, 2, 3], 0))], ids=["float", "int8"])
def test_embedding_lookup(check, table):
    check_each(check, "EMBEDDING_LOOKUP", [Fed(np.int32([0, 0])), table], 0, [[3, 1], [4, 0], [-1, 0]])


def test_segment_sum(check):
    ids = [[0, 0, 1, 2], [0, 0, 2, 2], [1, 1, 2, 2], [0, 1, 0, 1], [-1, 0, 0, 0]]
    check_each(check, "SEGMENT_SUM", [Fed(TABLE[0]), Fed(np.int32(ids[0]))], 1, ids)


def test_unsorted_segment_sum(check):
    ids = [[0, 2, 2, -1], [0, 3, 0, 0]]
    check_each(check, "UNSORTED_SEGMENT_SUM", [Fed(TABLE[0]), Fed(np.int32(ids[0])), 3], 1, ids)
