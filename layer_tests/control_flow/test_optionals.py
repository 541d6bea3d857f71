"""Optionals, by themselves and as the gradient of a branch uses them."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

ops = tf.raw_ops


def maybe(flag, x):
    return tf.cond(flag, lambda: ops.OptionalFromValue(components=[x * 2, tf.shape(x)]), ops.OptionalNone)


def value_of(optional, shape=None):
    return ops.OptionalGetValue(optional=optional, output_types=[tf.float32, tf.int32], output_shapes=[shape, None])


@pytest.mark.nightly(shapes="static")
def test_optional_from_a_branch(check, rng):
    def build(flag, x):
        optional = maybe(flag, x)
        return tf.cond(ops.OptionalHasValue(optional=optional), lambda: value_of(optional), lambda: [x, tf.shape(x)])

    check_each(check, build, *({"flag": flag, "x": rng.tensor((2, 3))} for flag in (True, False)))


def test_misuse(check, rng):
    x = rng.tensor((2, 3))
    check.raises("empty optional", lambda flag, x: value_of(maybe(flag, x)), flag=False, x=x)
    check.raises("empty optional", lambda x: value_of(ops.OptionalNone())[0] + x, x=x)
    check.raises("not have the shape", lambda flag, x: value_of(maybe(flag, x), [None, 2]), flag=True, x=x)


def branch(x):
    return tf.cond(x[0, 0] > 0, lambda: tf.exp(x * x), lambda: tf.tanh(x[1:]))


def nested(x):
    return tf.cond(x[0, 1] > 0, lambda: branch(tf.sin(x)), lambda: tf.sigmoid(x))


def case(x):
    return tf.switch_case(tf.argmax(x[0], output_type=tf.int32), [lambda: x * x * x, lambda: -x, lambda: tf.exp(x)])


@pytest.mark.nightly
@pytest.mark.parametrize("function", [branch, nightly(nested), nightly(case)])
def test_gradient_of_a_branch(check, rng, function):
    firsts = np.float32([[0.9, 0.5, 0], [-0.5, 0.5, 0], [-0.5, -0.7, 0.3]])
    trials = ({"x": np.vstack([first, rng.tensor((2, 3), low=-1, high=1)])} for first in firsts)
    check_each(check, lambda x: tf.gradients(function(x), x), *trials)
