"""Lookups whose rows go through a dense layer, and tables that something else needs as they are."""

import numpy as np
import pytest
import tensorflow as tf
from common.savings import check_cases


@pytest.mark.grid(precision="FP32", shapes="dynamic")
def test_near_misses(check, rng):
    def weights(rows=128, columns=32):
        return tf.constant(rng.tensor((rows, columns), low=-1, high=1))

    def spoiled(ids):
        table = rng.tensor((128, 32))
        table[3, 1] = np.inf
        return tf.gather(table, ids) @ weights(32, 4)

    def twins(ids):
        table, layer = weights(), weights(32, 4)
        return tf.gather(table, ids) @ layer - tf.gather(table, ids[::-1]) @ layer

    cases = {
        "plain": (lambda ids: tf.gather(weights(), ids) @ weights(32, 32), True),
        "flattened": (lambda ids: tf.reshape(tf.gather(weights(), ids), [-1, 32]) @ weights(32, 4), True),
        "twins": (twins, True),
        "infinite": (spoiled, True),
        "wider": (lambda ids: tf.gather(weights(), ids) @ weights(32, 33), False),
        "two_rows": (lambda ids: tf.reshape(tf.gather(weights(), ids), [-1, 64]) @ weights(64, 4), False),
        "shortcut": (lambda ids: (rows := tf.gather(weights(), ids)) @ weights(32, 32) + rows, False),
        "tied": (lambda ids: tf.gather(table := weights(), ids) @ weights(32, 32) @ tf.transpose(table), False),
    }
    changes = [{"ids": np.int32([[128, 0]])}, {"ids": np.zeros((0, 2), "int32")}]
    check_cases(check, "projections", cases, {"ids": [None, 2]}, {"ids": np.int32([[0, 127], [3, 3]])}, *changes)
