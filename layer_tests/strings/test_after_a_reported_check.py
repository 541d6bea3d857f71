"""With --check-output, the strings that a model returns are made even after a check has failed."""

import numpy as np
import pytest
import tensorflow as tf

pytestmark = pytest.mark.grid(target="openvino", precision="FP32", shapes="static")
WORDS = np.array([["ab", "ferry", "b"], ["", "a", "größe"]], object)


def test_offsets_and_bytes_from_different_stages(check):
    def serve(words, ids, keep):
        shared = tf.raw_ops.DenseToDenseSetOperation(set1=words, set2=WORDS, set_operation="intersection")[1]
        rows = tf.matmul(tf.boolean_mask(ids, keep), np.int64([[6], [4]]))
        return shared, rows * rows

    feeds = {"words": WORDS[:, ::-1], "ids": np.int64([[1, 2], [2**40, 3]]), "keep": np.array([False, True])}
    check.options(check_output=True).refuses("32 bits", serve, **feeds)
