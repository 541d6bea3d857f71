"""Products with one-hot and multi-hot matrices, and with matrices that are almost so."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.savings import check_cases, savings_in

DEPTH = 200
pytestmark = pytest.mark.grid(precision="FP32")


@pytest.fixture
def dense(rng):
    def apply(*parts, spoiled=None):
        x = tf.concat(parts, -1)
        weights = rng.tensor((x.shape[-1], 4), x.dtype.name, low=-1, high=1)
        if spoiled is not None:
            weights[7, 1] = spoiled
        return x @ weights

    return apply


def hot(ids, depth=DEPTH, **options):
    return tf.one_hot(ids, depth, **options)


def counted(ids, depth=DEPTH, **options):
    counts = tf.math.bincount(ids, minlength=depth, maxlength=depth, dtype=tf.float32, axis=-1, **options)
    return tf.ensure_shape(counts, [None, depth])


IDS = np.int32([[0, DEPTH - 1, 7], [7, 7, 7], [DEPTH, 3, 3], [DEPTH + 1, 2**30, 50]])
NEGATIVE = np.int32([[-1, -2, 5], [-(2**31), 0, -1], [1, 2, 3], [-DEPTH, 49, 49]])


@pytest.mark.nightly(shapes="static")
def test_spellings(check, rng, dense):
    scale = rng.tensor((DEPTH,))
    cases = {
        "alone": (lambda ids, x: dense(hot(ids)), True),
        "columns": (lambda ids, x: dense(hot(ids[:, 0]), x, hot(ids[:, 1], 50), hot(ids[:, 2], 3)), True),
        "flattened": (lambda ids, x: dense(tf.reshape(hot(ids), [-1, 3 * DEPTH])), True),
        "counts": (lambda ids, x: dense(tf.reduce_sum(hot(ids), 1) * scale, x), True),
        "multi_hot": (lambda ids, x: dense(tf.reduce_max(hot(tf.cast(ids, tf.int64)), 1), hot(ids[:, 0])), True),
        "stacked": (lambda ids, x: dense(tf.reduce_sum(tf.stack([hot(ids[:, 0]), hot(ids[:, 2])], 1), 1)), True),
        "bytes": (lambda ids, x: dense(tf.cast(hot(ids, dtype=tf.uint8), tf.float32)), True),
        "infinite": (lambda ids, x: dense(hot(ids), spoiled=np.inf), False),
        "nan": (lambda ids, x: dense(hot(ids), spoiled=np.nan), False),
        "smoothed": (lambda ids, x: dense(hot(ids, on_value=0.9, off_value=0.1)), False),
        "other_axis": (lambda ids, x: dense(hot(ids, axis=1)), False),
        "least": (lambda ids, x: dense(tf.reduce_min(hot(ids), 1)), False),
        "other_classes": (lambda ids, x: dense(tf.cast(ids[:, :1] == tf.range(1, DEPTH), tf.float32)), False),
        "cut_apart": (lambda ids, x: dense(tf.reshape(hot(ids), [-1, DEPTH // 2])), False),
    }
    feeds = {"ids": IDS, "x": rng.tensor((4, 2))}
    if check.shapes == "static":
        return check_cases(check, "one_hot", cases, {}, feeds, {"ids": NEGATIVE})
    changes = [{"ids": NEGATIVE}, {"ids": IDS[:0], "x": feeds["x"][:0]}, {"ids": IDS[:1]}, {"x": feeds["x"][:1]}]
    return check_cases(check, "one_hot", cases, {"ids": [None, 3], "x": [None, 2]}, feeds, *changes)


@pytest.mark.grid(shapes="dynamic")
def test_rows_of_any_length(check, rng, dense):
    def ragged(ids):
        return tf.ragged.boolean_mask(ids, ids != 3)

    cases = {
        "summed": (lambda ids: dense(tf.reduce_sum(hot(ids), 1)), True),
        "counts": (lambda ids: dense(counted(ids, 40_000)), True),
        "ragged": (lambda ids: dense(counted(ragged(ids), 40_000, binary_output=True)), True),
    }
    changes = [{"ids": ids} for ids in (NEGATIVE, IDS[:1], rng.indices((2, 2000), 41_000, "int32"))]
    check_cases(check, "one_hot", cases, {"ids": [None, None]}, {"ids": IDS}, *changes)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_rows_of_no_ids(check, dense):
    cases = {
        "summed": (lambda ids: dense(tf.reduce_sum(hot(ids), 1)), True),
        "greatest": (lambda ids: dense(tf.reduce_max(hot(ids), 1)), False),
    }
    check_cases(check, "one_hot", cases, {"ids": [None, None]}, {"ids": IDS}, {"ids": IDS[:, :0]}, {"ids": IDS[:0]})


@pytest.mark.nightly
@pytest.mark.parametrize("mode", ["one_hot", "multi_hot", "count"])
def test_keras_encodings(check, rng, mode):
    length = 1 if mode == "one_hot" else 3
    ids, keys = (keras.Input((length,), dtype="int64", name=name) for name in ("ids", "keys"))
    x = keras.Input((2,), name="x")
    parts = [
        keras.layers.CategoryEncoding(DEPTH, mode)(ids),
        x,
        keras.layers.IntegerLookup(vocabulary=list(range(5, DEPTH)), output_mode=mode)(keys),
    ]
    model = keras.Model([ids, keys, x], keras.layers.Dense(4)(keras.layers.Concatenate()(parts)))
    assert savings_in(model)["one_hot"] == 1
    good, bad = (np.clip(each[:, :length], -9, 999).astype("int64") for each in (IDS, NEGATIVE))
    feeds = [{"ids": each, "keys": bad, "x": rng.tensor((4, 2))} for each in (good, bad)]
    check.options(bad_data=True).model(model, *feeds)


@pytest.mark.nightly
@pytest.mark.parametrize("mode", ["multi_hot", "tf_idf"])
def test_bags_of_words(check, mode):
    vectorize = keras.layers.TextVectorization(output_mode=mode)
    vectorize.adapt([f"w{number} w{number // 2}" for number in range(1000)])
    model = keras.Sequential([keras.Input((1,), dtype="string", name="text"), vectorize, keras.layers.Dense(160)])
    assert savings_in(model)["one_hot"] == 1
    texts = [["w1 w5 w1 new", "", "w999"], ["w3 w4 " * 200], [""]]
    check.model(model, *({"text": np.array(each, object)[:, None]} for each in texts))
