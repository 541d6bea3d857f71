"""Ops that join tensors, take them apart, pad them or choose between them."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly

TILED_TYPES = [name for name in ALL_TYPES if name != "uint16"]  # TensorFlow has no such Tile


def joined_and_split(x, y):
    return [
        tf.raw_ops.ConcatV2(values=[x, y, x], axis=-1),
        tf.raw_ops.Concat(concat_dim=0, values=[x, y]),
        tf.raw_ops.Pack(values=[x, y], axis=-2),
        tf.raw_ops.Unpack(value=x, num=6, axis=1),
        tf.raw_ops.Split(axis=-1, value=x, num_split=3),
        tf.raw_ops.SplitV(value=y, size_splits=[1, -1, 0, 2], axis=1, num_split=4),
        tf.raw_ops.Tile(input=x, multiples=[2, 3]),
        tf.tile(x, [2, 0]),
        tf.tile(x[:, None], [1, 3, 1]),
    ]


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", [t if t in ("float32", "string") else nightly(t) for t in TILED_TYPES])
def test_joining_and_splitting(check, rng, dtype):
    check(joined_and_split, x=rng.tensor((2, 6), dtype), y=rng.tensor((2, 6), dtype))


def padded_and_chosen(x, fill, mask):
    return [
        tf.raw_ops.Pad(input=x, paddings=[[1, 2], [0, 3]]),
        tf.raw_ops.PadV2(input=x, paddings=np.int64([[0, 1], [2, 0]]), constant_values=fill),
        tf.raw_ops.SelectV2(condition=mask, t=x, e=fill),
        tf.raw_ops.Select(condition=mask, x=x, y=x[:, ::-1]),
        tf.raw_ops.Select(condition=mask[:, 0], x=x, y=x[:, ::-1]),
        tf.raw_ops.Select(condition=tf.size(mask) > 0, x=x, y=x[:, ::-1]),
        tf.raw_ops.Where(condition=mask),
    ]


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", [t if t == "int32" else nightly(t) for t in ALL_TYPES])
def test_padding_and_choosing(check, rng, dtype):
    x, fill = rng.tensor((3, 4), dtype), rng.tensor((), dtype)

    def with_constant_fill(x, fill, mask):
        return [*padded_and_chosen(x, fill, mask), tf.pad(x, [[1, 1], [1, 1]], constant_values=tf.constant(constant))]

    constant = rng.tensor((), dtype)
    check(with_constant_fill, x=x, fill=fill, mask=rng.tensor((3, 4), "bool"))


@pytest.mark.nightly(target="onnx", shapes="dynamic")
@pytest.mark.nightly(target="openvino", shapes="static")
def test_empty_batch(check, rng):
    def everything(x, y, fill, mask):
        return joined_and_split(x, y), padded_and_chosen(x, fill, mask)

    x = rng.tensor((0, 6))
    check(everything, x=x, y=x, fill=2.5, mask=rng.tensor((0, 6), "bool"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    def everything(x, y, fill, mask):
        return joined_and_split(x, y), padded_and_chosen(x, fill, mask)

    feeds = {"x": rng.tensor((2, 6)), "y": rng.tensor((2, 6)), "mask": rng.tensor((2, 6), "bool")}
    check.options(shapes=dict.fromkeys(feeds))(everything, fill=2.5, **feeds)


@pytest.mark.nightly
def test_special_values_are_kept(check):
    def moved(x):
        pads = [tf.pad(x, [[1, 1]], constant_values=fill) for fill in (-np.inf, np.nan, -0.0)]
        return [*pads, tf.where(x > 0, x, x[::-1]), tf.where(x)]

    check(moved, x=np.float32([np.nan, 1, -np.inf, np.inf, -0.0, 0]))


@pytest.mark.nightly
def test_mirror_pad_and_sizes_given_at_run_time(check, rng):
    def build(x, paddings, counts):
        return [
            tf.raw_ops.MirrorPad(input=x, paddings=[[2, 1], [0, 3]], mode="REFLECT"),
            tf.pad(x, [[3, 0], [1, 4]], "SYMMETRIC"),
            *(tf.pad(x, paddings, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")),
            tf.tile(x, counts),
            tf.split(x, counts, axis=1, num=2),
            tf.split(x, [counts[0], -1]),
        ]

    check(build, x=rng.tensor((3, 4)), paddings=[[0, 2], [3, 0]], counts=[1, 3])


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(5,), (2, 3, 4), (2, 0)], ids=str)
@pytest.mark.parametrize("dtype", ["bool", "int64", "uint8", "float32", "complex64"])
def test_where(check, rng, shape, dtype):
    x = np.asarray(rng.tensor(shape, dtype) * rng.tensor(shape, "bool"))
    check(lambda x: (tf.where(x), tf.where(tf.zeros_like(x))), x=x)


@pytest.mark.nightly
def test_graphs_of_python_functions(check, rng):
    def build(x, mask, counts):
        return [
            tf.repeat(x, counts, axis=0),
            tf.repeat(x, 2, axis=1),
            tf.repeat(counts, counts),
            tf.boolean_mask(x, mask),
            tf.boolean_mask(x, mask[0], axis=1),
            tf.sequence_mask(counts),
            tf.sequence_mask(counts, 5, tf.float32),
            tf.meshgrid(x[0], x[:, 0]),
            tf.linspace(x[0], x[1], 5),
            tf.eye(tf.shape(x)[0], tf.shape(x)[1]),
        ]

    check(build, x=rng.tensor((3, 4)), mask=rng.tensor((3, 4), "bool"), counts=[2, 0, 3])


BAD = {
    "split": ("multiple of 2", lambda x, n: tf.split(x, 2, axis=1)),
    "split_sizes": ("add up", lambda x, n: tf.split(x, [n, 1], axis=1)),
    "split_rest": ("add up", lambda x, n: tf.split(x, [n, -1], axis=1)),
    "unpack": ("is not 2", lambda x, n: tf.raw_ops.Unpack(value=x, num=2, axis=1)),
    "concat": ("(?i)concat|joined", lambda x, n: tf.concat([x, tf.transpose(x)], 0)),
    "tile": ("negative", lambda x, n: tf.tile(x, [-n, 1])),
    "pad": ("negative", lambda x, n: tf.pad(x, [[0, 0], [3 - n, 0]])),
    "mirror": ("wider", lambda x, n: tf.pad(x, [[0, 0], [n - 1, 0]], "REFLECT")),
    "select": ("shape", lambda x, n: tf.raw_ops.Select(condition=x > 0, x=x, y=x[:1])),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_sizes(check, rng, case):
    check.raises(*BAD[case], x=rng.tensor((2, 3)), n=4)


def test_an_axis_given_at_run_time_is_refused(check, rng):
    check.refuses("only at run time", lambda x, axis: tf.concat([x, x], axis), x=rng.tensor((2, 3)), axis=1)


@pytest.mark.grid(shapes="dynamic")
def test_where_of_unknown_rank(check, rng):
    def coordinates(x):
        return tf.raw_ops.Where(condition=x)

    check = check.options(shapes={"x": None})
    for shape in [(5,), (2, 3, 4), (2, 0, 3)]:
        check(coordinates, x=rng.tensor(shape, "bool"))
    check.raises("at least a vector", coordinates, x=np.bool_(True))


@pytest.mark.grid(target="onnx", shapes="dynamic")
def test_a_rank_that_the_data_decides_can_be_stated(check, rng):
    def sums(table, ids, shape=None):
        return tf.raw_ops.Einsum(inputs=[tf.ensure_shape(tf.gather_nd(table, ids), shape)], equation="...a->...")

    feeds = {"table": rng.tensor((4, 3)), "ids": np.int32([[2], [0]])}
    check.refuses("state it with tf.ensure_shape", sums, **feeds)
    check(lambda table, ids: sums(table, ids, [None, None]), **feeds)
