"""Special functions, and the small ops on counts, orders and formats.

Reached through TensorFlow's functions: CumulativeLogsumexp, HistogramFixedWidth, ParallelConcat.
"""

import numpy as np
import pytest
import tensorflow as tf
from common import INTEGER_TYPES
from common.gates import nightly
from common.numbers import floats, integers

ops = tf.raw_ops


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float32", nightly("float64")])
def test_special_functions(check, rng, dtype):
    def results(x, share, signed):
        functions = (ops.Lgamma, ops.Digamma, ops.BesselI0e, ops.BesselI1e)
        values = [*(op(x=x) for op in functions), ops.Ndtri(x=share), ops.Erfinv(x=signed)]
        values += [op(x=tf.clip_by_value(x, -80, 80)) for op in (ops.BesselI0, ops.BesselI1)]
        # OpenVINO refuses to return an infinite float64.
        return [tf.cast(value, "float32") for value in values] if check.target == "openvino" else values

    x = np.concatenate([floats().astype(dtype), np.arange(-800, 1200, dtype=dtype) / 64])
    shares = [0, 1, -1, 2, np.nan, *(10.0 ** -np.arange(37)), *(np.arange(512) / 512), *(1 - 0.5 ** np.arange(23))]
    # Both are float32 numbers, since OpenVINO would round any others where these functions are steepest.
    check(results, x=x, share=np.float32(shares).astype(dtype), signed=(np.float32(shares) * 2 - 1).astype(dtype))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float32", "int32", nightly("int64")])
def test_histogram(check, dtype):
    """On the edges of the bins, and beside them."""

    def results(x, limits, count):
        return tf.histogram_fixed_width(x, np.array([-3, 4], dtype), 70), tf.histogram_fixed_width(x, limits, count)

    x = np.float32(np.arange(-50, 50) / 10)
    x = x[x != 0]
    x = np.concatenate([x, np.nextafter(x, -9), np.nextafter(x, 9), [0, -1e-30]]).astype(dtype)
    check(results, x=x, limits=np.array([0, 4], dtype), count=8)


def test_bad_histograms(check):
    check(lambda x, n: [tf.histogram_fixed_width(x, [0.0, 1.0], count) for count in (1, n)], x=[np.nan, 3], n=1)
    check.raises("NaN", lambda x: tf.histogram_fixed_width(x, [0.0, 1.0]), x=[np.nan])
    check.raises("must ascend", lambda x: tf.histogram_fixed_width(x, x), x=[1.0, 1.0])


@pytest.mark.parametrize("batch", [2, 0])
def test_nth_element(check, rng, batch):
    def results(x, n):
        return [ops.NthElement(input=x, n=n), ops.NthElement(input=x, n=0, reverse=True)]

    check(results, x=rng.tensor((batch, 3, 5)), n=3)
    check.raises("n is not in", results, x=rng.tensor((2, 3)), n=3)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", [t if t in ("int8", "int64") else nightly(t) for t in INTEGER_TYPES])
def test_population_count(check, dtype):
    check.options(split64=dtype.endswith("64"))(ops.PopulationCount, x=integers(dtype))


def test_cumulative_logsumexp(check, rng):
    def results(x):
        return [tf.math.cumulative_logsumexp(x, 1), tf.math.cumulative_logsumexp(x, 0, exclusive=True, reverse=True)]

    x = rng.tensor((3, 6)) * 50
    x[0, :2], x[1, 3] = -np.inf, np.inf
    check(results, x=x)
    check.refuses("NaN", results, x=[[np.nan]])


@pytest.mark.grid(shapes="static")
def test_parallel_concat(check, rng):
    check(lambda x, y: tf.parallel_stack([x, y, x]), x=rng.tensor((2, 3)), y=rng.tensor((2, 3)))


@pytest.mark.nightly(shapes="static")
def test_conjugate_transpose(check, rng):
    check(lambda z: ops.ConjugateTranspose(x=z, perm=[2, 0, 1]), z=rng.tensor((2, 3, 4), "complex64"))


def test_data_formats(check, rng):
    def results(axes, sizes, pairs):
        volume = {"src_format": "NDHWC", "dst_format": "NCWDH"}
        return [
            ops.DataFormatDimMap(x=axes),
            ops.DataFormatDimMap(x=axes, **volume),
            ops.DataFormatVecPermute(x=sizes),
            ops.DataFormatVecPermute(x=pairs, **volume),
        ]

    check(results, axes=[[-4, -1], [0, 3]], sizes=[5, 6, 7, 8], pairs=rng.tensor((3, 2), "int64"))
    check.raises("for each dimension", ops.DataFormatVecPermute, x=[1, 2, 3])
