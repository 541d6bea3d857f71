"""The fixtures that OpenVINO's own layer-test files ask for."""

from __future__ import annotations

from pathlib import Path

import pytest

from graphferry.testing.checker import Check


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
