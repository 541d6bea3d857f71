"""Ties in TopK around the sizes from which OpenVINO gets its unstable sort: rows of 65, and a k of 3."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

pytestmark = pytest.mark.grid(target="openvino")


@pytest.mark.nightly
@pytest.mark.parametrize("length", [64, 65, nightly(66)])
@pytest.mark.parametrize("dtype", ["float32", nightly("int32")])
def test_thresholds(check, rng, length, dtype):
    def trial(*tied_ranks):
        x = np.tile(-np.arange(length), (2, 1))
        for rank in tied_ranks:
            x[1, rank] = x[1, rank - 1]
        return {"x": rng.permuted(x, axis=1).astype(dtype)}

    counts = sorted({2, 3, 64, length})
    # No tie; one within the first k; one across the cut; one just past it; and nothing but ties.
    trials = [trial(), trial(1), trial(2), trial(3), trial(4), trial(length - 1), trial(*range(1, length))]
    check_each(check, lambda x: [tf.math.top_k(x, k) for k in counts], *trials)


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("length", [46_340, 46_341])
def test_rows_whose_keys_just_fit_32_bits(check, rng, length):
    x = rng.permutation(length).astype("float32")
    x[x < 4] = 0
    check(lambda x: tf.math.top_k(x, length), x=x)
