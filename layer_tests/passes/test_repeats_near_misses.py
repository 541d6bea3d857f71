"""`tf.repeat` and the row ids of ragged tensors, and graphs that almost are one."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from tests.graphs import graph_of

VECTOR = ([None], tf.int64)


def model_of(function, **specs):
    return graph_of(lambda **inputs: {"out": function(**inputs)}, **specs)


def bags(values, splits):
    return tf.reduce_sum(tf.RaggedTensor.from_row_splits(values, splits, validate=False), axis=1)


def test_no_tile_and_no_mask_are_left():
    graph = model_of(bags, values=([None, 4], tf.float32), splits=VECTOR)
    assert "NonZero" not in {node.op_type for node in graphferry.convert(graph, outputs="out").to_onnx().graph.node}


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("options", [{}, {"check_output": True}], ids=str)
def test_splits_of_every_kind(check, rng, options):
    """Unvalidated splits need only have rises that add up to the number of values."""
    good = [[0, 2, 2, 5], [0, 0, 0, 5, 5], [3, 4, 8], [0, 3, 1, 3], [-2, 3]]
    bad = [[], [0], [0, 4], [0, 2, 6], [5, 0]]
    trials = [{"values": rng.tensor((5, 4)), "splits": np.int64(splits)} for splits in (*good, *bad, good[0])]
    trials += [{"values": rng.tensor((0, 4)), "splits": np.int64(splits)} for splits in ([0], [0, 0], [2, 1], [])]
    graph = model_of(bags, values=([None, 4], tf.float32), splits=VECTOR)
    check.options(bad_data=True, **options).model(graph, *trials, outputs=["out"])


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_counts_whose_sum_wraps(tmp_path, suffix):
    """TensorFlow would ask for 48 GB."""
    graph = model_of(tf.repeat, input=VECTOR, repeats=([None], tf.int32))
    graphferry.convert(graph, outputs="out").save(tmp_path / f"model{suffix}")
    with pytest.raises(graphferry.RunError, match="add up to"):
        graphferry.load(tmp_path / f"model{suffix}")({"input": [1, 2, 3], "repeats": [2**31 - 1, 2**31 - 1, 4]})


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["float32", nightly("string"), nightly("complex64")])
def test_any_vector(check, rng, dtype):
    graph = model_of(lambda x, n: tf.repeat(x, n, axis=0), x=([None], tf.as_dtype(dtype)), n=VECTOR)
    counts = [2, 0, 3], [0, 0, 0], [2], [1, -1, 2], [1, 2], []
    trials = [{"x": rng.tensor((3,), dtype), "n": np.int64(n)} for n in counts]
    check.options(bad_data=True).model(
        graph, *trials, {"x": rng.tensor((0,), dtype), "n": np.int64([])}, outputs=["out"]
    )


def by_hand(x, counts, width=lambda n: tf.maximum(0, tf.reduce_max(n)), tiles=0, mask=tf.less):
    counts = tf.broadcast_to(counts, tf.shape(x))
    most = width(counts)
    picks = tf.where(tf.reshape(mask(tf.range(most), counts[:, None]), [-1]))[:, 0]
    return tf.gather(tf.reshape(tf.tile(x[:, None], [1, most + tiles if tiles else most]), [-1]), picks)


def segment_ids(splits, more=0, later=1):
    return tf.repeat(tf.range(tf.shape(splits)[0] - 1 + more), splits[later:] - splits[:-later], axis=0)


NEAR_MISSES = {
    "capped": lambda x, n: by_hand(x, n, width=lambda n: tf.maximum(0, tf.reduce_min(n))),
    "a wider tile": lambda x, n: by_hand(x, n, tiles=1),
    "another mask": lambda x, n: by_hand(x, n, mask=tf.greater),
    "rows of a matrix": lambda x, n: tf.repeat(tf.stack([x, -x], 1), n, axis=0),
    "one row too many": lambda x, n: segment_ids(n, more=1),
    "splits two apart": lambda x, n: segment_ids(n, later=2),
    "one segment too few": lambda x, n: tf.math.unsorted_segment_sum(x, segment_ids(n), tf.shape(n)[0] - 2),
    "another's segments": lambda x, n: tf.math.unsorted_segment_sum(x, segment_ids(n), tf.shape(x)[0] - 1),
}


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_misses(check, rng, case):
    graph = model_of(NEAR_MISSES[case], x=([None], tf.float32), n=([None], tf.int32))
    pairs = (3, [1, 2, 4]), (3, [0, 3, 3]), (2, [1, 3]), (4, [0, 1, 2, 4]), (2, [0, 0, 1, 2])
    trials = [{"x": rng.tensor((size,)), "n": np.int32(n)} for size, n in pairs]
    check.options(bad_data=True).model(graph, *trials, outputs=["out"])
