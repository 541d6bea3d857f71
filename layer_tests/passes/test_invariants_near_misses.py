"""Work in a loop that is the same in each iteration, and work that could fail in a loop which does not run."""

import numpy as np
import pytest
import tensorflow as tf
from common.savings import check_cases

pytestmark = pytest.mark.grid(precision="FP32", shapes="dynamic")


def repeated(turns, step):
    """The state is a number."""
    return tf.while_loop(lambda i, _: i < turns, lambda i, h: (i + 1, tf.reduce_sum(step(h)) * 0.01), (0, 1.0))[1]


@pytest.mark.nightly(target="openvino")
def test_what_moves_out_of_a_loop(check, rng):
    def dense(x):
        return x @ rng.tensor((8, 8), low=-1, high=1)

    cases = {
        "keys": (lambda x, turns: repeated(turns, lambda h: tf.tanh(tf.nn.softmax(dense(x)) * h)), True),
        "nested": (lambda x, turns: repeated(turns, lambda h: repeated(turns, lambda g: dense(x) * h + g)), True),
        "varying": (lambda x, turns: repeated(turns, lambda h: dense(x * h)), False),
    }
    feeds = {"x": rng.tensor((3, 8), low=-1, high=1), "turns": np.int32(3)}
    check_cases(check, "invariants", cases, {"x": [None, 8]}, feeds, {"turns": np.int32(0)}, {"x": feeds["x"][:0]})


def test_bad_data_for_a_loop_that_does_not_run(check, rng):
    steps = {
        "sum": lambda x, y, ids: x + y,
        "product": lambda x, y, ids: tf.matmul(x, y, transpose_a=True),
        "concat": lambda x, y, ids: tf.concat([x, y], 1),
        "reshape": lambda x, y, ids: tf.reshape(x, tf.shape(y)),
        "gather": lambda x, y, ids: tf.gather(x, ids),
    }

    def case(step):
        return lambda turns, **inputs: repeated(turns, lambda h: tf.nn.softmax(step(**inputs)) * h), False

    feeds = {"x": rng.tensor((3, 8)), "y": rng.tensor((3, 8)), "ids": np.int32([2]), "turns": np.int32(2)}
    changes = [{"y": feeds["y"][:2], "ids": np.int32([3]), "turns": np.int32(turns)} for turns in (0, 1)]
    cases = {name: case(step) for name, step in steps.items()}
    check_cases(check, "invariants", cases, {"x": [None, 8], "y": [None, 8]}, feeds, *changes)
