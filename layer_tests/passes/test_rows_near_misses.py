"""Slices and gathers of computed tensors: those that move up, and those that almost could."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.savings import check_cases, savings_in, traced

WIDTH = 64
pytestmark = pytest.mark.grid(precision="FP32")


@pytest.fixture
def dense(rng):
    """A layer with weights of its own at each call, so that the cases share no work."""

    def apply(x, units=WIDTH):
        weights = rng.tensor((x.shape[-1], units), low=-0.2, high=0.2)
        return tf.tanh(tf.matmul(x, weights) + rng.tensor((units,), low=-1, high=1))

    return apply


def sequences(rng, batch=2, length=5):
    return rng.tensor((batch, length, WIDTH), low=-1, high=1)


def open_sizes(check, **ranks):
    return {"x": [None, None, WIDTH], **ranks} if check.shapes == "dynamic" else {}


def other_lengths(check, rng):
    sizes = [(1, 1), (3, 2), (0, 3), (2, 0)] if check.shapes == "dynamic" else []
    return [{"x": sequences(rng, *each)} for each in sizes]


def attention(dense, x, mask):
    def heads(y):
        return tf.transpose(tf.reshape(y, [tf.shape(x)[0], tf.shape(x)[1], 4, WIDTH // 4]), [0, 2, 1, 3])

    scores = tf.matmul(heads(dense(x)), heads(dense(x)), transpose_b=True) + mask
    return x + dense(tf.reshape(tf.transpose(tf.nn.softmax(scores) @ heads(dense(x)), [0, 2, 1, 3]), tf.shape(x)))


def causal(x):
    places = tf.range(tf.shape(x)[1])
    return tf.where(places[:, None] < places, -1e4, 0.0)


def on_flat_rows(dense, x):
    return tf.reshape(dense(tf.reshape(x, [-1, WIDTH])), tf.shape(x))


@pytest.mark.nightly(shapes="static")
def test_one_position(check, rng, dense):
    cases = {
        "last": (lambda x: tf.nn.log_softmax(dense(x))[:, -1], True),
        "first": (lambda x: tf.argmax(dense(x), -1)[:, 0], True),
        "attention": (lambda x: attention(dense, x, causal(x))[:, -1], True),
        "flattened": (lambda x: (x + on_flat_rows(dense, x))[:, -1], True),
        "softmax_along_it": (lambda x: tf.nn.softmax(dense(x), 1)[:, -1], False),
        "cumsum_along_it": (lambda x: tf.cumsum(dense(x), 1)[:, -1], False),
        "mean_along_it": (lambda x: tf.reduce_mean(dense(x), 1, keepdims=True)[:, 0], False),
        "another_reader": (lambda x: (y := dense(x))[:, -1] + tf.reduce_sum(y, 1), False),
        "another_row": (lambda x: (y := dense(x))[:, -1] + y[:, 0], False),
    }
    check_cases(check, "rows", cases, open_sizes(check), {"x": sequences(rng)}, *other_lengths(check, rng))


@pytest.mark.nightly
def test_slices(check, rng, dense):
    matrix = rng.tensor((WIDTH, 4, 32), low=-0.2, high=0.2)

    def swapped(x):
        return tf.reshape(dense(x), [tf.shape(x)[1], tf.shape(x)[0], WIDTH])

    cases = {
        "tail": (lambda x: dense(x)[:, -2:], True),
        "head": (lambda x: attention(dense, x, causal(x))[:, :1], True),
        "strided": (lambda x: dense(x)[:, 1::2], True),
        "tf_slice": (lambda x: tf.slice(dense(x), [0, 0, 0], [-1, tf.minimum(tf.shape(x)[1], 1), -1]), True),
        "batch": (lambda x: attention(dense, x, 0.0)[:1], True),
        "both": (lambda x: dense(x)[:1][:, -1:], True),
        "two_axes": (lambda x: dense(x)[::-1, -1:, :60], True),
        "columns": (lambda x: dense(x)[..., 3:5], True),
        "einsum": (lambda x: tf.einsum("btd,dhk->bhtk", x, matrix)[:, :, -1:], True),
        "time_major": (lambda x: on_flat_rows(dense, tf.transpose(x, [1, 0, 2]))[-1:], True),
        "joined": (lambda x: dense(tf.concat([dense(x), x], -1))[:, -1:], True),
        "joined_along_it": (lambda x: tf.concat([dense(x), x], 1)[:, -1:], False),
        "backwards": (lambda x: dense(x)[:, :1:-1], False),
        "keys": (lambda x: tf.nn.softmax(tf.matmul(x, dense(x), transpose_b=True))[..., :1], False),
    }
    check_cases(check, "rows", cases, open_sizes(check), {"x": sequences(rng)}, *other_lengths(check, rng))
    scrambled = check.options(shapes=open_sizes(check))
    scrambled(lambda x: [swapped(x)[:, :1], swapped(x)[:1]], x=sequences(rng, 4, 6))


@pytest.mark.grid(shapes="dynamic")
def test_gathers_of_fewer_rows_than_exist_and_of_more(check, rng, dense):
    def with_open_batch(x):
        flat = dense(dense(tf.reshape(x, [-1, WIDTH])))
        return tf.reshape(flat, [-1, tf.shape(x)[1], WIDTH])

    def pairs(ids):
        return tf.stack([tf.zeros_like(ids), ids], -1)

    cases = {
        "batched": (lambda x, ids: tf.gather(dense(dense(x)), ids, batch_dims=1), True),
        "shared": (lambda x, ids: tf.gather(dense(dense(x)), ids, axis=1), True),
        "coordinates": (lambda x, ids: tf.gather_nd(dense(dense(x)), pairs(ids)), True),
        "open_batch": (lambda x, ids: tf.gather(with_open_batch(x), ids, batch_dims=1), True),
        "shared_little_work": (lambda x, ids: tf.gather(dense(x, 2), ids[0], axis=1), False),
        "little_work": (lambda x, ids: tf.gather(dense(x, 1), ids, batch_dims=1), False),
    }
    changes = [{"ids": rng.indices((2, count), 5)} for count in (0, 1, 4, 5, 12)]
    changes += [{"ids": np.int32([[0, bad], [1, 2]])} for bad in (-1, 5)]
    changes += [{"ids": np.int32([[0, 1, 2, 3, 4, 5]] * 2)}, {"ids": np.int32([[0]] * 3)}]
    changes += [{"x": sequences(rng, 0, length), "ids": np.zeros((0, 3), "int32")} for length in (0, 2)]
    feeds = {"x": sequences(rng), "ids": rng.indices((2, 3), 5, "int32")}
    changes = [{name: np.asarray(data, feeds[name].dtype) for name, data in each.items()} for each in changes]
    check_cases(check, "rows", cases, open_sizes(check, ids=[None, None]), feeds, *changes)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("length", [None, 5])
def test_a_gather_of_empty_slices_reads_no_index(check, rng, dense, length):
    cases = {"shared": (lambda x, ids: tf.gather(dense(dense(x)), ids, axis=1), True)}
    changes = [{"x": sequences(rng, 0, each), "ids": np.int64([9, 0])} for each in {5, length or 0}]
    feeds = {"x": sequences(rng), "ids": np.int64([4, 0])}
    check_cases(check, "rows", cases, {"x": [None, length, WIDTH], "ids": [None]}, feeds, *changes)


@pytest.mark.nightly
def test_one_position_for_each_sequence(check, rng, dense):
    def last(y, ends):
        return tf.gather(y, ends, batch_dims=1)

    cases = {
        "causal": (lambda x, ends: last(attention(dense, x, causal(x)), ends), True),
        "unmasked": (lambda x, ends: last(attention(dense, x, 0.0), ends), True),
        "flattened": (lambda x, ends: last(x + on_flat_rows(dense, x), ends), True),
        "transposed": (lambda x, ends: last(tf.transpose(dense(tf.transpose(x, [1, 0, 2])), [1, 0, 2]), ends), False),
    }
    feeds = {"x": sequences(rng, 5), "ends": np.int32([4, 0, 2, 2, 1])}
    check_cases(check, "rows", cases, open_sizes(check, ends=[None]), feeds, {"ends": np.int32([4, 0, 2, 2, 5])})


@pytest.mark.grid(shapes="dynamic")
def test_bad_data_in_a_row_that_is_not_read(check, rng, dense):
    table = rng.tensor((9, WIDTH), low=-1, high=1)
    cases = {"last": (lambda ids, x: dense(dense(tf.gather(table, ids)) + x)[:, -1], True)}
    feeds = {"ids": np.int32([[1, 2, 3]]), "x": sequences(rng, 1, 3)}
    changes = [{"ids": np.int32([[9, 2, 3]])}, {"ids": np.int32([[4]])}]
    changes += [{"x": sequences(rng, 1, length)} for length in (1, 2)]
    check_cases(check, "rows", cases, open_sizes(check, ids=[None, None]), feeds, *changes)


@pytest.mark.nightly
def test_keras_attention(check, rng):
    x = keras.Input((None, WIDTH), name="x")
    attended = keras.layers.MultiHeadAttention(4, 16)(x, x, use_causal_mask=True)
    model = keras.Model(x, keras.layers.Dense(80)(keras.layers.LayerNormalization()(x + attended))[:, -1])
    assert savings_in(model)["rows"] >= 10
    check.model(model, {"x": sequences(rng)}, {"x": sequences(rng, 1, 1)})


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_hugging_faces_masked_word_model(check, rng):
    transformers = pytest.importorskip("transformers", reason="it needs the nightly extra")
    sizes = {"vocab_size": 300, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = transformers.TFBertForMaskedLM(transformers.BertConfig(intermediate_size=128, **sizes))
    model.build_in_name_scope()

    def masked_words(ids, places):
        return tf.gather(model(input_ids=ids).logits, places, batch_dims=1)

    requests = [{"ids": rng.indices((2, 6), 300, "int32"), "places": rng.indices((2, n), 6, "int32")} for n in (2, 9)]
    source = traced(masked_words, requests[0], dict.fromkeys(requests[0], (None, None)))
    assert savings_in(source)["rows"] >= 10
    check.model(source, *requests)


@pytest.mark.parametrize(("count", "fires"), [(2, True), (8, False), (20, False)])
def test_no_more_rows_are_computed_than_before(rng, dense, count, fires):
    feeds = {"x": rng.tensor((8, WIDTH)), "ids": rng.indices((count,), 8)}
    assert bool(savings_in(traced(lambda x, ids: tf.gather(dense(x), ids), feeds, {}))) == fires


def test_what_the_runtime_computes_at_load_stays(rng, dense):
    table = rng.tensor((2000, 8))
    assert not savings_in(traced(lambda ids: tf.gather(dense(tf.constant(table)), ids), {"ids": np.int32([1])}, {}))


@pytest.mark.grid(shapes="static")
def test_some_rows_of_a_gather_nd(check, rng):
    """Each column of the indices is checked against its own size, and keeps that proof when rows are left out."""

    def last_rows(x, pairs):
        return tf.gather_nd(x, pairs)[4:]

    x, pairs = rng.tensor((2, 4, 64)), np.stack([rng.indices((7,), 2), rng.indices((7,), 4)], 1)
    check(last_rows, x=x, pairs=pairs)
    check.raises("outside the shape", last_rows, x=x, pairs=np.int32([[2, 0], *pairs[1:]]))
