"""The gathers that must really run on a GPU. Elsewhere a fallback to the CPU is only noted; here it is a failure."""

import warnings
from functools import partial

import numpy as np
import pytest
import tensorflow as tf

import graphferry

GATHERS = {
    "Gather": (tf.raw_ops.Gather, (2, 3), 4),
    "GatherV2": (partial(tf.raw_ops.GatherV2, axis=1), (2, 3), 5),
    "GatherV2-batched": (partial(tf.raw_ops.GatherV2, axis=1, batch_dims=1), (4, 3), 5),
    "GatherNd": (tf.raw_ops.GatherNd, (3, 2), 4),
}


@pytest.mark.grid(device="GPU")
@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize("op", GATHERS)
def test_runs_on_the_gpu(check, rng, op, dtype):
    function, shape, limit = GATHERS[op]
    check(function, params=rng.tensor((4, 5, 6), dtype), indices=rng.indices(shape, below=limit))
    assert check._setting.fallbacks == []


@pytest.mark.grid(target="onnx", device="GPU")
def test_64_bit_ids_keep_their_high_word(check):
    def lookup(ids, rows):
        chosen = tf.gather(ids, rows)
        return chosen, chosen + 1, tf.equal(chosen, 5), tf.gather(ids, chosen // 2**40)

    check(lookup, ids=np.int64([5, 2**32 + 5, 2**41 + 3]), rows=np.int64([1, 0, 2]))
    check.raises("index", tf.raw_ops.Gather, params=np.float32([1, 2]), indices=np.int64([2**32 + 1]))


@pytest.mark.grid(target="onnx", device="GPU", precision="FP32", shapes="static")
def test_load_warns_of_checks_that_raise(check, tmp_path):
    specs = tf.TensorSpec([3], name="x"), tf.TensorSpec([2], tf.int32, name="ids")
    model = graphferry.convert(tf.function(lambda x, ids: tf.gather(x, ids)).get_concrete_function(*specs))
    model.save(file := tmp_path / "model.onnx")
    with pytest.warns(graphferry.GraphferryWarning, match="--check-output"):
        graphferry.load(file, "gpu")
    model.save(file, check_output=True)
    with warnings.catch_warnings(action="error"), pytest.raises(graphferry.RunError, match="index"):
        graphferry.load(file, "gpu")({"x": np.float32([1, 2, 3]), "ids": np.int32([0, -1])})
