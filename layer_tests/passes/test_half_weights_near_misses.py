"""What --fp16 rounds and what it leaves, around the 16 elements from which a constant is a weight."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize(
    ("count", "dtype", "largest", "is_rounded"),
    [
        (15, "float32", 1, False),
        (16, "float32", 1, True),
        (16, "float32", 2048, True),
        (16, "float32", 3001, False),
        (16, "float32", 65520, False),
        (16, "float64", 1, False),
        (16, "int32", 4097, False),
    ],
)
@pytest.mark.filterwarnings("ignore::graphferry.GraphferryWarning")
def test_which_constants_are_rounded(tmp_path, suffix, count, dtype, largest, is_rounded):
    """`check` allows for rounding everywhere under FP16, so it cannot tell."""
    table, ids = np.linspace(0.1, largest, count, dtype="float32").astype(dtype), np.arange(count, dtype="int32")
    graph = graph_of(lambda ids: {"out": tf.gather(table, ids)}, ids=([None], tf.int32))
    graphferry.convert(graph).save(tmp_path / f"model{suffix}", fp16=True)
    stored = tf.cast(tf.cast(table, tf.float16), dtype) if is_rounded else table
    np.testing.assert_array_equal(
        graphferry.load(tmp_path / f"model{suffix}")({"ids": ids})["out:0"], tf.gather(stored, ids)
    )


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("count", [15, 16])
def test_weights_in_every_place(tmp_path, rng, suffix, count):
    """Eighths survive rounding, and the model still computes in float32, so the results are exact."""
    weights, x = np.float32(rng.integers(1, 64, count) / 8), np.float32(rng.integers(1, 5000, count))

    def build(x):
        results = [
            tf.constant(weights),
            x * weights,
            tf.concat([x, weights], 0),
            tf.where(x > 2500, x, weights),
            x[None] @ weights[:, None],
            tf.cond(x[0] > 0, lambda: tf.constant(weights), lambda: x),
            tf.while_loop(lambda y: y[0] < x[0] + 8, lambda y: [y + weights + x], [tf.constant(weights)])[0],
            tf.math.real(tf.complex(x, x) * np.complex64(weights + 1j)),
        ]
        return {f"out{number}": result for number, result in enumerate(results)}

    graphferry.convert(graph_of(build, x=([count], tf.float32))).save(tmp_path / f"model{suffix}", fp16=True)
    got = graphferry.load(tmp_path / f"model{suffix}")({"x": x})
    for name, want in build(tf.constant(x)).items():
        np.testing.assert_array_equal(got[f"{name}:0"], want, strict=True)


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_coordinates_are_no_weights(tmp_path, suffix):
    """Float16 has no odd numbers past 2048."""

    def shifted(x):
        return {"y": x + tf.cast(tf.range(3000), tf.float32)}

    graphferry.convert(graph_of(shifted, x=([], tf.float32))).save(file := tmp_path / f"model{suffix}", fp16=True)
    (got,) = graphferry.load(file)({"x": np.float32(1)}).values()
    np.testing.assert_array_equal(got, shifted(tf.constant(1.0))["y"])


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("faint", [np.s_[:], np.s_[2], np.s_[:, 1]])
def test_weights_that_would_vanish_stay_whole(tmp_path, rng, suffix, faint):
    weights, x = rng.tensor((8, 4)), np.eye(8, dtype="float32")
    weights[faint] *= 2e-8
    graph = graph_of(lambda x: {"out": x @ weights}, x=([None, 8], tf.float32))
    with pytest.warns(graphferry.GraphferryWarning, match="stay float32"):
        graphferry.convert(graph).save(tmp_path / f"model{suffix}", fp16=True)
    np.testing.assert_array_equal(
        graphferry.load(tmp_path / f"model{suffix}")({"x": x})["out:0"], tf.matmul(x, weights)
    )
