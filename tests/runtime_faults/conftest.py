"""These tests fail when a runtime is fixed, which is news for the nightly run and no reason to stop a commit."""

import pytest


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.nightly)
