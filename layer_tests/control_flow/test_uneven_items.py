"""Loops that fill a list in order, with items whose length only the body knows."""

import numpy as np
import pytest
import tensorflow as tf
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
