import gc
import os

import pytest
from hypothesis import HealthCheck, settings

# TensorFlow turns oneDNN on for some CPUs only, and has no kernels for channels first without it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# The IR is verified after each pass, in the processes that tests start too.
os.environ.setdefault("GRAPHFERRY_VERIFY_IR", "1")

pytest_plugins = ["graphferry.testing", "pytester", "ci.changed_tests"]

# Property tests are seeded. ci/nightly chooses the long ones with --hypothesis-profile nightly.
settings.register_profile(
    "precommit",
    max_examples=6,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("nightly", settings.get_profile("precommit"), max_examples=500)
settings.load_profile("precommit")


gc.set_threshold(50_000)


def pytest_collection_finish():
    """TensorFlow and the collected tests are a million objects, which no search for garbage need visit again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Rules for our own tests of bad data and of guards."""
    yield
    patterns = item.funcargs["check"].expected_errors if "check" in item.funcargs else []
    assert not {"", ".*"} & set(patterns), "an expected error names its cause"
    own_marks = getattr(item.function, "pytestmark", [])
    is_all_nightly = any(mark.name == "nightly" and not mark.kwargs for mark in own_marks)
    assert not (patterns and is_all_nightly), "a test that expects an error gates a commit"


@pytest.fixture
def control_flow_v1():
    """Graphs are built with TensorFlow 1's Switch, Merge and TensorArray."""
    import tensorflow as tf

    tf.compat.v1.disable_control_flow_v2()
    yield
    tf.compat.v1.enable_control_flow_v2()
