"""ScatterNd and the tensor scatters."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

OPS = ["TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax"]


def scatters(ops=OPS, **attrs):
    def build(tensor, indices, updates):
        written = [getattr(tf.raw_ops, op)(tensor=tensor, indices=indices, updates=updates, **attrs) for op in ops]
        if "TensorScatterAdd" in ops:
            written.append(
                tf.raw_ops.ScatterNd(indices=indices, updates=updates, shape=tf.shape(tensor, indices.dtype), **attrs)
            )
        return written

    return build


def operands(rng, shape, batch, depth, dtype="float32", index_type="int32"):
    limits = {"low": -999, "high": 999} if dtype == "int64" else {"low": 0, "high": 9} if "float16" in dtype else {}
    indices = np.stack([rng.indices(batch, size, index_type) for size in shape[:depth]], -1)
    tensor, updates = (rng.tensor(each, dtype, **limits) for each in (shape, (*batch, *shape[depth:])))
    return {"tensor": tensor, "indices": indices, "updates": updates}


LAYOUTS = [
    ((3, 2, 4), (3, 4), 2),
    ((5,), (9,), 1),
    ((3, 4), (9,), 2),
    ((3, 4), (0,), 1),
    ((0, 4), (0,), 1),
]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("layout", [LAYOUTS[0], *map(nightly, LAYOUTS[1:])], ids=str)
def test_layouts_with_duplicates(check, rng, layout):
    options = {"shapes": {"indices": [None] * len(layout[1]) + [layout[2]]}} if check.shapes == "dynamic" else {}
    check.options(**options)(scatters(), **operands(rng, *layout))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64", "float16", "float64"])
def test_number_types(check, rng, dtype):
    check(scatters(), **operands(rng, (4, 3), (6,), 1, dtype, "int64"))


@pytest.mark.nightly
@pytest.mark.parametrize(("dtype", "count"), [("string", 1), ("bool", 1), ("complex64", 3)])
def test_other_types(check, rng, dtype, count):
    check(scatters(OPS[:count]), **operands(rng, (4, 3), (6,), 1, dtype))


@pytest.mark.nightly
def test_booleans_add_up_to_any(check):
    check(
        lambda indices, updates: tf.scatter_nd(indices, updates, [3]),
        indices=[[0], [0], [1]],
        updates=[True, False, False],
    )


@pytest.mark.nightly
def test_the_last_of_many_writes_wins(check, rng):
    check(scatters(OPS[:1]), **operands(rng, (50, 4), (200_000,), 1))


@pytest.mark.nightly
def test_nan(check):
    tensor, updates = np.float32([np.nan, 1, 1, 1, np.inf]), np.float32([1, np.nan, np.nan, 5, -5, np.nan])
    check(scatters(), tensor=tensor, indices=[[0], [1], [2], [2], [3], [3]], updates=updates)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_bad_indices_may_be_ignored(check, rng):
    build = scatters(OPS[:2], bad_indices_policy="IGNORE")
    check(build, tensor=rng.tensor((3, 2)), indices=[[1, 1], [0, 2], [-1, 0], [2, 0]], updates=rng.tensor((4,)))


@pytest.mark.parametrize("index", [[0, 2], [-1, 0]], ids=str)
@pytest.mark.parametrize("op", OPS)
def test_bad_indices(check, rng, op, index):
    check.raises("outside the shape", scatters([op]), tensor=rng.tensor((3, 2)), indices=[index], updates=[1.0])


def test_updates_of_the_wrong_shape(check, rng):
    feeds = {"tensor": rng.tensor((3, 2)), "indices": [[0], [1]], "updates": rng.tensor((1, 2))}
    check.raises("shape of updates", scatters(OPS[1:2]), **feeds)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("depth", [1, 2])
def test_a_tensor_of_unknown_rank(check, rng, depth):
    check = check.options(shapes={"tensor": None, "indices": [None, depth]})
    feeds = {"tensor": rng.tensor((4, 3, 2)), "updates": rng.tensor((2, *(4, 3, 2)[depth:]))}
    check(tf.tensor_scatter_nd_add, indices=np.int32([[3, 1], [0, 2]])[:, :depth], **feeds)
    check.raises("outside", tf.tensor_scatter_nd_add, indices=np.int32([[4, 1], [0, 2]])[:, :depth], **feeds)
