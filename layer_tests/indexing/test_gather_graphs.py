"""The graphs that TensorFlow builds around a gather: gradients, sharded lookups and batched gather_nd."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly


def gradient_by(way, axis, batch_dims):
    def build(params, indices, upstream):
        with tf.GradientTape() as tape:
            tape.watch(params)
            out = tf.gather(params, indices, axis=axis, batch_dims=batch_dims)
        dense = tape.gradient(out, params, upstream) if way == "tape" else tf.gradients(out, params, upstream)[0]
        return tf.convert_to_tensor(dense)

    return build


def gradient_feeds(rng, shape, index_shape, axis, batch_dims, dtype="float32"):
    axis, batch_dims = axis % len(shape), batch_dims + len(index_shape) * (batch_dims < 0)
    return {
        "params": rng.tensor(shape, dtype),
        "indices": rng.indices(index_shape, below=shape[axis]),
        "upstream": rng.tensor((*shape[:axis], *index_shape[batch_dims:], *shape[axis + 1 :]), dtype),
    }


PLAIN = [((2, 1, 3, 2), picks, axis, 0) for picks in [(), (0,), (2, 0), (2, 3)] for axis in (0, 1, 2, -1)]
BATCHED = [
    ((3, 2, 5), (3, 4), 2, 1),
    ((3, 5), (3, 4), 1, 1),
    ((3, 5), (3,), 1, 1),
    ((3, 5), (3, 4), 1, -1),
    ((3, 5, 2), (3, 2, 2), 1, 1),
    ((2, 3, 4), (2, 3, 2), 2, 2),
    ((2, 3, 2, 3, 2), (2, 3, 1, 2), 3, 2),
]


@pytest.mark.nightly
@pytest.mark.parametrize("case", PLAIN + BATCHED, ids=str)
def test_gradients(check, rng, case):
    def both(**feeds):
        return [gradient_by(way, *case[2:])(**feeds) for way in ("graph", "tape")]

    check(both, **gradient_feeds(rng, *case))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float64", "complex64", "complex128"])
@pytest.mark.parametrize("case", [PLAIN[-4], PLAIN[-2], BATCHED[1]], ids=str)
def test_gradient_types(check, rng, case, dtype):
    check(gradient_by("tape", *case[2:]), **gradient_feeds(rng, *case, dtype))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("case", [PLAIN[-4], PLAIN[-2], BATCHED[0], BATCHED[5]], ids=str)
def test_gradients_of_unknown_rank(check, rng, case):
    feeds = gradient_feeds(rng, *case)
    check.options(shapes=dict.fromkeys(feeds))(gradient_by("graph", *case[2:]), **feeds)


@pytest.mark.nightly
def test_gradient_through_arithmetic(check, rng):
    def build(params, indices, scale):
        out = tf.gather(params * scale + params, indices, batch_dims=1)
        return [tf.convert_to_tensor(each) for each in tf.gradients(out * out, [params, scale])]

    check(build, params=rng.tensor((3, 4)), indices=rng.indices((3, 2), below=4), scale=rng.tensor((1, 4)))


@pytest.mark.nightly
def test_gradient_of_gather_nd(check, rng):
    def build(params, indices, upstream):
        return tf.gradients(tf.gather_nd(params, indices), params, upstream)

    check(build, params=rng.tensor((3, 3, 2)), indices=rng.indices((5, 2), below=3), upstream=rng.tensor((5, 2)))


@pytest.mark.grid(shapes="static")
def test_a_batch_of_one(check, rng):
    def build(params, indices):
        return [tf.gather(x, indices, axis=1, batch_dims=1) for x in (params, params[..., 0])]

    check(build, params=rng.tensor((1, 20, 2)), indices=rng.indices((1, 12), below=20))


@pytest.mark.nightly
@pytest.mark.parametrize(
    "case", [("div", (2, 5)), nightly(("mod", (2, 5))), nightly(("div", ())), nightly(("mod", (0,)))], ids=str
)
def test_sharded_embedding_lookup(check, rng, case):
    strategy, shape = case
    shards = [rng.tensor((rows, 3)) for rows in (4, 4, 3)]

    def build(ids, first):
        tables = [first, *map(tf.constant, shards[1:])]
        return [tf.compat.v1.nn.embedding_lookup(tables, ids, strategy, max_norm=limit) for limit in (None, 2.0)]

    check(build, ids=rng.indices(shape, below=11, dtype="int64"), first=shards[0])


ND = [((2, 3, 3, 2), (2, 4, 2), 1), ((2, 3, 3), (2, 1), 1), ((2, 2, 3), (2, 2, 4, 1), 2), ((0, 3, 3), (0, 4, 2), 1)]


@pytest.mark.nightly
@pytest.mark.parametrize("case", [ND[0], *map(nightly, ND[1:])], ids=str)
def test_gather_nd_with_batch_dims(check, rng, case):
    shape, index_shape, batch_dims = case
    feeds = {"params": rng.tensor(shape), "indices": rng.indices(index_shape, below=3)}
    check(lambda params, indices: tf.gather_nd(params, indices, batch_dims=batch_dims), **feeds)


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("known", [[None, None], None], ids=["ranked", "unranked"])
def test_constant_indices_repeat_a_new_axis(check, rng, known):
    def build(x):
        # Each has a tensor of its own, since OpenVINO drops only an Unsqueeze with one reader.
        forms = [([0, 0, 0], 1), ([0], 0), ([[0], [0]], -1), (0, 1), (tf.zeros(tf.shape(x)[1:], tf.int32), 2)]
        results = [tf.gather(tf.expand_dims(x + i, axis), ids, axis=axis) for i, (ids, axis) in enumerate(forms)]
        column = tf.reshape(x * 2, [-1, 3, 1])
        return results, tf.gather(column, [0, 0], axis=2), tf.gather(tf.transpose(-x[None], [1, 0, 2]), [0, 0], axis=1)

    shape = (2, 3) if known and check.shapes == "static" else known
    check.options(shapes={"x": shape})(build, x=rng.tensor((2, 3)))


MAKERS = {
    "expand_dims": lambda x: x[:, None],
    "two new axes": lambda x: x[None, :, :, None],
    "stack": lambda x: tf.stack([x, -x], 1),
    "stack of one": lambda x: tf.stack([x], 2),
    "concat": lambda x: tf.concat([x, -x], 1),
    "transpose": lambda x: tf.transpose(x[None], [2, 0, 1]),
    "keepdims": lambda x: tf.reduce_max(x[..., None] * [1, -1], 2, keepdims=True),
    "slice": lambda x: x[:1],
    "tile": lambda x: tf.tile(x[:, None], [1, 2, 1]),
    "gather": lambda x: tf.gather(x[None], [0]),
    "shape": lambda x: tf.shape(tf.pad(x, [[1, 0], [0, 0]]))[None],
}


@pytest.mark.nightly
@pytest.mark.grid(precision="FP32", shapes="dynamic")
@pytest.mark.parametrize("maker", MAKERS)
def test_constant_indices_after_a_change_of_shape(check, rng, maker):
    """Optimisers have many rules for a gather by constants, and each looks at the op before it."""

    def build(x):
        sample = MAKERS[maker](tf.zeros([2, 2]))
        cases = [
            (axis, ids)
            for axis, size in enumerate(sample.shape)
            for ids in (0, [0], [0, 0], [[0]], [0, 1], [1, 0], [1], [[0, 1]])
            if np.max(ids) < size
        ]
        return [tf.gather(MAKERS[maker](x + i), ids, axis=axis) for i, (axis, ids) in enumerate(cases)]

    check(build, x=rng.tensor((2, 3)))
