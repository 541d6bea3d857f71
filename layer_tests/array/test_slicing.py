"""Slice, StridedSlice and the ops that write through a strided slice."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly

S = np.s_
INDEXES = [
    S[1:], S[:, 1:3], S[..., -1], S[:, 0], S[::-1], S[:, ::-2, ::3], S[None, ..., None, 1], S[:, None, -2, 4:0:-1],
    S[..., 1, None, -3:], S[:, -9::-1], S[:, 9:-9:-1], S[:, 3:1], S[:, -9:9], S[...], S[:, 2 : 2**31 - 1 : -1],
    S[:, 1 : 2**31 - 1 : 2], S[:, 1, ..., 2],
]  # fmt: skip


def sliced(x):
    raw = tf.raw_ops.StridedSlice(input=x, begin=[0, 1], end=[9, 0], strides=[1, 1], end_mask=2)
    return [raw, tf.raw_ops.Slice(input=x, begin=[0, 1, 2], size=[-1, 2, -1]), *(x[index] for index in INDEXES)]


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", [t if t == "float32" else nightly(t) for t in ALL_TYPES])
def test_every_mask(check, rng, dtype):
    check(sliced, x=rng.tensor((3, 4, 5), dtype))


@pytest.mark.nightly
def test_empty_batch(check, rng):
    check(sliced, x=rng.tensor((0, 4, 5)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    check.options(shapes={"x": None})(sliced, x=rng.tensor((3, 4, 5)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "bounds",
    [
        (-1, -9, -2),
        nightly((1, 3, 1)),
        nightly((-9, 9, 3)),
        nightly((-9, -20, -1)),
        nightly((2, 2**31 - 1, -1)),
        nightly((3, 3, 1)),
    ],
    ids=str,
)
def test_bounds_given_at_run_time(check, rng, bounds):
    def build(x, a, b, c, i):
        ranges = [x[a:b:c], x[::c, a:], x[a:b, ::-1], x[:b:-1, a::-1], x[a:b:-1], x[1:, :b]]
        return [*ranges, x[i], x[..., -i, None], tf.slice(x, [i, 1], [2, i - 3]), tf.slice(x, [i, i], [2, 3])]

    check(build, x=rng.tensor((4, 5)), **dict(zip("abc", bounds, strict=True)), i=2)


@pytest.mark.nightly
def test_64_bit_sentinels_need_no_flag(check, rng):
    def build(x, stop):
        end, zero = tf.constant(2**63 - 1, tf.int64), tf.constant(0, tf.int64)
        return [
            tf.strided_slice(x, np.int64([1, 0]), np.int64([2**63 - 1, 2**62]), np.int64([1, 2])),
            tf.strided_slice(x, np.int64([2**63 - 1]), np.int64([-(2**63)]), np.int64([-1])),
            tf.strided_slice(x, tf.stack([zero, zero]), tf.stack([stop, end]), np.int64([1, 1])),
        ]

    check(build, x=rng.tensor((4, 5)), stop=np.int64(3))


@pytest.mark.nightly
@pytest.mark.parametrize("round_", range(8))
def test_random_slices(check, rng, round_):
    def one(size):
        start, stop = (None if rng.random() < 0.3 else int(rng.integers(-7, 8)) for _ in range(2))
        whole = slice(start, stop, int(rng.choice([1, 1, 2, -1, -3])))
        return int(rng.integers(-size, size)) if rng.random() < 0.3 else whole

    def index():
        parts, (start, stop) = [one(size) for size in shape], sorted(rng.integers(0, 5, 2))
        parts[start:stop] = [...]
        for _ in range(rng.integers(3)):
            parts.insert(rng.integers(len(parts) + 1), None)
        return tuple(parts)

    shape = (2, 5, 1, 4)
    indexes = [index() for _ in range(20)]
    check(lambda x: [x[each] for each in indexes], x=rng.tensor(shape))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float32", nightly("int64"), nightly("bool"), nightly("complex64")])
def test_writing_through_a_slice(check, rng, dtype):
    def build(x, value, start):
        where = {"begin": [start, 0, 3], "end": [0, 0, 0], "strides": [1, 1, -2], "end_mask": 3, "begin_mask": 2}
        row = {"begin": [0, -1], "end": [0, 0], "strides": [1, 1], "ellipsis_mask": 1, "shrink_axis_mask": 2}
        return [
            tf.raw_ops.TensorStridedSliceUpdate(input=x, value=value, **where),
            tf.raw_ops.TensorStridedSliceUpdate(input=x, value=value[:1, :, 0][None], **row),
            tf.raw_ops.StridedSliceGrad(shape=tf.shape(x), dy=value, **where),
        ]

    check(build, x=rng.tensor((3, 2, 4), dtype), value=rng.tensor((2, 2, 2), dtype), start=1)


BAD = {
    "index": ("slice index", lambda x, n: x[n]),
    "negative_index": ("slice index", lambda x, n: x[:, -n]),
    "constant_index": ("slice index", lambda x, n: x[2]),
    "stride": ("stride is 0", lambda x, n: x[:: n - 4]),
    "size": ("within the tensor", lambda x, n: tf.slice(x, [0, 0], [1, n])),
    "begin": ("within the tensor", lambda x, n: tf.slice(x, [3 - n, 0], [1, 1])),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_slices(check, rng, case):
    check.raises(*BAD[case], x=rng.tensor((2, 3)), n=4)
