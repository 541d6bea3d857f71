"""Graphs that almost read `table[unique ids][where each id went]`."""

import numpy as np
import pytest
import tensorflow as tf

IDS, OTHERS = np.int32([4, 1, 4, 0, 1, 5, 4]), np.int32([2, 2, 3, 2, 0, 3, 3])


@pytest.mark.nightly(target="openvino")
def test_near_misses(check, rng):
    def build(table, ids, others):
        (distinct, places), (_, other_places) = tf.unique(ids), tf.unique(others)
        rows = tf.gather(table, distinct)
        return [
            tf.gather(rows, places),
            tf.gather(rows, other_places),
            tf.gather(rows, places[::-1]),
            tf.gather(rows, places // 2),
            tf.gather(rows, places, axis=1),
            tf.gather(rows[::-1], places),
            tf.gather(tf.cumsum(rows), places),
            tf.gather(tf.gather(table, distinct, axis=1), places),
            tf.gather(tf.gather(table, distinct // 2), places),
            tf.gather(tf.gather(table, tf.gather(others, distinct)), places),
            tf.gather(tf.gather(rows, places), places),
            tf.gather(tf.cast(tf.cast(rows, tf.int32), tf.float32), places),
            tf.gather(table, places),
            tf.gather(tf.unique_with_counts(ids).count, places),
            tf.shape(rows),
            tf.shape(places),
        ]

    check(build, table=rng.tensor((6, 6)), ids=IDS, others=OTHERS)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("count", [256, 257])
@pytest.mark.grid(shapes="dynamic")
def test_places_that_pass_through_a_narrow_type(check, rng, count):
    def build(table, ids):
        distinct, places = tf.unique(ids)
        return tf.gather(tf.gather(table, distinct), tf.cast(tf.cast(places, tf.uint8), tf.int32))

    check(build, table=rng.tensor((count, 2)), ids=np.int32(rng.permutation(count)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_distinct_columns(check, rng):
    def build(x):
        distinct, places = tf.raw_ops.UniqueV2(x=x, axis=[1])
        return tf.gather(distinct, places), tf.gather(distinct, places, axis=1), tf.shape(places)

    check(build, x=rng.tensor((3, 3)).take([1, 0, 1, 2, 0], 1))


@pytest.mark.parametrize("bad", [-1, 6])
def test_a_bad_id_is_still_seen(check, rng, bad):
    def build(table, ids):
        distinct, places = tf.unique(ids)
        return tf.gather(tf.gather(table, distinct), places)

    check.raises("index is not in", build, table=rng.tensor((6, 2)), ids=np.int32([1, bad, 1]))


def test_places_past_another_table(check, rng):
    def build(table, ids):
        return tf.gather(table, tf.unique(ids).idx)

    check.raises("index is not in", build, table=rng.tensor((3, 2)), ids=IDS)
