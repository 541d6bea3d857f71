import os

import pytest
from hypothesis import HealthCheck, settings

# TensorFlow turns oneDNN on for some CPUs only, and has no kernels for channels first without it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# The IR is verified after each pass, in the processes that tests start too.
os.environ.setdefault("GRAPHFERRY_VERIFY_IR", "1")

pytest_plugins = ["graphferry.testing", "pytester"]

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


def pytest_itemcollected(item):
    if item.get_closest_marker("static_at_night") and "static" in item.callspec.id.split("-"):
        item.add_marker(pytest.mark.nightly)


@pytest.fixture
def control_flow_v1():
    """Graphs are built with TensorFlow 1's Switch, Merge and TensorArray."""
    import tensorflow as tf

    tf.compat.v1.disable_control_flow_v2()
    yield
    tf.compat.v1.enable_control_flow_v2()
