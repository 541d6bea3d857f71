"""verify names the ops that may lose a NaN on a runtime, and only where they are."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.readers.interface import choose_interface
from graphferry.readers.opening import open_source
from graphferry.targets import ONNX, OPENVINO
from graphferry.verification.nonfinite import nonfinite_notes
from tests.graphs import graph_of

IMAGES = ([2, 4, 4, 1], tf.float32)


def conv(x):
    return tf.nn.conv2d(x, np.ones((2, 2, 1, 1), "float32"), 1, "SAME")


def pool(x):
    return tf.nn.max_pool2d(x, 2, 2, "SAME")


def notes(function, *targets):
    source = open_source(graph_of(lambda x: {"y": function(x), "unused": tf.nn.relu6(conv(x))}, x=IMAGES))
    return list(nonfinite_notes(source, choose_interface(source, None, "y", None), targets))


@pytest.mark.parametrize(
    ("function", "target", "other", "start"),
    [
        (lambda x: pool(conv(x)), ONNX, OPENVINO, "on onnxruntime, MaxPool after a convolution"),
        (lambda x: tf.nn.relu(conv(x)), OPENVINO, ONNX, "on OpenVINO, Relu after a convolution"),
        (lambda x: tf.nn.relu6(tf.nn.relu(conv(x))), OPENVINO, ONNX, "on OpenVINO, Relu or Relu6 after"),
        (lambda x: tf.math.erf(x @ tf.ones([1, 3])), OPENVINO, ONNX, "on OpenVINO, Erf in a layer's GELU"),
        (lambda x: tf.cond(x[0, 0, 0, 0] > 0, lambda: tf.nn.relu(conv(x)), lambda: x), OPENVINO, ONNX, "on OpenVINO"),
    ],
    ids=["pool", "relu", "both", "gelu", "in-a-branch"],
)
def test_each_runtime_is_warned_of_its_own_ops_once(function, target, other, start):
    (note,) = notes(function, target, target)
    assert note.startswith(start)
    assert notes(function, other) == []


@pytest.mark.parametrize("function", [conv, lambda x: pool(tf.nn.relu(tf.math.erf(x)))], ids=["layer", "ops"])
def test_there_is_no_warning_without_the_pair(function):
    assert notes(function, ONNX, OPENVINO) == []


def test_the_warning_is_in_the_report_and_does_not_fail_it():
    report = graphferry.verify(graph_of(lambda x: {"y": tf.nn.relu(conv(x))}, x=IMAGES))
    assert report.ok
    assert "warning: on OpenVINO, Relu after a convolution turns NaN into 0" in str(report)
