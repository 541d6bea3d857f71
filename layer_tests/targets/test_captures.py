"""What a loop has captured is the same in every iteration, although the runtimes' kernels work in place."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

STEPS = {
    "sum": lambda c, row: c + row,
    "chain": lambda c, row: (c - row) * 3,
    "maximum": lambda c, row: tf.maximum(c, row) + 1,
    "choice": lambda c, row: tf.where(row > 0, c, row) * 2,
    "new axis": lambda c, row: (c * row)[None] + 1,
    "reshaped": lambda c, row: tf.reshape(c, [-1]) + tf.reshape(row, [-1]),
    "stacked": lambda c, row: tf.stack([c, row]) * 2 + 1,
    "cast": lambda c, row: tf.cast(c, tf.float32) + tf.cast(row, tf.float32),
    "reduced": lambda c, row: tf.reduce_sum(c[None], 0) + row,
    "scattered": lambda c, row: tf.tensor_scatter_nd_add(c[None], [[0]], row[None]),
    "padded": lambda c, row: tf.pad(c[None], [[0, 0]] * (c.shape.rank + 1)) + row,
    "branch": lambda c, row: tf.cond(tf.reduce_sum(row) > 0, lambda: (c + row)[None], lambda: (c * row)[None]),
}


@pytest.mark.grid(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, nightly("all")])
@pytest.mark.parametrize("dtype", ["float32", nightly("int32")])
@pytest.mark.parametrize("shape", [(), nightly((1,)), nightly((2, 4))], ids=str)
def test_each_step_on_a_capture(check, rng, shape, dtype, skipped):
    """Each loop has a capture of its own, with no other reader."""

    def mapped(rows, **captures):
        def over_rows(step, c):
            like = step(c, rows[0])
            return tf.map_fn(lambda row: step(c, row), rows, fn_output_signature=like.dtype)

        return list(map(over_rows, STEPS.values(), captures.values()))

    captures = {f"c{n}": np.full(shape, 2 + n, dtype) for n in range(len(STEPS))}
    shapes = {"rows": [None, *shape], **dict.fromkeys(captures, shape)}
    check.options(shapes=shapes, skip_pass=skipped)(mapped, rows=rng.tensor((5, *shape), dtype, -9, 9), **captures)


@pytest.mark.nightly(target="onnx")
def test_scatters_into_a_capture(check, rng):
    def mapped(rows, first, second, third):
        def scattered(row):
            added = tf.tensor_scatter_nd_add(first, [[1]], row[None])
            replaced = tf.tensor_scatter_nd_update(second, [[tf.cast(row[0] > 0, tf.int32)]], row[None])
            chosen = tf.cond(row[1] > 0, lambda: tf.tensor_scatter_nd_add(third, [[0]], [row]), lambda: third)
            return added, replaced, chosen

        return tf.map_fn(scattered, rows, fn_output_signature=(tf.float32,) * 3)

    rows = np.float32([[1, 2, 3], [-1, 2, 5], [2, -2, 1], [-3, 1, 1]])
    check(mapped, rows=rows, **{name: rng.tensor((2, 3)) for name in ("first", "second", "third")})


@pytest.mark.nightly
@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize("skipped", [None, "all"])
def test_layers_that_take_in_a_capture(check, rng, skipped):
    filters, weights = rng.tensor((1, 1, 1, 1)), rng.tensor((8, 8))
    steps = [
        lambda c, row: tf.nn.conv2d(row, filters, 1, "SAME") + c,
        lambda c, row: tf.matmul(row[0, :, :, 0], weights) + c[0, :, :, 0],
        lambda c, row: tf.nn.softmax(c[0, :, :, 0]) + row[0, :, :, 0],
        lambda c, row: tf.nn.l2_normalize(c, 1) + row,
        lambda c, row: tf.cumsum(c, 1) + row,
    ]

    def mapped(rows, **captures):
        return [tf.map_fn(partial(step, c), rows) for step, c in zip(steps, captures.values(), strict=True)]

    captures = {f"c{n}": rng.tensor((1, 8, 8, 1)) for n in range(len(steps))}
    shapes = {"rows": [None, 1, 8, 8, 1]}
    check.options(shapes=shapes, skip_pass=skipped)(mapped, rows=rng.tensor((4, 1, 8, 8, 1)), **captures)


FIXED_VIEWS = {
    "reshape": lambda c: tf.reshape(c, [4, 3]),
    "two views": lambda c: tf.reshape(c[None], [4, 3]),
    "squeeze": lambda c: tf.reshape(tf.squeeze(c[:, None], 1)[0:], [4, 3]),
    "stated shape": lambda c: tf.ensure_shape(c, [4, 3]),
    "broadcast": lambda c: tf.broadcast_to(c, [4, 3]),
    "first rows": lambda c: tf.slice(c, [0, 0], [4, 3]),
}


@pytest.mark.grid(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, nightly("all")])
def test_a_capture_of_open_size_whose_view_is_fixed(check, rng, skipped):
    def mapped(factors, **captures):
        def over_factors(view, c):
            return tf.map_fn(lambda factor: tf.tanh(view(c) * factor), factors)

        return list(map(over_factors, FIXED_VIEWS.values(), captures.values()))

    captures = {f"c{n}": rng.tensor((4, 3)) for n in range(len(FIXED_VIEWS))}
    check = check.options(shapes=dict.fromkeys(captures, (None, 3)), skip_pass=skipped)
    check(mapped, factors=np.float32([0.5, -2, 3]), **captures)


STRING_ROWS = {
    "itself": lambda c, row: c,
    "new axis": lambda c, row: c[None],
    "element": lambda c, row: c[0],
    "reshaped": lambda c, row: tf.reshape(c, tf.shape(row)),
    "sliced": lambda c, row: c[: tf.size(row)],
    "constant": lambda c, row: tf.constant(["longer than a short string is", "b"]),
    "branch": lambda c, row: tf.cond(tf.equal(row[0], "a"), lambda: c, lambda: row),
}


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("step", ["itself", *map(nightly, list(STRING_ROWS)[1:])])
def test_strings_that_a_loop_stacks_stay_where_they_were(check, step):
    def mapped(c, rows):
        twice = tf.map_fn(lambda row: (STRING_ROWS[step](c, row),) * 2, rows, fn_output_signature=(tf.string,) * 2)
        return twice, tf.scan(lambda state, row: state, rows, c), tf.concat([c, c], 0)

    request = {"c": np.array([b"ferry", b"boat"], object), "rows": np.array([[b"a", b"b"], [b"c", b"d"]] * 2, object)}
    check_each(check.options(shapes={"c": [2], "rows": [None, 2]}), mapped, request, request)


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
def test_a_tensor_before_a_branch_outlives_the_resizing_of_later_ones(check, rng):
    """With checks as data, the repeat is a branch whose inputs have fixed sizes. It runs amid the lookup."""
    weights = rng.tensor((30, 4))

    def build(words, x, counts):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "ab", "b"], [1, 2, 3]), 0)
        rows = tf.repeat(x, counts, 0) @ weights
        return table.lookup(words), tf.cumsum(rows - tf.reduce_mean(rows, 0, keepdims=True))

    check = check.options(check_output=True, shapes={"x": [1, 4, 4, 30], "counts": [1]})
    words = np.array([b"a", b"ab", b"ferry", b"b"] * 15, object)
    check(build, words=words, x=rng.tensor((1, 4, 4, 30)), counts=np.int32([2]))
