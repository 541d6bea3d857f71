"""A mark that keeps costly families within the gate's time."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "static_at_night: of this test's grid, the static shapes run only at night")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        point = getattr(item, "callspec", None) and item.callspec.params.get("_grid_point")
        if point and "static" in point and item.get_closest_marker("static_at_night"):
            item.add_marker(pytest.mark.nightly)
    return (yield)
