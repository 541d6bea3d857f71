"""Models of one step, for the workarounds that no whole model needs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.runners import Feeds
from benchmarks.workloads import Workload, noise
from fixtures.models import save_function

_SIDE = 256


_FILTER, _BIAS, _WEIGHTS = noise(1, 1, 8, 8), noise(_SIDE), noise(_SIDE, _SIDE)


def _image(x: Any) -> Any:
    return tf.reshape(x, [-1, 32, _SIDE // 8, 8])


def _leaky(x: Any) -> Any:
    return tf.where(x < 0, x * _BIAS[: x.shape[-1]], x)


def _framed(image: Any) -> Any:
    return tf.pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]])


def _rank_7(x: Any) -> Any:
    return tf.reshape(x, [-1, 2, 2, 2, 2, 2, 32])


def _words(i: Any) -> Any:
    return tf.gather([f"word {number}" for number in range(100)], i[:, 0])


def _eight_bits(x: Any) -> Any:
    return tf.quantization.fake_quant_with_min_max_args(x, -4, 4)


def _digits(i: Any) -> Any:
    return tf.strings.as_string(i[:, 0])


def _there_and_back(x: Any, weights: Any) -> Any:
    return tf.matmul(tf.tanh(tf.matmul(x, weights)), weights, transpose_b=True)


def _after(assertion: Any, x: Any) -> Any:
    with tf.control_dependencies([assertion]):
        return tf.identity(x)


@cache
def _tables() -> list[Any]:
    """Two with keys that are strings, and one with wide integers."""
    keys: list[Any] = [["1"], ["2"], np.arange(0, 4000, 7) * 2**30]
    contents = (tf.lookup.KeyValueTensorInitializer(each, np.arange(len(each))) for each in keys)
    return [tf.lookup.StaticHashTable(each, -1) for each in contents]


# Each takes a matrix of floats and one of small positive integers.
_PROBES: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda x, i: tf.exp(x),
    "erf": lambda x, i: tf.math.erf(x),
    "sqrt": lambda x, i: tf.sqrt(tf.abs(x)),
    "softplus": lambda x, i: tf.nn.softplus(x),
    "log_sigmoid": lambda x, i: tf.math.log(tf.sigmoid(x)),
    "log_softmax": lambda x, i: tf.nn.log_softmax(x),
    "erfc": lambda x, i: tf.math.erfc(x),
    "gelu": lambda x, i: x * 0.5 * (1 + tf.math.erf(x * 0.5**0.5)),
    "scalar_tanh": lambda x, i: x * tf.tanh(x[0, 0]),
    "prelu": lambda x, i: _leaky(x),
    "prelu_of_a_convolution": lambda x, i: _leaky(tf.nn.conv2d(_image(x), _FILTER, 1, "SAME")),
    "padded_pool": lambda x, i: tf.nn.max_pool2d(_framed(tf.nn.conv2d(_image(x), _FILTER, 1, "SAME")), 3, 2, "VALID"),
    "greatest_integers": lambda x, i: tf.reduce_max(i, 0),
    "relu": lambda x, i: tf.nn.relu(x),
    "clip": lambda x, i: tf.nn.relu6(x),
    "maximum": lambda x, i: tf.maximum(x, x[::-1]),
    "reduce_max": lambda x, i: tf.reduce_max(x, 1),
    "reduce_mean": lambda x, i: tf.reduce_mean(x, [0, 1]),
    "select": lambda x, i: tf.where(x[:, :1] > 0, i, i[::-1]),
    "floor_of_quotient": lambda x, i: tf.floor(x * 0.7 / 0.3),
    "clip_integers": lambda x, i: tf.maximum(tf.minimum(i, 50), 5),
    "select_booleans": lambda x, i: tf.where(x > 0, i > 9, i < 50),
    "backwards": lambda x, i: x[200::-2],
    "from_the_end": lambda x, i: x[-200:220],
    "batched_gather": lambda x, i: tf.gather(_image(x), i[:8, :16] % 32, batch_dims=1),
    "tile_by_sizes": lambda x, i: tf.tile(_image(x), tf.minimum(tf.shape(_image(x)), 2)),
    "open_columns": lambda x, i: tf.matmul(x, x, transpose_b=True) + _BIAS,
    "float64_layers": lambda x, i: tf.nn.log_softmax(tf.nn.leaky_relu(tf.cast(x, tf.float64))),
    "unsigned": lambda x, i: tf.math.top_k(tf.cast(i, tf.uint64), 4)[1],
    "short_extremes": lambda x, i: tf.reduce_max(tf.cast(i, tf.int16), 1),
    "float_remainder": lambda x, i: x % 0.3,
    "float16": lambda x, i: tf.cast(tf.cast(x, tf.float16) * 3, tf.float32),
    "float64": lambda x, i: tf.cast(tf.math.sinh(tf.cast(x, tf.float64)), tf.float32),
    "floor_div": lambda x, i: (i - 50) // i[::-1],
    "floor_mod": lambda x, i: (i - 50) % i[::-1],
    "shifts": lambda x, i: tf.bitwise.right_shift(tf.bitwise.left_shift(i, 3), 2),
    "integer_product": lambda x, i: tf.matmul(i[:32], i[:32], transpose_b=True),
    "integer_sum": lambda x, i: tf.reduce_sum(i, 1),
    "int64_extremes": lambda x, i: tf.reduce_max(tf.maximum(tf.cast(i, tf.int64) * 2**20, 7), 1),
    "bytes": lambda x, i: tf.cast(i, tf.uint8) * 3,
    "pad": lambda x, i: tf.pad(i, [[1, 1], [2, 2]], constant_values=2**30 + 1),
    "tile": lambda x, i: tf.tile(_image(x)[:, :1], [1, 32, 2, 1]),
    "top_k": lambda x, i: tf.math.top_k(x, 16)[1],
    "unique_rows": lambda x, i: tf.raw_ops.UniqueV2(x=i[:, :2], axis=[0])[1],
    "buckets": lambda x, i: tf.raw_ops.Bucketize(input=x, boundaries=list(np.linspace(-1, 1, 99))),
    "scatter_max": lambda x, i: tf.math.unsorted_segment_max(i, i[:, 0], 100),
    "max_pool": lambda x, i: tf.nn.max_pool2d(_image(x), 3, 2, "SAME"),
    "strided_convolution": lambda x, i: tf.nn.conv2d(_image(x), _FILTER, 2, "SAME"),
    "open_product": lambda x, i: tf.matmul(x, x, transpose_a=True) * 0.5,
    "outer_product": lambda x, i: tf.matmul(x[:, :1], x[:1]),
    "loop": lambda x, i: tf.scan(lambda total, row: total * 0.5 + row, x),
    "captured_scalar": lambda x, i: tf.map_fn(partial(tf.add, x[0, 0]), x[:, 0]),
    "unsigned_scatter": lambda x, i: tf.math.unsorted_segment_max(tf.cast(i, tf.uint64), i[:, 0], 100),
    "unsigned_unique": lambda x, i: tf.unique(tf.cast(tf.reshape(i, [-1]), tf.uint64))[1],
    "unsigned_shift": lambda x, i: tf.bitwise.right_shift(tf.cast(i, tf.uint32), 2),
    "ragged_ranges": lambda x, i: tf.ragged.range(i[:, 0]).values,
    "weighted_bags": lambda x, i: tf.math.segment_sum(tf.gather(x, i[:, 0]) * x[:, :1], tf.sort(i[:, 1])),
    "padded_strings": lambda x, i: tf.pad(_words(i), [[1, 1]]),
    "scattered_strings": lambda x, i: tf.tensor_scatter_nd_update(_words(i), i[:, :1], _words(i[::-1])),
    "checked_strings": lambda x, i: _after(tf.debugging.assert_positive(i), _words(i)),
    "string_tables": lambda x, i: _tables()[0].lookup(_digits(i)) + _tables()[1].lookup(_digits(i[::-1])),
    "integer_table": lambda x, i: _tables()[2].lookup(tf.cast(i, tf.int64)),
    "equal_strings": lambda x, i: _words(i) == _words(i[::-1]),
    "joined_strings": lambda x, i: tf.strings.join([_words(i), _words(i[::-1])]),
    "hashed_strings": lambda x, i: tf.strings.to_hash_bucket_fast(_digits(i), 1000),
    "float64_convolution": lambda x, i: tf.nn.conv2d(_image(tf.cast(x, tf.float64)), _FILTER.astype("d"), 1, "SAME"),
    "float64_pool": lambda x, i: tf.nn.avg_pool2d(_image(tf.cast(x, tf.float64)), 3, 2, "SAME"),
    "times_a_reciprocal": lambda x, i: x * (1 / tf.exp(x[:, :1])),
    "quantized_layer": lambda x, i: tf.matmul(_eight_bits(x), _eight_bits(_WEIGHTS)),
    "signed_zeros": lambda x, i: tf.where(i > 50, x, x[::-1]),
    "near_norm": lambda x, i: x / tf.sqrt(tf.reduce_sum(tf.abs(x), 1, keepdims=True)),
    "large_offset": lambda x, i: (x + 1e6) * 3,
    "open_range": lambda x, i: tf.sequence_mask(i[:, 0], i[0, 0]),
    "constant_of_high_rank": lambda x, i: x + tf.ones([1, 1, 1]),
    "squeeze_all": lambda x, i: tf.squeeze(x[:, None]),
    "transposed_ones": lambda x, i: tf.transpose(tf.matmul(x, x, transpose_b=True)[:, None], [1, 0, 2]),
    "no_columns": lambda x, i: tf.squeeze(tf.expand_dims(x[:, :0, None], 1), 3),
    "reshaped_nothing": lambda x, i: tf.reshape(x[:, :0], [0, tf.shape(x)[0]]),
    "no_terms": lambda x, i: x + tf.matmul(x[:, :0], x[:0]),
    "batch_of_one": lambda x, i: tf.gather(x[None], i[None, :, 0], batch_dims=1),
    "repeated_axis": lambda x, i: tf.gather(x[:, None], [0, 0], axis=1),
    "flat_leaky_relu": lambda x, i: tf.nn.leaky_relu(x, 0.0),
    "softmax_of_rank_7": lambda x, i: tf.nn.softmax(_rank_7(x)),
    "sum_of_rank_7": lambda x, i: _rank_7(x) + _rank_7(x)[:, :1],
    "wide_comparison": lambda x, i: tf.cast(i, tf.int64) * 2**33 > tf.cast(i[::-1], tf.int64),
    "stacked_weights": lambda x, i: tf.matmul(tf.reshape(x, [-1, 64, _SIDE]), tf.stack([_WEIGHTS] * 4)),
    "column_by_row": lambda x, i: tf.matmul(x[:, :1], _WEIGHTS[:1]),
    "product_of_sizes": lambda x, i: x * tf.matmul(*[tf.cast(tf.shape(x), tf.float32)[None]] * 2, transpose_b=True),
    "scaled_dense_image": lambda x, i: tf.matmul(_image(x), _WEIGHTS[:8]) * _BIAS,
    "widened_convolution": lambda x, i: tf.nn.conv2d(tf.reshape(x[0], [1, 1, 32, 8]), _FILTER, 1, "SAME") + _image(x),
    "tied_weights": lambda x, i: _there_and_back(x, tf.constant(_WEIGHTS)),
    "bias_of_a_sum": lambda x, i: tf.reduce_sum(tf.reshape(x, [-1, _SIDE, 4]), 2) + _BIAS,
    "small_layers": lambda x, i: tf.where(x[0] > 0, _there_and_back(tf.reshape(x[0], [1, _SIDE]), _WEIGHTS), 0),
    "square_root_by_power": lambda x, i: tf.abs(x) ** 0.5,
    "stacked_strings": lambda x, i: tf.map_fn(lambda row: _words(row[:, None]), i[:16], fn_output_signature=tf.string),
    "sum_of_sizes": lambda x, i: x[: tf.cumsum(tf.shape(x))[0]],
    "resize": lambda x, i: tf.image.resize(_image(x), tf.shape(_image(x))[1:3] + i[0, 0] % 2, "area"),
    "joined_output": lambda x, i: tf.concat([tf.matmul(x, x, transpose_b=True), tf.transpose(x[i[0, 0] * 0 :])], 0),
    "half_the_rows": lambda x, i: x[: tf.cast(tf.shape(x)[0] / 2, tf.int32)],
    "scatter_into_an_input": lambda x, i: tf.tensor_scatter_nd_add(x, i[:, :1], x),
    "join_in_a_branch": lambda x, i: tf.cond(i[0, 0] > 0, lambda: tf.concat([x, tf.cast(i, x.dtype)], 1), lambda: x),
}


def _probe(name: str) -> Workload:
    def save(path: Path) -> None:
        specs = {"x": ([None, _SIDE], tf.float32), "i": ([None, _SIDE], tf.int32)}
        save_function(path, lambda x, i: {"y": _PROBES[name](x, i)}, list(_tables()), **specs)

    def feeds() -> Feeds:
        return {"x": noise(_SIDE, _SIDE), "i": np.random.default_rng(0).integers(1, 100, (_SIDE, _SIDE), np.int32)}

    return Workload(f"probe_{name}", f"{name} alone", save, feeds)


PROBES = list(map(_probe, _PROBES))
