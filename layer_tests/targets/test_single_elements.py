"""Gathers of single elements and wrapped ids, which the ONNX file spells with other operators, and near misses."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(target="onnx", precision="FP32", shapes="dynamic")


@pytest.mark.parametrize("dtype", ["int64", *map(nightly, ("float32", "bool", "uint16", "bfloat16", "string"))])
def test_single_elements(check, rng, dtype):
    def picks(vector, matrix, ids):
        return [
            tf.gather(vector, ids),
            tf.gather(vector[:, None], ids),
            tf.gather(vector[:, None, None], tf.reshape(ids, [-1])),
            [matrix[:, column] for column in (0, 2, -1)],
            matrix[:, 1:2][:, 0],
            tf.gather(matrix, [3, 0, 1, 1, 2, 0, 3, 3, 2], axis=1),
            tf.gather(matrix, tf.reshape(ids, [-1]), axis=1),
            tf.gather(tf.stack([matrix, matrix[::-1]], 1), tf.reshape(ids, [-1]), axis=2),
            tf.gather(matrix, ids, axis=1),
            tf.gather(matrix[..., None], 2, axis=1),
        ]

    def request(rows, shape, shift=0):
        ids = rng.integers(4, size=shape) + shift
        return {"vector": rng.tensor([5], dtype), "matrix": rng.tensor([rows, 4], dtype), "ids": ids}

    specs = [tf.TensorSpec([None], dtype), tf.TensorSpec([None, 4], dtype), tf.TensorSpec([None, None], tf.int64)]
    requests = [request(3, (2, 3)), request(3, (2, 3), 5), request(0, (2, 1)), request(1, (0, 3)), request(2, (3, 0))]
    requests += [request(2, (1, 1), -4), request(0, (0, 0)), request(700, (9, 1))]
    check.options(bad_data=True).model(tf.function(picks, specs, autograph=False), *requests)


@pytest.mark.parametrize("dtype", ["int64", nightly("int32")])
def test_a_choice_between_ids_and_their_sum_with_a_constant(check, rng, dtype):
    """The first is how Keras wraps negative ids. The file spells each that has that form as a product."""

    def choices(ids, other):
        rows = np.array([[7], [2**30]], dtype)
        return [
            tf.where(ids < 0, ids + 5, ids),
            tf.where(other < 0, ids + rows, ids),
            tf.where(other[:, None] < 0, ids + 5, ids),
            tf.where(ids < 0, ids, ids + 5),
            tf.where(ids < 0, ids + 5, other),
            tf.where(ids < 0, ids + other, ids),
        ]

    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    ids = np.array([least, -6, -5, -1, 0, 4, greatest], dtype)
    check(choices, ids=ids, other=ids[::-1])
