"""While and StatelessWhile."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
TURNS = (3, 0, 1, 4, -1, 2)


def repeat(n, step, *state, counted=True, shapes=None):
    """`counted` chooses between the two kinds of loop that are written."""
    invariants = [tf.TensorShape([]), *(map(tf.TensorShape, shapes) if shapes else (x.shape for x in state))]
    holds = (lambda i, *_: i < n) if counted else (lambda i, *_: i * 2 < n * 2)
    return tf.while_loop(holds, lambda i, *rest: [i + 1, *step(i, *rest)], [0, *state], invariants)


both_kinds = pytest.mark.parametrize("counted", [True, False], ids=["counted", "tested"])


@pytest.mark.parametrize("op", ["While", "StatelessWhile"])
def test_while(check, rng, op):
    def build(x, limit):
        specs = [tf.TensorSpec(v.shape, v.dtype) for v in (x, limit)]
        cond = tf.function(lambda x, limit: tf.reduce_sum(x) < limit).get_concrete_function(*specs)
        body = tf.function(lambda x, limit: (x * 2, limit)).get_concrete_function(*specs)
        return getattr(tf.raw_ops, op)(input=[x, limit], cond=cond, body=body)

    check_each(check, build, *({"x": rng.tensor((3,), low=1), "limit": limit} for limit in (100.0, 0.0, 1e4)))


@both_kinds
def test_variables_that_trade_places(check, rng, counted):
    def build(n, a, b):
        def step(i, a, b, c, d, e, f, g):
            total = a + b
            return b, total, d, c, total, tf.reshape(e, tf.shape(f)), tf.ones_like(g)

        return repeat(n, step, a, b, a, b, a, b, a, counted=counted)

    check_each(check, build, *({"n": n, "a": rng.tensor((3,)), "b": rng.tensor((3,))} for n in TURNS))


@both_kinds
def test_shapes_that_grow_and_shrink(check, rng, counted):
    def build(n, x):
        def step(i, grown, shrunk, earlier):
            return tf.concat([grown, x[:1] * tf.cast(i, tf.float32)], 0), shrunk[1:], grown

        return repeat(n, step, x[:0], x, x, counted=counted, shapes=[[None, None]] * 3)

    check_each(check, build, *({"n": n, "x": rng.tensor((3, 2))} for n in TURNS))


def test_counters(check, rng):
    def build(start, stop, most, x):
        def step(i, j, x, seen):
            return i + 1, j + 1, x + tf.cast(i, tf.float32), i

        first = [start, tf.constant(7, tf.int64), x, -1]
        return tf.while_loop(lambda i, *_: i < stop, step, first, maximum_iterations=most)

    limits = [(2, 6, 9), (-3, 1, 2), (5, 2, 9), (0, 4, 0), (0, 1, 1)]
    check_each(check, build, *({"start": a, "stop": b, "most": c, "x": rng.tensor((2,))} for a, b, c in limits))


def test_nested_with_a_branch(check, rng):
    def build(n, x):
        def outer(i, total):
            def inner(j, total):
                return [tf.cond(tf.equal(j % 2, 0), lambda: total + x, lambda: total * 0.5)]

            return repeat(i, inner, total)[1:]

        return repeat(n, outer, x), repeat(3, outer, x)

    check_each(check, build, *({"n": n, "x": rng.tensor((2, 3))} for n in TURNS))


@dynamic
def test_two_loops_feed_two_concats(check, rng):
    def build(n, x, y):
        first = repeat(n, lambda i, a, b: (a + 1, b * 2), x, y)[1:]
        second = repeat(n + 1, lambda i, a, b: (a - 1, b * 3), y, x)[1:]
        return [tf.concat(pair, 0) for pair in zip(first, second, strict=True)]

    check_each(check, build, *({"n": n, "x": rng.tensor((3 + n,)), "y": rng.tensor((9 - n,))} for n in TURNS))


@dynamic
def test_autograph(check, rng):
    @tf.function
    def build(x, limit):
        total = tf.constant(0.0)
        for value in x:
            if value < 0:
                continue
            total += value
            if total > limit:
                break
        for i in tf.range(1, tf.size(x), 2):
            total += x[i]
        return total

    check_each(check, build, *({"x": rng.tensor((n,)), "limit": 5.0} for n in (9, 0, 1, 20)))


@dynamic
@pytest.mark.parametrize(
    "dtype", [t if t in ("string", "complex64", "bool") else pytest.param(t, marks=pytest.mark.nightly) for t in ALL_TYPES]
)
def test_types(check, rng, dtype):
    def build(n, x, y):
        return repeat(n, lambda i, x: [tf.concat([x[1:], y[i : i + 1]], 0)], x, shapes=[[None]])

    check_each(check, build, *({"n": n, "x": rng.tensor((3,), dtype), "y": rng.tensor((4,), dtype)} for n in (2, 0, 4)))


@dynamic
def test_split64(check):
    def build(n, ids):
        return repeat(n, lambda i, total: [total + ids[i]], tf.constant(0, tf.int64))[1]

    check_each(check.options(split64=True), build, *({"n": n, "ids": np.int64([2**40, -3, 2**33])} for n in (3, 0)))


def reads_past_the_end(n, x):
    return repeat(n, lambda i, total: [total + tf.gather(x, i)], tf.constant(0.0))


def asserts(n, x):
    def step(i, total):
        with tf.control_dependencies([tf.debugging.assert_less(i, 3)]):
            return [total + x]

    return repeat(n, step, x, counted=False)


@pytest.mark.parametrize(("build", "message"), [(reads_past_the_end, "not in"), (asserts, "assertion")])
def test_checks_fire_only_when_reached(check, rng, build, message):
    check(build, n=3, x=rng.tensor((3,)))
    check.raises(message, build, n=4, x=rng.tensor((3,)))


def test_work_that_fails_in_any_turn_waits_for_one(check, rng):
    def build(n, x, index):
        return repeat(n, lambda i, total: [total + tf.gather(x, index) + tf.cast(7 // (index - 9), tf.float32)], x[0])

    check(build, n=0, x=rng.tensor((3,)), index=9)
    check.raises("not in", build, n=1, x=rng.tensor((3,)), index=5)
