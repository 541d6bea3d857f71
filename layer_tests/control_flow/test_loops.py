"""While and StatelessWhile."""

import random
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
TURNS = (3, 0, 1, 4, -1, 2)


def repeat(n, step, *state, counted=True, shapes=None):
    """`counted` chooses between the two kinds of loop that are written."""
    invariants = [tf.TensorShape([]), *(map(tf.TensorShape, shapes) if shapes else (x.shape for x in state))]
    holds = (lambda i, *_: i < n) if counted else (lambda i, *_: i * 2 < n * 2)
    return tf.while_loop(holds, lambda i, *rest: [i + 1, *step(i, *rest)], [0, *state], invariants)


both_kinds = pytest.mark.parametrize("counted", [True, False], ids=["counted", "tested"])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("op", ["While", "StatelessWhile"])
def test_while(check, rng, op):
    def build(x, limit):
        specs = [tf.TensorSpec(v.shape, v.dtype) for v in (x, limit)]
        cond = tf.function(lambda x, limit: tf.reduce_sum(x) < limit).get_concrete_function(*specs)
        body = tf.function(lambda x, limit: (x * 2, limit)).get_concrete_function(*specs)
        return getattr(tf.raw_ops, op)(input=[x, limit], cond=cond, body=body)

    check_each(check, build, *({"x": rng.tensor((3,), low=1), "limit": limit} for limit in (100.0, 0.0, 1e4)))


@pytest.mark.nightly
@both_kinds
def test_variables_that_trade_places(check, rng, counted):
    def build(n, a, b):
        def step(i, a, b, c, d, e, f, g):
            total = a + b
            return b, total, d, c, total, tf.reshape(e, tf.shape(f)), tf.ones_like(g)

        return repeat(n, step, a, b, a, b, a, b, a, counted=counted)

    check_each(check, build, *({"n": n, "a": rng.tensor((3,)), "b": rng.tensor((3,))} for n in TURNS))


@pytest.mark.nightly
@both_kinds
def test_shapes_that_grow_and_shrink(check, rng, counted):
    def build(n, x):
        def step(i, grown, shrunk, earlier):
            return tf.concat([grown, x[:1] * tf.cast(i, tf.float32)], 0), shrunk[1:], grown

        return repeat(n, step, x[:0], x, x, counted=counted, shapes=[[None, None]] * 3)

    check_each(check, build, *({"n": n, "x": rng.tensor((3, 2))} for n in TURNS))


@pytest.mark.nightly
def test_counters(check, rng):
    def build(start, stop, most, x):
        def step(i, j, x, seen):
            return i + 1, j + 1, x + tf.cast(i, tf.float32), i

        first = [start, tf.constant(7, tf.int64), x, -1]
        return tf.while_loop(lambda i, *_: i < stop, step, first, maximum_iterations=most)

    limits = [(2, 6, 9), (-3, 1, 2), (5, 2, 9), (0, 4, 0), (0, 1, 1)]
    check_each(check, build, *({"start": a, "stop": b, "most": c, "x": rng.tensor((2,))} for a, b, c in limits))


@pytest.mark.nightly
def test_nested_with_a_branch(check, rng):
    def build(n, x):
        def outer(i, total):
            def inner(j, total):
                return [tf.cond(tf.equal(j % 2, 0), lambda: total + x, lambda: total * 0.5)]

            return repeat(i, inner, total)[1:]

        return repeat(n, outer, x), repeat(3, outer, x)

    check_each(check, build, *({"n": n, "x": rng.tensor((2, 3))} for n in TURNS))


@pytest.mark.nightly
@dynamic
def test_two_loops_feed_two_concats(check, rng):
    def build(n, x, y):
        first = repeat(n, lambda i, a, b: (a + 1, b * 2), x, y)[1:]
        second = repeat(n + 1, lambda i, a, b: (a - 1, b * 3), y, x)[1:]
        return [tf.concat(pair, 0) for pair in zip(first, second, strict=True)]

    check_each(check, build, *({"n": n, "x": rng.tensor((3 + n,)), "y": rng.tensor((9 - n,))} for n in TURNS))


