"""Graphs that almost flatten a stack of rows, multiply it by a matrix and restore the stack."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly


def product(x, matrix, shape, **transposes):
    return tf.reshape(tf.matmul(tf.reshape(x, [-1, 4]), matrix, **transposes), shape)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [2, nightly(1), 0])
def test_near_misses(check, rng, batch):
    def build(x, fed):
        size, (a, b, c, d, e, f, g) = tf.shape(x)[0], rng.tensor((7, 4, 6), low=-1, high=1)
        shared = tf.reshape(x, [-1, 4]) @ a
        return [
            tf.reshape(shared, [size, 3, 6]),
            shared + 1,
            product(x, b, [3, size, 6]),
            product(x, c, [size, 6, 3]),
            product(x, d, [-1, 1, 3, 6]),
            product(x, e, [size, 3, 2, 3]),
            product(x, f.T, [size, 3, 6], transpose_b=True),
            product(x, g[:, :1], [size, 3, 1]),
            product(x, fed, [size, 3, 6]),
            product(x, np.zeros((4, 0), "float32"), [size, 3, 0]),
            tf.reshape(tf.reshape(x, [-1, 2]) @ b[:2], [size, 6, 6]),
            tf.reshape(tf.reshape(x, [-1, 12]) @ rng.tensor((12, 6), low=-1, high=1), [size, 1, 6]),
            tf.reshape(tf.matmul(tf.reshape(x, [-1, 4]), tf.reshape(x, [-1, 4]), transpose_a=True), [2, 2, 4]),
        ]

    known = {"x": [None, 3, 4], "fed": [4, 6]} if check.shapes == "dynamic" else {}
    check.options(shapes=known)(build, x=rng.tensor((batch, 3, 4), low=-1, high=1), fed=rng.tensor((4, 6)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_an_open_last_size(check, rng):
    matrix = rng.tensor((4, 6), low=-1, high=1)

    def build(x):
        return product(x, matrix, [2, 3, -1]), product(x, -matrix, [2, 1, -1])

    check(build, x=rng.tensor((2, 3, 4)))
    check.options(shapes={"x": [2, 3, 4]})(build, x=rng.tensor((2, 3, 4)))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(("shape", "rows"), [((2, 3, 4), 2), ((2, 3, 3), 3)], ids=["result", "operand"])
def test_sizes_that_do_not_fit(check, rng, shape, rows):
    matrix = rng.tensor((4, 6))
    check.raises("(?i)reshape", lambda x, rows: product(x, matrix, [2, rows, 6]), x=rng.tensor(shape), rows=rows)


@pytest.mark.grid(shapes="dynamic")
def test_an_operand_that_only_fits_once_it_is_not_flattened(check, rng):
    matrix = rng.tensor((4, 6))

    def build(x, rows):
        return tf.reshape(tf.reshape(x, [rows, 4]) @ matrix, [2, 3, 6])

    check.raises("(?i)reshape", build, x=rng.tensor((2, 3, 4)), rows=5)
