"""Strings that hold the bytes of numbers."""

import base64

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

TYPES = ["float16", "bfloat16", "float64", "int8", "uint16", "int32", "int64", "bool", "complex64"]


def rows(rng, dtype, little_endian, *lengths):
    numbers = [rng.tensor((length,), dtype) for length in lengths]
    return np.array([(each if little_endian else each.byteswap()).tobytes() for each in numbers], object)


@pytest.mark.nightly(target="onnx", shapes="dynamic")
@pytest.mark.nightly(target="openvino", shapes="static")
@pytest.mark.parametrize("little_endian", [nightly(True), False])
@pytest.mark.parametrize("dtype", ["float32", *map(nightly, ["uint8", *TYPES])])
def test_decode_raw(check, rng, dtype, little_endian):
    x = rows(rng, dtype, little_endian, 3, 3, 3, 3).reshape(2, 2)
    check(lambda x: tf.io.decode_raw(x, dtype, little_endian), x=x)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int16", *map(nightly, ["uint8", "float32", "int32"])])
def test_decode_padded_raw(check, rng, dtype):
    x = rows(rng, dtype, True, 0, 2, 3, 7) + np.array([b"", b"\x81", b"", b""], object)
    check(lambda x: tf.io.decode_raw(x, dtype, fixed_length=3 * np.dtype(dtype).itemsize), x=x)


@pytest.mark.nightly
def test_decode_padded_raw_big_endian(check, rng):
    check(lambda x: tf.io.decode_raw(x, tf.int32, False, fixed_length=8), x=rows(rng, "int32", False, 2, 3))


@pytest.mark.grid(shapes="dynamic")
def test_lengths_that_do_not_fit(check):
    function = tf.function(lambda x: {"y": tf.io.decode_raw(x, tf.int16)})
    batches = [[b"ab\0\0", b"\xff\xfecd"], [b"abc"], [b"ab", b"abcd"], [], [b"", b""]]
    feeds = ({"x": np.array(batch, object)} for batch in batches)
    check.options(bad_data=True).model(function.get_concrete_function(tf.TensorSpec([None], tf.string, "x")), *feeds)


@pytest.mark.nightly
def test_the_bytes_of_text_that_the_model_has_computed(check):
    def function(x):
        longest = tf.reduce_max(tf.strings.length(x))
        lower, start = tf.strings.lower(x), tf.strings.substr(x + "wxyz", 0, 4)
        own = tf.io.decode_raw(x, tf.uint8, fixed_length=longest)
        return own, tf.io.decode_raw(lower, tf.uint8, fixed_length=5), tf.io.decode_raw(start, tf.int16, False)

    check(function, x=np.array(["Ünï".encode(), b"", b"A longer one"], object))


@pytest.mark.nightly
def test_base64_of_numbers_in_a_loop_and_of_text(check, rng):
    def function(numbers, texts):
        def total(text):
            return tf.reduce_sum(tf.io.decode_raw(tf.io.decode_base64(text), tf.int16)[::2] // 8)

        return tf.map_fn(total, numbers, tf.int16), tf.io.decode_base64(texts)

    numbers = np.array(list(map(base64.urlsafe_b64encode, rows(rng, "int16", True, 0, 5, 1))), object)
    check(function, numbers=numbers, texts=np.array([b"w6k", b"", b"YQ=="], object))
