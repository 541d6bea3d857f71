"""Open sizes have names in an ONNX file, as other tools expect."""

import numpy as np
import onnxruntime
import tensorflow as tf

import graphferry


def serve(a, b):
    return {"twice": a * 2, "sum": a + b, "kept": tf.boolean_mask(a, a[:, 0] > 0)}


def test_only_equal_sizes_share_a_name():
    specs = [tf.TensorSpec([None, 3], name="a"), tf.TensorSpec([None, 3], name="b")]
    proto = graphferry.convert(tf.function(serve, specs)).to_onnx()
    names = {
        port.name: port.type.tensor_type.shape.dim[0].dim_param for port in (*proto.graph.input, *proto.graph.output)
    }
    assert names == {"a": "a_dim0", "b": "b_dim0", "twice": "a_dim0", "sum": "sum_dim0", "kept": "kept_dim0"}
    feeds = {"a": np.ones((1, 3), "float32"), "b": np.ones((4, 3), "float32")}
    (total,) = onnxruntime.InferenceSession(proto.SerializeToString()).run(["sum"], feeds)
    np.testing.assert_array_equal(total, serve(**feeds)["sum"])
