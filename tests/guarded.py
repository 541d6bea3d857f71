"""Functions that need run-time checks, with good and bad inputs."""

import numpy as np
import tensorflow as tf

TABLE = np.arange(12, dtype="float32").reshape(4, 3)
I32, I64 = np.int32, np.int64


def ragged_rows(values, splits, rows):
    return tf.gather(tf.RaggedTensor.from_row_splits(values, splits, validate=False), rows).flat_values


def hops(start):
    """It would never end if a bad index were only replaced."""
    links = tf.constant([0, 3, 7, -1])
    return tf.while_loop(lambda at: at >= 0, lambda at: [tf.gather(links, at)], [start])[0]


def lookup_if(take, ids):
    return tf.cond(take, lambda: tf.gather(TABLE, ids), lambda: tf.zeros([1, 3]))


def asserted(x):
    with tf.control_dependencies([tf.debugging.assert_positive(x)]):
        return x * 2


def chain(x, first, second):
    return tf.gather(tf.gather(x, first), second)


# Each function, inputs that TensorFlow takes, and changes to them that it rejects.
CASES = {
    "lookup": (
        lambda ids: tf.gather(TABLE, ids),
        {"ids": I64([3, 0])},
        [{"ids": I64([i])} for i in (-1, 4, 2**32 + 1)],
    ),
    "fed table": (
        lambda x, ids: tf.gather(x, ids, batch_dims=1),
        {"x": TABLE, "ids": I32([[0], [1], [2], [1]])},
        [{"x": TABLE[:, :0]}, {"x": TABLE[:2]}, {"ids": I32([[0], [1], [3], [1]])}],
    ),
    "chain": (
        chain,
        {"x": TABLE, "first": I32([1, 2]), "second": I32([1])},
        [{"first": I32([9, 1])}, {"second": I32([2])}, {"first": I32([])}],
    ),
    "ragged": (
        ragged_rows,
        {"values": TABLE[0], "splits": I64([0, 1, 3]), "rows": I32([1, 0])},
        [{"splits": I64([0, 2, 1])}, {"splits": I64([0, 1, 2**30])}, {"splits": I64([])}, {"rows": I32([2])}],
    ),
    "sizes from a table": (
        lambda x, i: tf.reshape(x, tf.gather([[4, 3], [2, 6], [5, 5]], i)),
        {"x": TABLE, "i": I32(1)},
        [{"i": I32(3)}, {"i": I32(2)}],
    ),
    "strings": (
        lambda names, ids: tf.gather(names, ids),
        {"names": np.array(["a", "bc"], object), "ids": I32([1])},
        [{"ids": I32([2])}, {"names": np.array([], object)}],
    ),
    "loop": (hops, {"start": I32(1)}, [{"start": I32(2)}]),
    "map": (
        lambda x, ids: tf.map_fn(lambda i: tf.gather(x, i), ids, fn_output_signature=tf.float32),
        {"x": TABLE, "ids": I32([0, 3, 1])},
        [{"ids": I32([0, 4, 1])}, {"ids": I32([-1, 0])}],
    ),
    "branch": (lookup_if, {"take": np.bool_(False), "ids": I32([9])}, [{"take": np.bool_(True)}]),
    "assertion": (asserted, {"x": TABLE + 1}, [{"x": TABLE}]),
    "division": (lambda x, y: x // y, {"x": I32([7]), "y": I32([2])}, [{"y": I32([0])}]),
}


def traced(function, feeds):
    specs = {name: tf.TensorSpec([None] * a.ndim, tf.as_dtype(a.dtype)) for name, a in feeds.items()}
    return tf.function(function, autograph=False).get_concrete_function(**specs)
