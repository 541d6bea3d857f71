"""Stateless random ops give TensorFlow's own numbers, with no flag."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

raw = tf.raw_ops
pytestmark = pytest.mark.grid(shapes="dynamic")


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float32", *map(nightly, ["float16", "bfloat16", "float64"])])
def test_uniform(check, dtype):
    def model(shape, seed):
        return tf.random.stateless_uniform(shape, seed, dtype=dtype)

    check.options(exact=dtype != "float64", shapes={"shape": [2]})(model, shape=[7, 3], seed=[1, -2])


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
@pytest.mark.parametrize("count", [0, 1, 1001])
def test_normal(check, dtype, count):
    def model(count, seed):
        first = raw.StatelessRandomNormal(shape=[count], seed=seed, dtype=dtype)
        return first, tf.random.stateless_normal([count], seed + 1, dtype=dtype)

    check(model, count=count, seed=[7, 11])


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(("low", "high"), [(-3, 1000), (0, 2**31 - 1), (-(2**31), 2**31 - 1)])
def test_integers(check, dtype, low, high):
    def model(seed):
        ends = {"minval": tf.constant(low, dtype), "maxval": tf.constant(high, dtype)}
        first = raw.StatelessRandomUniformInt(shape=[9], seed=seed, **ends)
        return first, tf.random.stateless_uniform([2, 5], seed, dtype=dtype, **ends)

    check(model, seed=[3, 4])


@pytest.mark.parametrize("dtype", ["int32", nightly("int64")])
def test_integers_below_a_fed_limit(check, dtype):
    def model(high):
        return tf.random.stateless_uniform([9], [1, 2], -2, high, dtype)

    check(model, high=np.array(1234567, dtype))
    check.raises("minval is not below maxval", model, high=np.array(-2, dtype))


@pytest.mark.parametrize("dtype", ["uint32", "int64", nightly("int32"), nightly("uint64")])
def test_all_bits_from_wide_seeds(check, dtype):
    def model(seed):
        key, counter, algorithm = raw.StatelessRandomGetKeyCounterAlg(seed=seed)
        second = raw.StatelessRandomUniformFullIntV2(shape=[5], key=key, counter=counter, alg=algorithm, dtype=dtype)
        return raw.StatelessRandomUniformFullInt(shape=[5], seed=seed, dtype=dtype), second

    check.options(split64=True)(model, seed=np.int64([2**40 + 1, -5]))


@pytest.mark.nightly(target="openvino")
def test_a_counter_that_carries(check):
    def model(key, counter):
        return raw.StatelessRandomUniformV2(shape=[20], key=key, counter=counter, alg=raw.StatelessRandomGetAlg())

    check.options(split64=True, exact=True)(
        model, key=np.uint64([2**63 + 9]), counter=np.uint64([2**64 - 2, 2**32 - 1])
    )


@pytest.mark.nightly
def test_a_split_seed_drives_a_dropout(check, rng):
    def model(x, seed):
        first, second = tf.unstack(tf.random.split(seed))
        return tf.nn.experimental.stateless_dropout(x, 0.3, first) + raw.StatelessRandomUniform(shape=[], seed=second)

    check(model, x=rng.tensor((4, 6)), seed=[5, 6])


def test_a_seed_that_is_drawn_needs_the_flag(check):
    def model(x):
        return x + tf.random.stateless_uniform([2], tf.random.uniform([2], 0, 99, tf.int32))

    check.refuses("--allow-random", model, x=[1.0, 2.0])


def test_xla_draws_other_numbers():
    compiled = tf.function(lambda seed: tf.random.stateless_uniform([4], seed), jit_compile=True, autograph=False)
    model = tf.function(lambda seed: compiled(seed), [tf.TensorSpec([2], tf.int32)], autograph=False)
    with pytest.raises(graphferry.ConversionError, match="--allow-random"):
        graphferry.convert(model)


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_the_seed_of_a_keras_generator_is_state(tmp_path, suffix):
    generator = keras.random.SeedGenerator(3)
    model = tf.function(lambda x: x + keras.random.uniform([4], seed=generator), [tf.TensorSpec([4])], autograph=False)
    graphferry.convert(model, state=True).save(file := tmp_path / f"model{suffix}")
    loaded, x = graphferry.load(file), np.zeros(4, np.float32)
    for _ in range(3):
        np.testing.assert_array_equal(loaded({"x": x})["output_0"], model(x))
