"""Strings that are picked from a constant are looked up at conversion, and no others."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry

pytestmark = pytest.mark.grid(shapes="dynamic")
NAMES = np.array([b"a", b"", "é".encode(), b"other", b"x" * 70, b"a"], object)
TABLE = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(["é", "a"], np.int64([0, 1])), 9)


@pytest.mark.nightly
def test_picks_of_every_kind(check, rng):
    def function(ids, own):
        picks = tf.gather(NAMES, ids), tf.gather(NAMES.reshape(3, 2), ids // 2), tf.gather(own, ids)
        return [TABLE.lookup(each) for each in (*picks, tf.gather(NAMES, ids[0]), picks[0] + "a")]

    check(function, ids=rng.indices((20,), 6), own=NAMES[::-1])


def test_the_file_holds_no_string():
    function = tf.function(lambda ids: TABLE.lookup(tf.gather(NAMES, ids)), [tf.TensorSpec([None], tf.int32)])
    nodes = graphferry.convert(function).to_onnx().graph.node
    assert not {"LabelEncoder", "Tokenizer", "If", "Loop"} & {node.op_type for node in nodes}