@pytest.mark.nightly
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


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize(
    "dtype",
    [t if t in ("string", "complex64", "bool") else nightly(t) for t in ALL_TYPES],
)
def test_types(check, rng, dtype):
    def build(n, x, y):
        return repeat(n, lambda i, x: [tf.concat([x[1:], y[i : i + 1]], 0)], x, shapes=[[None]])

    check_each(check, build, *({"n": n, "x": rng.tensor((3,), dtype), "y": rng.tensor((4,), dtype)} for n in (2, 0, 4)))


@pytest.mark.nightly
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


def test_work_that_fails_in_any_iteration_waits_for_one(check, rng):
    def build(n, x, index):
        return repeat(n, lambda i, total: [total + tf.gather(x, index) + tf.cast(7 // (index - 9), tf.float32)], x[0])

    check(build, n=0, x=rng.tensor((3,)), index=9)
    check.raises("not in", build, n=1, x=rng.tensor((3,)), index=5)


@dynamic
def test_captured_variables_and_tables(check, rng, tmp_path):
    model = tf.Module()
    model.weights = tf.Variable(rng.tensor((3, 2)))
    model.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "bc"], [1, 2]), 0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "words")])
    def serve(words):
        def embed(word):
            row = model.table.lookup(word)
            return tf.cond(row > 0, lambda: tf.gather(model.weights, row), lambda: model.weights[0] * 2)

        return {"rows": tf.map_fn(embed, words, fn_output_signature=tf.TensorSpec([2]))}

    tf.saved_model.save(model, str(tmp_path), serve)
    check.model(tmp_path, {"words": ["bc", "?", "a"]}, {"words": np.array([], object)})


@pytest.mark.nightly(target="openvino")
@dynamic
def test_gradient_of_a_loop(check, rng):
    def build(n, x):
        return tf.gradients(repeat(n, lambda i, y: [y * x + 1], x)[1], x)

    check_each(check, build, *({"n": n, "x": rng.tensor((3,), low=-1, high=1)} for n in (3, 0, 1)))


def random_graph(seed, a, b, n, x, y):
    """Branches, loops and changes of shape, nested at random."""
    choose = random.Random(seed)
    plain = [
        lambda u, v: tf.concat([u, v], 0),
        lambda u, v: u * 0.5 + 1,
        lambda u, v: u[1:40],
        lambda u, v: tf.reshape(tf.stack([u, -u], 1), [-1]),
        lambda u, v: tf.gather(u, tf.range(0, tf.size(u), 2)),
    ]

    def some(values, count, depth, seed):
        """A body is traced more than once, and must come out the same."""
        choose.seed(seed)
        values = block(values, choose.randint(0, 3), depth + 1)
        return [choose.choice(values[-4:]) for _ in range(count)]

    def block(values, size, depth):
        for _ in range(size):
            kind, count = choose.randrange(8 if depth < 2 else 5), choose.randint(2, 3)
            arms = [partial(some, count=count, depth=depth, seed=choose.random()) for _ in range(2)]
            if kind < 5:
                new = [plain[kind](*choose.choices(values, k=2))]
            elif kind < 7:
                new = tf.cond(choose.choice([a, b]), partial(arms[0], values), partial(arms[1], values))
            else:
                new = loop(arms[0], values[-1], choose.choices(values, k=count))
            values = [*values, *new]
        return values

    def loop(body, captured, state):
        kind = {"counted": choose.random() < 0.5, "shapes": [[None]] * len(state)}
        return repeat(n, lambda i, *state: body([captured, *state]), *state, **kind)[1:]

    values = block([x, y], 8, 0)
    return tf.concat(values[-2:], 0) * 2, tf.concat(values[-4:-2], 0)


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("number", [0, 1, *map(nightly, range(2, 60))])
def test_random_graphs(check, rng, number):
    """The inputs grow from run to run, which is when OpenVINO moves its memory."""
    trials = [
        {"a": rng.tensor((), "bool"), "b": rng.tensor((), "bool"), "n": int(rng.integers(3))}
        | {name: rng.tensor((rng.integers(4 + 6 * run),)) for name in "xy"}
        for run in range(8)
    ]
    check_each(check, partial(random_graph, int(rng.integers(2**31))), *trials)
