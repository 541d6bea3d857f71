"""Sizes that only an idle branch, an idle loop or a broadcast relates stay apart."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

import graphferry

JOINS = {
    "concat": lambda a, b: tf.concat([a, b], 1),
    "stack": lambda a, b: tf.stack([a, b]),
    "matmul": lambda a, b: tf.matmul(a, b, transpose_a=True),
    "reshape": lambda a, b: tf.reshape(a, [tf.shape(b)[0], 2]),
}
pytestmark = pytest.mark.grid(shapes="dynamic")


def measured(x):
    return tf.range(tf.shape(-x)[0]), tf.map_fn(lambda row: row + 1, x)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("join", JOINS)
def test_a_join_that_does_not_run(check, rng, join):
    def model(turns, a, b):
        a, b = tf.ensure_shape(a, [None, 2]), tf.ensure_shape(b, [None, 2])
        total = lambda: tf.reduce_sum(JOINS[join](a, b))  # noqa: E731
        _, looped = tf.while_loop(lambda i, _: i < turns, lambda i, _: (i + 1, total()), (0, 0.0))
        return tf.cond(turns > 0, total, lambda: 0.0), looped, measured(a), measured(b)

    trials = [(0, 2, 3), (1, 4, 4), (0, 5, 1)]
    check_each(check, model, *({"turns": t, "a": rng.tensor((m, 2)), "b": rng.tensor((n, 2))} for t, m, n in trials))


def test_the_models_own_assertion_still_fires(check, rng):
    def model(flag, a, b):
        joined = tf.cond(flag, lambda: tf.reduce_sum(tf.concat([a, b], 1)), lambda: 0.0)
        with tf.control_dependencies([tf.debugging.Assert(tf.shape(a)[0] == tf.shape(b)[0], ["rows differ"])]):
            return joined + 1

    check.raises("rows differ|assert", model, flag=False, a=rng.tensor((2, 2)), b=rng.tensor((3, 2)))


@pytest.mark.nightly
@pytest.mark.parametrize("rows", [(1, 3, 3), (3, 1, 3), (1, 1, 3), (3, 1, 1)])
def test_a_choice_that_broadcasts(check, rng, rows):
    def model(mask, a, b):
        return measured(tf.where(mask, a, b)), tf.range(tf.shape(~mask)[0])

    check(model, mask=rng.tensor((rows[0], 2), "bool"), a=rng.tensor((rows[1], 2)), b=rng.tensor((rows[2], 2)))


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(0, 2, 0, 1), (3, 2, 0, 1), (3, 0, 2, 1)])
def test_moving_a_size_of_one_among_zeros(check, shape):
    def model(x):
        rows, steps, items, _ = tf.unstack(tf.shape(x))
        reshaped = [tf.reshape(x, sizes) for sizes in ([rows, 1, steps, items], [rows, steps * items])]
        return reshaped, [tf.transpose(x, perm) for perm in ([3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2])]

    check.options(shapes={"x": [None, None, None, 1]})(model, x=np.zeros(shape, "float32"))


@pytest.mark.parametrize(
    "count",
    [
        lambda x: tf.size(x[None] + x[:, None], tf.int64),
        lambda x: tf.reduce_prod(tf.shape(x[None] + x[:, None], tf.int64)),
        lambda x: tf.shape(tf.reshape(x[None] + x[:, None], [-1]), tf.int64),
        lambda x: tf.size(tf.tile(x, [50_000]), tf.int64),
    ],
)
@pytest.mark.grid(target="openvino")
def test_a_size_past_32_bits_is_loud(check, count, tmp_path):
    # TensorFlow would build the 10 GB tensor, so only the converted model is run on the long input.
    check(count, x=np.ones(3, "int8"))
    graphferry.convert(tf.function(count, [tf.TensorSpec([None], tf.int8)])).save(tmp_path / "model.xml")
    with pytest.raises(graphferry.RunError, match="32 bits"):
        graphferry.load(tmp_path / "model.xml")({"x": np.ones(50_000, "int8")})


@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize(
    "unranked",
    [
        lambda x: tf.reshape(x, tf.ones(tf.size(tf.where(x > 0)), tf.int32)),
        lambda x: tf.squeeze(tf.reshape(x, tf.ones(tf.size(tf.where(x > 0)), tf.int32))),
        lambda x: tf.math.segment_sum(tf.reshape(x, tf.ones(tf.size(tf.where(x > 0)), tf.int32)), [0]),
    ],
)
def test_a_rank_that_depends_on_the_data_is_refused(check, unranked):
    check.refuses("rank .* depends on the data", unranked, x=[1.0])


@pytest.mark.nightly
def test_a_rank_that_is_stated_converts(check):
    check(lambda x: tf.reshape(x, tf.ensure_shape(tf.ones(tf.size(tf.where(x > 0)), tf.int32), [1])), x=[1.0])


MADE_FROM_SHAPES = {
    "filled": lambda a, b: tf.concat([tf.ones_like(a), tf.zeros_like(b)], 1),
    "one is filled": lambda a, b: tf.concat([a, a, tf.fill(tf.shape(b), a[0, 0])], 1),
    "product": lambda a, b: tf.matmul(tf.ones_like(a), tf.fill(tf.shape(b), a[0, 0]), transpose_a=True),
    "strings": lambda a, b: tf.stack([a, b], 1),
}


@pytest.mark.parametrize("kind", MADE_FROM_SHAPES)
def test_operands_that_are_made_from_shapes_must_fit_too(check, rng, kind):
    dtype = "string" if kind == "strings" else "float32"
    trials = [{"a": rng.tensor((m, 2), dtype), "b": rng.tensor((n, 2), dtype)} for m, n in [(2, 2), (3, 2), (1, 2)]]
    check_each(check.options(bad_data=True), MADE_FROM_SHAPES[kind], *trials)


@pytest.mark.nightly
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_filled_part_whose_sizes_only_the_runtime_knows(check, rng, keepdims):
    """The second axis is scanned behind a row of ones, which is as wide as what the first scan left."""
    trials = [{"x": rng.tensor(shape, "complex64", -1, 1)} for shape in [(2, 2), (3, 1), (0, 2)]]
    check_each(check, lambda x: tf.reduce_prod(x, [-1, -2], keepdims), *trials)


@pytest.mark.nightly(target="onnx")
@pytest.mark.parametrize("heads", [(), nightly((2,))], ids=str)
def test_the_operands_of_attention_must_fit(check, rng, heads):
    def attention(queries, keys, values):
        return tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True)) @ values

    def request(keys, values):
        shapes = {"queries": (3, 4), "keys": keys, "values": values}
        return {name: rng.tensor((2, *heads, *shape)) for name, shape in shapes.items()}

    sizes = [((5, 4), (5, 2)), ((1, 4), (5, 2)), ((5, 4), (6, 2)), ((5, 1), (5, 2)), ((5, 8), (5, 2)), ((2, 4), (2, 3))]
    check_each(check.options(bad_data=True), attention, *(request(*each) for each in sizes))
