"""Tests written as OpenVINO writes its own."""

import numpy as np
import pytest
import tensorflow as tf
from common.tf_layer_test_class import CommonTFLayerTest


def graph(function, **specs):
    with tf.Graph().as_default() as built:
        function(*(tf.compat.v1.placeholder(dtype, shape, name) for name, (shape, dtype) in specs.items()))
    return built.as_graph_def()


class TestWithOwnInputs(CommonTFLayerTest):
    def _prepare_input(self, inputs_info, choices):
        table, ids = (name + choices["suffix"] for name in ("table", "ids"))
        assert table in inputs_info
        assert inputs_info[table] == [7, 2]
        inputs_info[table], inputs_info[ids] = np.random.rand(7, 2), np.random.randint(7, size=inputs_info[ids])
        return inputs_info

    @pytest.mark.precommit_tf_fe
    @pytest.mark.nightly
    @pytest.mark.parametrize("suffix", ["", ":0"])
    def test_gather(self, suffix, ie_device, precision, ir_version, temp_dir, use_new_frontend, use_old_api):
        self._test(
            graph(tf.gather, table=(None, tf.float32), ids=([None, 3], tf.int32)), None, ie_device, precision,
            ir_version, temp_dir=temp_dir, use_new_frontend=use_new_frontend, use_old_api=use_old_api,
            kwargs_to_prepare_input={"suffix": suffix}, input_names=["table"], input_shapes=[[7, 2]],
        )  # fmt: skip


class TestWithDrawnInputs(CommonTFLayerTest):
    def test_tanh(self, ie_device, precision, ir_version, temp_dir, use_legacy_frontend):
        self._test(
            graph(tf.tanh, x=([2, 3], tf.float32)), None, ie_device, precision, ir_version, temp_dir=temp_dir,
            use_legacy_frontend=use_legacy_frontend, custom_eps=1e-3, infer_timeout=60,
        )  # fmt: skip
