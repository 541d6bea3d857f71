"""Ops that make a tensor by filling or counting, and Bitcast."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", [t if t == "float32" else nightly(t) for t in ALL_TYPES])
def test_filling(check, rng, dtype):
    def build(x, dims, value):
        ones = [] if dtype == "string" else [tf.raw_ops.OnesLike(x=x)]
        return [tf.raw_ops.Fill(dims=dims, value=value), tf.fill([dims[0], 0], value), tf.raw_ops.ZerosLike(x=x), *ones]

    check(build, x=rng.tensor((2, 3), dtype), dims=[3, 2], value=rng.tensor((), dtype))


RANGES = [
    ("int32", 3, 18, 4), ("float32", 0.3, 7.0, 0.1), ("int64", 10, -5, -3), ("int32", 4, 4, 1),
    ("float64", 1, -7.7, -0.5), ("int32", 2**31 - 9, 2**31 - 2, 3), ("int32", -(2**30), 2**30 - 1, 2**28 + 1),
    ("float32", 0, 1, 0.1),
]  # fmt: skip


@pytest.mark.nightly
@pytest.mark.parametrize("case", [c if c in RANGES[:2] else nightly(c) for c in RANGES], ids=str)
@pytest.mark.grid(shapes="static")
def test_range(check, case):
    start, limit, delta = np.array(case[1:], case[0])
    check(tf.raw_ops.Range, start=start, limit=limit, delta=delta)


@pytest.mark.parametrize("num", [7, nightly(1), nightly(2)])
@pytest.mark.grid(shapes="static")
def test_lin_space(check, num):
    check(tf.raw_ops.LinSpace, start=-1.5, stop=4.1, num=num)


@pytest.mark.nightly
@pytest.mark.parametrize(
    "types",
    [("int32", "float32"), nightly(("int64", "string")), nightly(("uint8", "int64")), nightly(("int8", "bool"))],
    ids=str,
)
def test_one_hot(check, rng, types):
    def build(indices, depth, on, off):
        given = [
            tf.raw_ops.OneHot(indices=indices, depth=depth, on_value=on, off_value=off, axis=a) for a in (-1, 0, 1)
        ]
        return [*given, tf.one_hot(indices, 300), tf.one_hot(indices[:0], 2), tf.one_hot(indices[0, 0], 1, axis=0)]

    on, off = rng.tensor((), types[1]), rng.tensor((), types[1])
    check(build, indices=np.array([[0, 3, -1], [4, 2, 100]]).astype(types[0]), depth=4, on=on, off=off)


BAD = {
    "fill": ("negative", lambda n: tf.fill([2, -n], 1.0)),
    "no_delta": ("delta is 0", lambda n: tf.range(0, 5, n - 4)),
    "wrong_way": ("leads away", lambda n: tf.range(-n)),
    "depth": ("negative", lambda n: tf.one_hot([1], -n)),
    "num": ("not positive", lambda n: tf.raw_ops.LinSpace(start=0.0, stop=1.0, num=n - 4)),
}


@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("case", BAD)
def test_bad_counts(check, case):
    check.raises(*BAD[case], n=4)


BITCASTS = [
    ("int32", "uint8"), ("int32", "uint32"), ("uint8", "int8"), ("uint32", "int16"), ("int16", "uint8"),
    ("int64", "int32"), ("complex64", "float32"),
]  # fmt: skip


@pytest.mark.parametrize("types", [BITCASTS[0], *map(nightly, BITCASTS[1:])], ids=str)
@pytest.mark.grid(shapes="dynamic")
def test_bitcast_there_and_back(check, rng, types):
    def build(x):
        there = tf.raw_ops.Bitcast(input=x, type=types[1])
        return there, tf.bitcast(there, types[0]), tf.bitcast(np.float32([1.5, -2]), tf.int16)

    check(build, x=rng.tensor((2, 3), types[0]))


@pytest.mark.parametrize(
    ("real", "whole"),
    [
        ("float32", "int32"),
        *(nightly(*pair) for pair in [("float32", "uint8"), ("float16", "int16"), ("bfloat16", "uint16")]),
    ],
)
@pytest.mark.grid(shapes="dynamic")
def test_bitcast_between_floats_and_integers(check, rng, real, whole):
    """Every exponent, with subnormal numbers, both zeros and the infinities."""
    real, size = tf.as_dtype(real).as_numpy_dtype, tf.as_dtype(real).size
    x = np.frombuffer(rng.bytes(4000 * size), real)
    x = np.concatenate([x[~np.isnan(x.astype(np.float32))], np.array([0.0, -0.0, np.inf, -np.inf, 1, -2], real)])
    bits = tf.bitcast(x, whole).numpy()
    check.options(exact=True)(lambda x, bits: (tf.bitcast(x, whole), tf.bitcast(bits, real)), x=x, bits=bits)


@pytest.mark.grid(shapes="dynamic")
def test_bits_that_cannot_be_read_are_refused(check, rng):
    check.refuses("bits of a NaN", lambda x: tf.bitcast(x, tf.int32), x=[1.0, np.nan])
    check.refuses("bits of float64", lambda x: tf.bitcast(x, tf.int64), x=rng.tensor((3,), "float64"))
