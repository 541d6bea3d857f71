"""Random ops. Each model returns whether its numbers have the right statistics, as TensorFlow's do."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from graphferry.testing.tracing import trace

raw = tf.raw_ops
COUNT = 40_000
pytestmark = pytest.mark.grid(shapes="dynamic")


def near(x, wanted, slack):
    return tf.abs(x - wanted) < slack


def moments(x, mean, deviation, low, high):
    """Each bound is at least seven standard errors wide."""
    x = tf.cast(x, tf.float32)
    z = tf.reshape((x - mean) / deviation, [-1])
    facts = [near(tf.reduce_mean(z), 0, 0.04), near(tf.reduce_mean(z * z), 1, 0.05)]
    facts += [near(tf.reduce_mean(z[1:] * z[:-1]), 0, 0.04), tf.reduce_min(x) >= low, tf.reduce_max(x) < high]
    return tf.stack(facts), tf.shape(x)


def keyed(seed):
    key, counter = raw.StatelessRandomGetKeyCounter(seed=seed)
    return {"key": key, "counter": counter, "alg": 1}


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("dtype", ["float32", nightly("float16"),
                                   nightly("float64")])  # fmt: skip
def test_floats(check, dtype):
    def model(shape, seed):
        def forms(stateful, stateless):
            first, second = getattr(raw, f"Stateless{stateless}"), getattr(raw, f"Stateless{stateless}V2")
            drawn = getattr(raw, stateful)(shape=shape, dtype=dtype), first(shape=shape, seed=seed, dtype=dtype)
            return [*drawn, second(shape=shape, dtype=dtype, **keyed(seed))]

        return [
            [moments(x, 0.5, 12**-0.5, 0, 1) for x in forms("RandomUniform", "RandomUniform")],
            [moments(x, 0, 1, -7, 7) for x in forms("RandomStandardNormal", "RandomNormal")],
            [moments(x, 0, 0.879626, -2, 2.001) for x in forms("TruncatedNormal", "TruncatedNormal")],
        ]

    check.options(allow_random=True, shapes={"shape": [2]})(model, shape=[COUNT // 4, 4], seed=[1, 2])


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("dtype", ["int32", nightly("int64")])
def test_integers(check, dtype):
    def model(count, seed, high):
        def forms(low, high):
            ends = {"shape": [count], "minval": tf.cast(low, dtype), "maxval": tf.cast(high, dtype)}
            return [raw.RandomUniformInt(**ends), raw.StatelessRandomUniformInt(seed=seed, **ends),
                    raw.StatelessRandomUniformIntV2(**keyed(seed), **ends)]  # fmt: skip

        return [
            [moments(x, 0, 2**0.5, -2, 3) for x in forms(-2, 3)],
            [moments(x, 2.0**29, 2**30 * 12**-0.5, 0, 1.1e9) for x in forms(0, high)],
        ]

    # TensorFlow's own numbers are biased for a wide range that is no power of two.
    check.options(allow_random=True)(model, count=COUNT, seed=[1, 2], high=2**30)


def test_empty_range_of_integers(check):
    model = lambda high: tf.random.uniform([2], 0, high, tf.int32)  # noqa: E731
    check.options(allow_random=True).raises("minval is not below maxval", model, high=0)


@pytest.mark.nightly(target="openvino")
def test_multinomial(check):
    def model(shares, seed):
        logits = tf.math.log(shares) + 50
        drawn = [raw.Multinomial(logits=logits, num_samples=COUNT, output_dtype=tf.int32),
                 raw.StatelessMultinomial(logits=logits, num_samples=COUNT, seed=seed)]  # fmt: skip
        seen = [tf.reduce_mean(tf.one_hot(each, 4), 1) for each in drawn]
        return [(near(each, shares, 0.02), each > 0) for each in seen]

    check.options(allow_random=True)(model, shares=[[0.1, 0.0, 0.6, 0.3], [0.0, 0.5, 0.5, 0.0]], seed=[1, 2])


@pytest.mark.nightly(target="onnx")
def test_draws_are_independent_across_nodes_turns_and_branches(check):
    def model(count, flag):
        draw = lambda: tf.random.normal([count])  # noqa: E731
        rows = [draw(), draw(), *(tf.cond(flag, draw, lambda: tf.zeros([count])) for _ in range(2))]
        rows = tf.concat([rows, tf.map_fn(lambda _: draw(), tf.zeros(3))], 0)
        return near(tf.matmul(rows, rows, transpose_b=True) / COUNT, tf.eye(7), 0.05)

    check.options(allow_random=True)(model, count=COUNT, flag=True)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("rate", [0.0, 0.25])
def test_constant_shapes_over_several_requests(check, rate):
    """A runtime may take a draw for a constant when nothing that is fed goes into it."""

    def model(x):
        kept = tf.floor(1 - x[0] + tf.random.uniform([COUNT]))
        digits = tf.random.uniform([COUNT], 0, 10, tf.int32)
        return [
            moments(tf.random.uniform([COUNT]), 0.5, 12**-0.5, 0, 1),
            moments(tf.random.normal([COUNT]), 0, 1, -7, 7),
            moments(digits, 4.5, 8.25**0.5, 0, 10),
            near(tf.reduce_mean(kept), 1 - x[0], 0.02),
            tf.reduce_min(tf.nn.dropout(tf.ones([COUNT]), x[0])) > 0,
        ]

    graph_def, outputs = trace(model, feeds := {"x": np.float32([rate])}, {"x": [1]}, may_be_invalid=False)
    check.options(allow_random=True).model(graph_def, *[feeds] * 5, outputs=outputs)


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_each_load_and_each_call_draws_anew(tmp_path, suffix):
    model = tf.function(lambda x: x + tf.random.uniform([8]), [tf.TensorSpec([8])], autograph=False)
    graphferry.convert(model, allow_random=True).save(file := tmp_path / f"model{suffix}")
    loaded = [graphferry.load(file) for _ in range(3)]
    drawn = {each({"x": np.zeros(8)})["output_0"].tobytes() for each in loaded for _ in range(2)}
    assert len(drawn) == 6


def test_they_are_refused_by_default(check):
    check.refuses("--allow-random", lambda x: x + tf.random.normal(tf.shape(x)), x=[1.0])
