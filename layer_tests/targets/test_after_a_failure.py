"""A bad request resizes tensors that its later nodes never see. The good request after it must not notice."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(shapes="dynamic", target="openvino", precision="FP32")

TABLE = np.arange(640, dtype="float32").reshape(10, 64) / 640
STEPS = {
    "softmax": tf.nn.softmax,
    "product": lambda x: tf.matmul(x, x, transpose_b=True),
    "dense": lambda x: x @ TABLE.T,
    "transpose": tf.transpose,
    "broadcast": lambda x: tf.broadcast_to(x, [2, tf.shape(x)[0], 64]),
    "concat": lambda x: tf.concat([x, x], 1),
    "cast": lambda x: tf.cast(x, tf.int32),
    "cumsum": tf.cumsum,
    "fused": lambda x: tf.tanh(x) * x + tf.abs(x),
    "gather": lambda x: tf.gather(x, [3, 1], axis=1),
    "gather_nd": lambda x: tf.gather_nd(x, [[1, 2]]),
    "branch": lambda x: tf.cond(tf.shape(x)[0] > 1, lambda: x * 2, lambda: x),
    "where": tf.where,
    "sum": lambda x: tf.reduce_sum(x, 1),
    "reshape": lambda x: tf.reshape(x, [-1, 8]),
    "scatter": lambda x: tf.tensor_scatter_nd_add(x, [[1, 2]], [5.0]),
    "slice": lambda x: x[:, 1::2],
}
AT_PRECOMMIT = ("softmax", "product")


@pytest.mark.parametrize("step", [name if name in AT_PRECOMMIT else nightly(name) for name in STEPS])
@pytest.mark.parametrize("sized_by", ["data", "shapes"])
def test_a_reader_behind_the_check(check, rng, step, sized_by):
    def serve(x, keep, ids):
        rows = tf.boolean_mask(x, keep) if sized_by == "data" else x
        return {"before": rows + 1, "checked": tf.gather(TABLE, ids) + tf.reduce_sum(rows), "later": STEPS[step](rows)}

    def request(rows, last_id):
        length = 1000 if sized_by == "data" else rows
        return {"x": rng.tensor((length, 64), low=0), "keep": np.arange(length) < rows, "ids": np.int32([0, last_id])}

    specs = [tf.TensorSpec([None, 64]), tf.TensorSpec([None], tf.bool), tf.TensorSpec([None], tf.int32)]
    requests = request(3, 1), request(900, 99), request(3, 2), request(2, 99), request(3, 3)
    check.options(bad_data=True).model(tf.function(serve, specs), *requests)
