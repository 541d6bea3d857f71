"""Distinct rows around the 4 columns from which OpenVINO gets a loop."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(target="openvino")


def distinct_rows(x):
    return tf.raw_ops.UniqueWithCountsV2(x=x, axis=[0])


@pytest.mark.parametrize("width", [nightly(1), 4, 5])
def test_rows_that_differ_in_one_column(check, rng, width):
    rows = np.vstack([np.eye(width), np.zeros((1, width))]).astype("int32")
    x = rng.permutation(np.tile(rows, (2, 1)))
    check(lambda x: [distinct_rows(x), distinct_rows(x[:1]), distinct_rows(x[:0])], x=x)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("width", [2, nightly(4), 5])
def test_a_width_that_is_open_but_at_most_4(check, rng, width):
    check(lambda x: distinct_rows(x[:, :4]), x=rng.tensor((12, width), "int32", 0, 2))


@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("count", [46_340, 46_341])
def test_rows_whose_keys_just_fit_32_bits(check, rng, count):
    check(distinct_rows, x=np.int32([rng.permutation(count), rng.permutation(count)]).T)
