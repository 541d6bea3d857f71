"""The gathers that must really run on a GPU. Elsewhere a missing kernel is a skip; here it is a failure."""

from functools import partial

import pytest
import tensorflow as tf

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
    try:
        check(function, params=rng.tensor((4, 5, 6), dtype), indices=rng.indices(shape, below=limit))
    except pytest.skip.Exception as skipped:
        pytest.fail(skipped.msg)
