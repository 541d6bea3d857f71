"""Loops that fill a list in order, with items whose length only the body knows."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each


@pytest.mark.grid(shapes="dynamic")
def test_items_that_turn_out_equal_or_not(check, rng):
    def build(x):
        return tf.map_fn(lambda row: tf.boolean_mask(row, row[:, 0] > 0), x)

    signs = [[[1, -1, 1], [-1, 1, 1]], [[1, 1, 1], [1, -1, 1]], [[-1, -1, -1], [-1, -1, -1]]]
    requests = [{"x": rng.tensor((2, 3, 2), low=1) * np.float32(each)[..., None]} for each in signs]
    serve = tf.function(build, [tf.TensorSpec([None, None, 2])], autograph=False)
    check.options(bad_data=True).model(serve, *requests)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_items_of_every_length(check):
    def build(counts):
        size = tf.shape(counts)[0]
        first = 0, tf.TensorArray(tf.int32, size, infer_shape=False, element_shape=[None])
        _, items = tf.while_loop(lambda i, _: i < size, lambda i, a: (i + 1, a.write(i, tf.range(counts[i]))), first)
        return items.concat(), items.read(1)

    check_each(check, build, {"counts": [2, 0, 3]}, {"counts": [0, 0]}, {"counts": [1, 4]})


@pytest.mark.nightly
def test_words_padded_to_one_length(check):
    def first_words(text):
        words = tf.strings.split(tf.strings.lower(text))[:3]
        return tf.concat([words, tf.fill([3 - tf.size(words)], "")], 0)

    texts = np.array(["One two Three four", "", "é B"], object)
    check_each(check, lambda x: tf.map_fn(first_words, x), {"x": texts}, {"x": texts[1:2]})


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("has_an_item", [False, nightly(True)])
def test_more_or_fewer_iterations_than_places(check, rng, has_an_item):
    def build(counts, size):
        items = tf.TensorArray(tf.int32, size, infer_shape=False, element_shape=[None, 2])
        items = items.write(size - 1, [[7, 8]]) if has_an_item else items

        def step(i, items):
            return i + 1, items.write(i, tf.fill([counts[i], 2], i))

        _, items = tf.while_loop(lambda i, _: i < tf.size(counts), step, (0, items))
        return items.concat(), items.size(), items.read(0) if has_an_item else size

    sizes = [(3, 3), (2, 4), (4, 3), (1, 1), (600, 600), (256, 256), (257, 300), (513, 512), (3, 3)]
    trials = [{"counts": rng.indices([count], 3, "int32"), "size": size} for count, size in sizes]
    check_each(check.options(bad_data=True), build, *trials)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["float32", "string"])
def test_the_first_items_of_more_ragged_rows_than_one_block(check, rng, dtype):
    def build(values, splits):
        rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        return tf.map_fn(lambda row: row[:2], rows, fn_output_signature=dtype)

    def request(count, shortest):
        splits = np.cumsum([0, *rng.integers(2, 5, count - 1), shortest])
        return {"values": rng.tensor([splits[-1]], dtype), "splits": splits}

    trials = [request(600, 2), request(600, 1), request(256, 3), request(1, 0), request(257, 2)]
    check_each(check.options(bad_data=True), build, *trials)
