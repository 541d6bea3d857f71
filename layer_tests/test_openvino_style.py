"""Tests written as OpenVINO writes its own."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.tf2_layer_test_class import CommonTF2LayerTest
from common.tf_layer_test_class import CommonTFLayerTest
from common.utils.tf_utils import mix_array_with_value, mix_two_arrays_with_several_values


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


class TestConventions(CommonTFLayerTest):
    def _prepare_input(self, inputs_info):
        assert self.use_new_frontend
        x = mix_array_with_value(np.ones(inputs_info["x:0"], "float32"), 2)
        x, y = mix_two_arrays_with_several_values(x, x, [[0, np.inf]], np.random.default_rng(0))
        assert np.array_equal(x == 0, np.isinf(y))
        assert set(x.flat) == {0, 1, 2}
        return {"x:0": x, "y:0": y}

    @pytest.mark.xfail(reason="a fault of OpenVINO's")
    @pytest.mark.parametrize("params", [{"function": [tf.math.xlogy]}])
    def test_an_unread_input_and_changed_parameters(self, params, ie_device, precision, ir_version, temp_dir):
        function, spec = params["function"].pop(), ([64], tf.float32)
        net = graph(lambda x, y, _: function(x, y), x=spec, y=spec, unread=spec)
        self._test(net, None, ie_device, precision, ir_version, temp_dir=temp_dir)


class TestKeras(CommonTF2LayerTest):
    def test_dense(self, ie_device, precision, ir_version, temp_dir):
        x = keras.Input([4], name="x")
        self._test(
            keras.Model([x], [keras.layers.Dense(2)(x)]), None, ie_device, precision, temp_dir=temp_dir,
            ir_version=ir_version, input_names=["x"], input_shapes=[[5, 4]], units=2,
        )  # fmt: skip


class TestRetiredFrontEnd(CommonTFLayerTest):
    def test_it_runs_anyway(self, ie_device, precision, ir_version, temp_dir, use_legacy_frontend):
        if not use_legacy_frontend:
            pytest.skip("only that front end has this op")
        self._test(graph(tf.abs, x=([3], tf.float32)), None, ie_device, precision, ir_version, temp_dir=temp_dir)
