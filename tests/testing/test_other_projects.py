"""The plug-in in a project that has no `common` folder."""

import pytest

FILE = """
import pytest
import tensorflow as tf
from common.layer_test_class import check_ir_version
from common.tf_layer_test_class import CommonTFLayerTest
from unit_tests.utils.graph import build_graph

class TestOp(CommonTFLayerTest):
    @pytest.mark.xfail(reason="theirs")
    @pytest.mark.parametrize("op", [tf.abs, tf.random.shuffle])
    def test(self, op, ie_device, precision, ir_version, temp_dir):
        assert check_ir_version(10, None, ir_version)
        pytest.xfail("theirs")
        with tf.Graph().as_default() as graph:
            op(tf.compat.v1.placeholder(tf.float32, [9], "x"))
        self._test(graph.as_graph_def(), build_graph({}, []), ie_device, precision, ir_version, temp_dir=temp_dir)
"""


@pytest.mark.nightly
def test_a_right_answer_passes_and_any_other_fails(pytester, monkeypatch):
    monkeypatch.delenv("TEST_DEVICE", raising=False)
    pytester.makeconftest('pytest_plugins = ["graphferry.testing"]')
    pytester.makepyfile(FILE)
    pytester.runpytest_subprocess("--strict-markers", "-k", "CPU").assert_outcomes(passed=2, failed=2)
