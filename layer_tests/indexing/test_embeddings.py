"""Embedding lookups and message passing, as TensorFlow's Python functions build them."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

dynamic = pytest.mark.grid(shapes="dynamic")
COMBINERS = ["sum", "mean", "sqrtn"]


def bags(rng, lengths, below=20):
    rows = np.repeat(np.arange(len(lengths)), np.int64(lengths))
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return {
        "indices": np.stack([rows, places], 1),
        "ids": rng.indices([len(rows)], below, "int64"),
        "weights": rng.tensor([len(rows)], low=0.5, high=2),
        "shape": np.int64([len(lengths), max(lengths, default=0)]),
    }


def lookups(function, table, combiners=COMBINERS, **options):
    def build(indices, ids, weights, shape):
        ids, weights = (tf.SparseTensor(indices, values, shape) for values in (ids, weights))
        return [function(table, ids, given, combiner=c, **options) for c in combiners for given in (None, weights)]

    return build


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("lengths", [[3, 0, 1, 4, 0], nightly([])], ids=str)
def test_lookup_sparse(check, rng, lengths):
    """An empty row within gives 0, or NaN with weights; empty rows at the end are left out."""
    build = lookups(tf.nn.embedding_lookup_sparse, rng.tensor((20, 4)))
    check.options(shapes={"shape": [2]})(build, **bags(rng, lengths))


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize(
    ("lengths", "options"),
    [
        nightly([3, 0, 1, 4, 0], {}),
        ([3, 0, 1, 4, 0], {"default_id": 7, "max_norm": 1.5}),
        nightly([3, 0, 1, 4, 0], {"allow_fast_lookup": True}),
        nightly([0, 0], {}),
        nightly([], {}),
    ],
    ids=str,
)
def test_safe_lookup_sparse(check, rng, lengths, options):
    """Negative ids are dropped, and so are weights that are not positive."""
    feeds = bags(rng, lengths)
    feeds["ids"][3:4], feeds["weights"][1:2] = -1, -1
    combiners = ["mean"] if options or not any(lengths) else COMBINERS
    build = lookups(tf.nn.safe_embedding_lookup_sparse, rng.tensor((20, 4)), combiners, **options)
    check.options(shapes={"shape": [2], "indices": [None, 2]})(build, **feeds)


@pytest.mark.nightly
@dynamic
def test_safe_lookup_in_shards_with_three_dimensions(check, rng):
    present = np.argwhere(rng.random((3, 4, 5)) < 0.2)
    feeds = {"ids": rng.indices([len(present)], 20, "int64"), "weights": rng.tensor([len(present)])}
    build = lookups(tf.nn.safe_embedding_lookup_sparse, [rng.tensor((10, 4)) for _ in "ab"], ["mean"])
    check.options(shapes={"shape": [3], "indices": [None, 3]})(
        build, indices=present, shape=np.int64([3, 4, 5]), **feeds
    )


def test_ids_are_not_made_unique_first(rng):
    build = lookups(tf.nn.safe_embedding_lookup_sparse, rng.tensor((20, 4)), ["mean"])
    specs = [tf.TensorSpec(*spec) for spec in [([None, 2], "int64"), ([None], "int64"), ([None],), ([2], "int64")]]
    model = graphferry.convert(tf.function(build, input_signature=specs)).to_onnx()
    assert "Unique" not in {node.op_type for node in model.graph.node}


@dynamic
def test_an_id_past_the_table(check, rng):
    feeds = {**bags(rng, [2]), "ids": np.int64([0, 20])}
    build = lookups(tf.nn.embedding_lookup_sparse, rng.tensor((20, 4)), ["sum"])
    check.options(shapes={"shape": [2]}).raises("not in", build, **feeds)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("splits", [[0, 3, 3, 4, 8], nightly([0])], ids=str)
def test_ragged_bags(check, rng, splits):
    """TensorFlow's own safe lookup fails on a ragged tensor of no rows."""
    table, any_rows = rng.tensor((20, 4)), len(splits) > 1

    def build(ids, splits):
        ids = tf.RaggedTensor.from_row_splits(ids, splits)
        rows = tf.gather(table, ids)
        pooled = [pool(rows, axis=1) for pool in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max)]
        return pooled, rows.to_tensor(), [tf.nn.safe_embedding_lookup_sparse(table, ids)] if any_rows else []

    check(build, ids=rng.indices([splits[-1]], 20, "int64"), splits=np.int64(splits))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("kind", ["skewed", *map(nightly, ("even", "sorted", "one", "infinite"))])
def test_sums_of_many_rows(check, rng, kind):
    """Enough rows for the sum in chunks that onnxruntime gets. Quarters add up exactly in any order."""
    table, weights = (np.float32(rng.integers(-8, 8, shape) / 4) for shape in [(50, 16), (3000, 1)])
    targets = {"skewed": rng.zipf(1.3, 3000) % 300 - 2, "one": np.full(3000, 7)}.get(kind, rng.integers(0, 300, 3000))
    if kind == "infinite":
        table[0, 3], table[9, 4] = np.inf, np.nan

    def build(table, weights, sources, targets):
        rows = tf.gather(table, sources)
        reordered = tf.gather(tf.gather(table, tf.range(49, -1, -1)), sources)
        return [tf.math.unsorted_segment_sum(x, targets, 300) for x in (rows, rows * weights, -rows, reordered)]

    targets = np.sort(targets) if kind == "sorted" else targets
    check(build, table=table, weights=weights, sources=rng.indices([3000], 50), targets=targets)
