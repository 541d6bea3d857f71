"""Files for older runtimes: opsets from 13, and the lowest IR version of each."""

import numpy as np
import onnx
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import TABLE, graph_of, lookup_then_maths


def stitch_and_normalize(ids, x):
    rows = tf.dynamic_stitch([ids], [x])
    mean, variance = tf.nn.moments(rows, [-1], keepdims=True)
    ragged = tf.gather(tf.RaggedTensor.from_row_splits(TABLE, [0, 1, 1, 4]), ids)
    return {
        "normalized": (rows - mean) * tf.math.rsqrt(variance + 1e-3),
        "turned": tf.reshape(x, [3, tf.shape(x)[0]]),
        "values": ragged.flat_values,
        "greatest": tf.reduce_max(rows, 1),
    }


@pytest.mark.parametrize("opset", range(13, 24))
def test_the_ir_version_is_the_lowest_for_the_opset(opset):
    proto = graphferry.convert(graph_of(lookup_then_maths, ids=([None], tf.int64))).to_onnx(opset=opset)
    onnx.checker.check_model(proto, full_check=True)
    assert [(each.domain, each.version) for each in proto.opset_import] == [("", opset)]
    assert proto.ir_version == onnx.helper.find_min_ir_version_for(proto.opset_import)


@pytest.mark.grid(target="onnx", device="CPU", precision="FP32", shapes="static")
@pytest.mark.parametrize("opset", [13, 16, 23])
def test_each_form_gives_tensorflows_answer_or_error(check, opset):
    check._setting.opset = opset
    graph = graph_of(stitch_and_normalize, ids=([None], tf.int32), x=([None, 3], tf.float32))
    feeds = [{"ids": np.int32(ids), "x": TABLE[: len(ids)]} for ids in ([2, 0, 1, 0], [], [0, -1], [0, 1, 2, 3], [0])]
    check.options(bad_data=True).model(graph, *feeds)


NEWER = {
    "BitwiseXor": (lambda x: tf.bitwise.bitwise_xor(x, 5, name="mix"), tf.int32, 18),
    "ScatterElements": (lambda x: tf.math.unsorted_segment_max(x, [0, 1, 0], 2, name="mix"), tf.float32, 18),
}


@pytest.mark.parametrize("what", NEWER)
def test_a_refusal_names_the_node_and_an_opset_that_works(what):
    function, dtype, needed = NEWER[what]
    graph = graph_of(lambda x: {"y": function(x)}, x=([3], dtype))
    with pytest.raises(graphferry.ConversionError, match=what) as refusal:
        graphferry.convert(graph).to_onnx(opset=13)
    assert (refusal.value.node, refusal.value.advice) == ("mix", f"--opset {needed}")
    assert graphferry.verify(graph, opset=needed).ok
