"""Sums into segments around the sizes from which onnxruntime gets them in chunks: 2**15 elements, 8 wide."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

pytestmark = pytest.mark.grid(target="onnx")


def quarters(rng, *shape):
    """They add up exactly in any order."""
    return np.float32(rng.integers(-8, 8, shape) / 4)


@pytest.mark.parametrize(
    ("rows", "width", "count"),
    [(4095, 8, 9), (4096, 8, 9), (4700, 7, 9), (4096, 8, 8192), (4096, 8, 8193), nightly(1, 2**15, 2)],
)
def test_thresholds(check, rng, rows, width, count):
    def build(x, ids):
        return tf.math.unsorted_segment_sum(x, ids, count), tf.tensor_scatter_nd_add(
            tf.ones([count, width]), tf.abs(ids)[:, None], x
        )

    check.options(exact=True)(build, x=quarters(rng, rows, width), ids=np.int32(rng.integers(-1, count, rows)))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("rows", [4095, 4096])
def test_rows_that_are_almost_gathered_and_weighted(check, rng, rows):
    def build(table, weights, picks, ids):
        taken = tf.gather(table, picks)
        summed = [
            weights * taken,
            taken * weights * weights,
            taken + weights,
            taken * weights[:1],
            taken * table[:1],
            taken * table[0],
            tf.gather(table, picks[:1]) * weights,
            tf.gather(table[:, :1], picks) * taken,
            tf.gather(taken * weights, picks),
            tf.transpose(tf.gather(table, picks, axis=1)),
        ]
        return [
            *(tf.math.unsorted_segment_sum(each, ids, 9) for each in summed),
            tf.stack([tf.shape(each) for each in summed]),
            tf.math.unsorted_segment_max(taken, ids, 9),
        ]

    feeds = {"table": quarters(rng, 8, 8), "weights": quarters(rng, rows, 1)}
    check.options(exact=True)(build, **feeds, picks=rng.indices([rows], 8), ids=rng.indices([rows], 9))


@pytest.mark.grid(shapes="dynamic")
def test_one_model_on_both_sides_and_with_rows_that_are_not_finite(check, rng):
    def trial(rows, spoilt_row=None):
        table = quarters(rng, 20, 8)
        if spoilt_row is not None:
            table[spoilt_row, :2] = np.inf, np.nan
        ids = np.int32(rng.integers(0, 3000, rows))
        return {"table": table, "picks": rng.indices([rows], 20), "ids": ids}

    trials = [trial(4096), trial(4095), trial(0), trial(4096, 0), trial(4096, 1), trial(5000)]
    check_each(
        check, lambda table, picks, ids: tf.math.unsorted_segment_sum(tf.gather(table, picks), ids, 3000), *trials
    )


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("rows", [4095, 4096])
@pytest.mark.parametrize(("pick", "segment", "cause"), [(-1, 0, "index is not in"), (0, 9, "not below")])
def test_bad_data(check, rng, rows, pick, segment, cause):
    def build(table, picks, ids):
        return tf.math.unsorted_segment_sum(tf.gather(table, picks), ids, 9)

    picks, ids = rng.indices([rows], 8), rng.indices([rows], 9)
    picks[-1], ids[-1] = pick, segment
    check.raises(cause, build, table=quarters(rng, 8, 8), picks=picks, ids=ids)
