"""Models that take encoded images. tests/host/ holds the decoders to TensorFlow's for every kind of file."""

import base64
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.image_files import animation, encoded

io = tf.io


def strings(*files):
    return np.array(files, object)


def one(file):
    return np.array(file, object)


def mixed(rng):
    return [encoded(rng, "JPEG", 20, 31), encoded(rng, "PNG", 7, 5, "RGBA"), encoded(rng, "JPEG", 9, 9, "L")]


def resized(image):
    return tf.image.resize(tf.ensure_shape(image, [None, None, 3]), (6, 5)) / 255


def each_resized(decode, files):
    return tf.map_fn(lambda file: resized(decode(file)), files, fn_output_signature=tf.float32)


def serving(function, shape=(None,)):
    return tf.function(lambda x: {"y": function(x)}).get_concrete_function(tf.TensorSpec(shape, tf.string, "x"))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
def test_one_image(check, rng):
    def decoded(jpeg, png, gif, bmp):
        return (
            io.decode_jpeg(jpeg, ratio=2, dct_method="INTEGER_ACCURATE"),
            io.decode_image(jpeg, 1, tf.float32),
            io.decode_png(io.decode_base64(png), 4, tf.uint16),
            io.decode_gif(gif),
            io.decode_bmp(tf.squeeze(bmp)),
        )

    jpeg, png, _ = mixed(rng)
    check(
        decoded,
        jpeg=one(jpeg),
        png=one(base64.urlsafe_b64encode(png)),
        gif=one(animation(rng)),
        bmp=strings(encoded(rng, "BMP", 2, 3)),
    )


@pytest.mark.grid(shapes="dynamic")
def test_a_batch_of_any_sizes_with_bad_requests_between(check, rng):
    files = mixed(rng)
    model = serving(partial(each_resized, partial(io.decode_image, channels=3, expand_animations=False)))
    batches = [files, [files[0], files[1][:-20]], [animation(rng)], [b""], [], files[::-1]]
    check.options(bad_data=True).model(model, *({"x": strings(*batch)} for batch in batches))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("inside", [True, nightly(False)])
def test_behind_base64(check, rng, inside):
    def function(texts):
        if inside:
            return each_resized(lambda text: io.decode_jpeg(io.decode_base64(text), 3), texts)
        return each_resized(partial(io.decode_jpeg, channels=3), io.decode_base64(tf.reshape(texts, [-1])))

    texts = list(map(base64.urlsafe_b64encode, mixed(rng)))
    batches = [texts, [base64.b64encode(mixed(rng)[0])], [text.rstrip(b"=") for text in texts]]
    check.options(bad_data=True).model(serving(function), *({"x": strings(*batch)} for batch in batches))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.nightly(target="openvino")
def test_a_decoder_is_chosen_by_the_bytes(check, rng):
    """Each image is bad for one of the decoders, which never runs on it."""

    def decode(file):
        def other():
            is_empty = tf.strings.length(file) == 0
            return tf.cond(is_empty, lambda: tf.zeros((1, 1, 3), tf.uint8), lambda: io.decode_bmp(file, 3))

        return tf.cond(io.is_jpeg(file), lambda: io.decode_jpeg(file, 3), other)

    good = [encoded(rng, "BMP", 4, 3), mixed(rng)[0], b""]
    feeds = ({"x": strings(*batch)} for batch in (good, mixed(rng), good[::-1]))
    check.options(bad_data=True).model(serving(partial(each_resized, decode)), *feeds)


@pytest.mark.nightly
def test_images_that_are_picked_and_keep_their_own_channels(check, rng):
    def function(files, picks):
        chosen = tf.gather(tf.transpose(files), picks)[:, 0]
        sums = tf.map_fn(lambda file: tf.reduce_sum(tf.cast(io.decode_png(file), tf.int32)), chosen, tf.int32)
        return sums, io.decode_png(files[1, 1]), tf.shape(files)

    check(function, files=strings(*mixed(rng), *mixed(rng)).reshape(2, 3), picks=np.int32([2, 0, 1, 1]))


@pytest.mark.grid(shapes="static")
@pytest.mark.nightly(target="openvino")
def test_what_the_host_cannot_decode_is_refused(check, rng):
    file = one(mixed(rng)[0])
    check.refuses("try_recover_truncated", lambda x: io.decode_jpeg(x, try_recover_truncated=True), x=file)
    check.refuses("no input of the model", lambda x: io.decode_jpeg(tf.strings.join([x, ""])), x=file)
    check.refuses("mixed with others", lambda x, y: io.decode_jpeg(tf.stack([x, y])[1]), x=file, y=file)
