"""Run OpenVINO's own TensorFlow layer tests as they are: their fixtures, marks and imports."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from graphferry.testing.checker import Check
from graphferry.testing.openvino_style.base_classes import CommonLayerTest
from graphferry.testing.openvino_style.modules import StandInFinder


def pytest_configure(config: pytest.Config) -> None:
    for mark in ("special_xfail", "timeout"):
        config.addinivalue_line("markers", f"{mark}: used by OpenVINO's layer tests")
    finder = StandInFinder()
    sys.meta_path.append(finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder))


def _own_containers(value: Any) -> Any:
    if type(value) is dict:
        return {key: _own_containers(each) for key, each in value.items()}
    return type(value)(map(_own_containers, value)) if type(value) in (list, tuple) else value


def pytest_itemcollected(item: pytest.Item) -> None:
    if not isinstance(item, pytest.Function) or not issubclass(item.cls or object, CommonLayerTest):
        return
    # Their xfail marks describe OpenVINO's faults, and say nothing of ours.
    for node in item.listchain()[-2:]:
        node.own_markers[:] = [mark for mark in node.own_markers if mark.name != "xfail"]
    # Some tests change their parameters, as they expect to run once and not on each target.
    if hasattr(item, "callspec"):
        item.callspec.params.update(_own_containers(item.callspec.params))


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """A test that skips itself under one of OpenVINO's front ends is told that it has the other."""
    try:
        return (yield)
    except pytest.skip.Exception:
        given = pyfuncitem.funcargs
        arguments = {name: given[name] for name in inspect.signature(pyfuncitem.obj).parameters if name in given}
        other = {name: not arguments[name] for name in ("use_new_frontend", "use_legacy_frontend") if name in arguments}
        if not other or not issubclass(pyfuncitem.cls or object, CommonLayerTest):
            raise
    pyfuncitem.obj(**arguments | other)
    return True


@pytest.fixture
def ie_device(check: Check) -> str:
    return check.device


@pytest.fixture
def precision(check: Check) -> str:
    return check.precision


@pytest.fixture
def ir_version() -> int:
    return 11


@pytest.fixture
def temp_dir(tmp_path: Path) -> str:
    return str(tmp_path)


# These choose among OpenVINO's own front ends and APIs, so they have no effect here.
@pytest.fixture
def use_new_frontend() -> bool:
    return True


@pytest.fixture
def use_old_api() -> bool:
    return False


@pytest.fixture
def use_legacy_frontend() -> bool:
    return False
