"""Random chains of ops from several families. A runtime's optimiser may break a pair that it gets right alone."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.trials import check_each


def rows(x):
    return tf.shape(x)[0]


def numbers(x):
    return tf.range(rows(x))


def stitched(x, i):
    owners = numbers(x) % 3
    return tf.dynamic_stitch(tf.dynamic_partition(numbers(x)[::-1], owners, 3), tf.dynamic_partition(x, owners, 3))


def fixed_branch(total, dtype):
    """All its shapes are static, whatever those around it are."""
    return tf.cond(total > 2, lambda: tf.gather(tf.cast(tf.range(90), dtype), total), lambda: tf.cast(total, dtype))


def row_sums(x, i):
    return tf.map_fn(lambda k: tf.reduce_sum(tf.gather(x, k)), i, fn_output_signature=x.dtype)


def ragged(x):
    return tf.RaggedTensor.from_value_rowids(x, numbers(x) // 2, validate=False)


# Each takes a matrix and a vector of indices, and gives one of the two anew.
ON_ROWS = {
    "gather": tf.gather,
    "wrapped": lambda x, i: tf.gather(x, i % tf.maximum(rows(x), 1)),
    "columns": lambda x, i: tf.gather(x, i % 2, axis=1),
    "batched": lambda x, i: tf.gather(x, tf.stack([numbers(x) % 2, numbers(x) * 0], 1), batch_dims=1),
    "gather_nd": lambda x, i: tf.gather_nd(x, i[:, None]),
    "stitch": stitched,
    "partition": lambda x, i: tf.dynamic_partition(x, numbers(x) % 2, 2)[0],
    "ragged": lambda x, i: tf.gather(ragged(x), i // 2).values,
    "bags": lambda x, i: tf.reduce_sum(ragged(x), 1),
    "segment_sum": lambda x, i: tf.math.unsorted_segment_sum(x, numbers(x) % 3, 4),
    "segment_max": lambda x, i: tf.math.segment_max(x, numbers(x) // 2),
    "sparse_sum": lambda x, i: tf.sparse.segment_sum(x, i, numbers(i) // 2),
    "scatter_add": lambda x, i: tf.tensor_scatter_nd_add(x, i[:, None], tf.ones([rows(i), tf.shape(x)[1]], x.dtype)),
    "mask": lambda x, i: tf.boolean_mask(x, tf.reduce_sum(x, 1) > 0),
    "sort": lambda x, i: tf.gather(x, tf.argsort(tf.reduce_sum(x, 1), stable=True)),
    "tail": lambda x, i: x[1:],
    "none": lambda x, i: x[:0],
    "reverse": lambda x, i: x[::-1],
    "transpose": lambda x, i: tf.transpose(x),
    "twice": lambda x, i: tf.concat([x, tf.abs(x)], 0),
    "tile": lambda x, i: tf.tile(x, [2, 1]),
    "pad": lambda x, i: tf.pad(x, [[1, 1], [0, 1]]),
    "zeros": lambda x, i: tf.zeros_like(x),
    "times_zero": lambda x, i: x * 0,
    "filled": lambda x, i: tf.fill(tf.shape(x), tf.cast(2, x.dtype)) + tf.cast(tf.size(i), x.dtype),
    "running": lambda x, i: tf.cumsum(x),
    "choose": lambda x, i: tf.where(x > 0, x, 1 - x),
    "one_hot": lambda x, i: tf.one_hot(i, 3, dtype=x.dtype) + tf.reduce_sum(x),
    "branch": lambda x, i: tf.cond(tf.size(i) > 2, lambda: tf.gather(x, i), lambda: x + 1),
    "fixed_branch": lambda x, i: x + fixed_branch(tf.reduce_sum(tf.abs(i)), x.dtype),
    "map": lambda x, i: x + tf.reduce_sum(row_sums(x, i)),
}
ON_INDICES = {
    "unique": lambda x, i: tf.unique(i)[0],
    "inverse": lambda x, i: tf.unique(i)[1],
    "counts": lambda x, i: tf.unique_with_counts(i)[2] - 1,
    "where": lambda x, i: tf.cast(tf.where(i > 0)[:, 0], i.dtype),
    "sorted": lambda x, i: tf.sort(i),
    "repeat": lambda x, i: tf.repeat(i, 2),
    "joined": lambda x, i: (lambda both: both + tf.abs(both) - tf.abs(both * 1))(tf.concat([i - 1, i], 0)) + 1,
    "argmax": lambda x, i: tf.argmax(tf.pad(x, [[1, 0], [0, 0]]), 0, i.dtype) // 2,
}


def run_program(names, x, i):
    for name in names:
        x, i = (ON_ROWS[name](x, i), i) if name in ON_ROWS else (x, ON_INDICES[name](x, i))
    return [x, i] if names[-1] in ON_INDICES else [x]


def draw_program(rng):
    return [str(name) for name in rng.choice([*ON_ROWS, *ON_INDICES], rng.integers(2, 6))]


def draw_trials(rng, fixed):
    """Good inputs, a bad index among them, and where sizes vary an empty one. Whole numbers keep sums exact."""
    dtype, width = rng.choice(["float32", "int32"]), rng.integers(2, 5)
    sizes = [(rng.integers(1, 7), rng.integers(1, 6)) for _ in range(5)]
    sizes = sizes[:1] * 5 if fixed else [*sizes[:3], (sizes[3][0] * rng.integers(2), 0), sizes[4]]
    trials = [
        {"x": rng.integers(-4, 5, (height, width)).astype(dtype), "i": rng.integers(0, max(height, 1), count, np.int32)}
        for height, count in sizes
    ]
    trials[1]["i"][-1] = rng.choice([-1, 99])
    return [*trials[:2], trials[0], *trials[2:]]


def is_valid(names, trial):
    try:
        run_program(names, **{name: tf.constant(array) for name, array in trial.items()})
    except tf.errors.InvalidArgumentError:
        return False
    return True


def check_program(check, rng, draw_names):
    while True:
        names, trials = draw_names(), draw_trials(rng, fixed=check.shapes == "static")
        if is_valid(names, trials[0]):
            break
    print(names)
    check_each(check.options(bad_data=True), partial(run_program, names), *trials)


@pytest.mark.parametrize(
    "program",
    [
        "unique gather",
        "counts",
        "filled batched",
        "gather none",
        "joined gather",
        "sort fixed_branch map",
        "map where",
        "partition wrapped",
        "unique sparse_sum columns",
    ],
)
def test_chains_that_need_a_workaround(check, rng, program):
    check_program(check, rng, program.split)


@pytest.mark.nightly
@pytest.mark.parametrize("turn", range(40))
def test_random_chains(check, rng, turn):
    check_program(check, rng, partial(draw_program, rng))
