"""UnravelIndex."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.nightly(shapes="static")


@pytest.mark.parametrize(("indices", "dtype"), [([0, 23, 7], "int32"), nightly(17, "int64")])
def test_unravel_index(check, indices, dtype):
    check(tf.raw_ops.UnravelIndex, indices=np.array(indices, dtype), dims=np.array([2, 3, 4], dtype))


@pytest.mark.parametrize(
    ("cause", "indices", "dims"),
    [("is not in", [24], [2, 3, 4]), ("is not in", [-1], [2]), ("not positive", [0], [2, 0]), ("scalar", [[1]], [2])],
)
def test_bad_operands(check, cause, indices, dims):
    check.raises(cause, tf.raw_ops.UnravelIndex, indices=indices, dims=dims)
