"""The fixtures, and the grid of targets, devices, precisions and shapes that they vary over."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from graphferry.runtime.backends.base import Device
from graphferry.runtime.loading import devices_of
from graphferry.support.isolation import Worker
from graphferry.support.options import DEFAULT_OPSET
from graphferry.targets import TARGETS
from graphferry.testing.checker import Check, Setting
from graphferry.testing.lite import MODES
from graphferry.testing.random_data import Rng

# Each axis: its choices, those that run by default, and the variable that also selects it.
_AXES: dict[str, tuple[list[str], list[str], str]] = {
    "target": (list(TARGETS), list(TARGETS), ""),
    "device": (["CPU", "GPU"], ["CPU", "GPU"], "TEST_DEVICE"),
    "precision": (["FP32", "FP16"], ["FP32"], "TEST_PRECISION"),
    "shapes": (["static", "dynamic"], ["static", "dynamic"], ""),
}
_WORKER = pytest.StashKey[Worker]()
_GPUS = pytest.StashKey[dict[str, Device]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graphferry")
    for axis, (choices, default, _) in _AXES.items():
        group.addoption(f"--{axis}", help=f"any of {','.join(choices)} (default: {','.join(default)})")
    group.addoption("--seed", type=int, default=0, help="the seed of the rng fixture (default: 0)")
    group.addoption("--keep", default=".graphferry/failures", help="where a failing test's files are kept")
    group.addoption("--record", help="record each passing case in this folder, for graphferry replay")
    group.addoption("--case", help="the folder that graphferry.testing.rerun checks")
    group.addoption("--check-output", action="store_true", help="convert with --check-output, as for a GPU")
    group.addoption("--opset", type=int, default=DEFAULT_OPSET, help="the ONNX opset (default: %(default)s)")
    group.addoption("--skip-pass", help="leave out these optimisations, or all")
    group.addoption("--lite", choices=MODES, help="send each function through TensorFlow's Lite converter")
    group.addoption("--hang-after", type=float, default=120, help="seconds after which a runtime counts as hung")


def _asked(config: pytest.Config, axis: str) -> list[str]:
    choices, _, variable = _AXES[axis]
    text = config.getoption(axis) or os.environ.get(variable, "")
    by_lower_case = {choice.lower(): choice for choice in choices}
    words = [word.strip() for word in re.split("[,;]", text) if word.strip()]
    if unknown := [word for word in words if word.lower() not in by_lower_case]:
        raise pytest.UsageError(f"'{unknown[0]}' is no {axis}; choose from {', '.join(choices)}")
    return list(dict.fromkeys(by_lower_case[word.lower()] for word in words))


def _selected(config: pytest.Config, axis: str) -> list[str]:
    return _asked(config, axis) or _AXES[axis][1]


def _gpu(config: pytest.Config, target: str) -> Device:
    found = config.stash.setdefault(_GPUS, {})
    if target not in found:
        found[target] = config.stash[_WORKER].call(devices_of, TARGETS[target])[1]
    return found[target]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "grid(target=, device=, precision=, shapes=): run on these choices only")
    config.stash[_WORKER] = Worker()
    config.add_cleanup(config.stash[_WORKER].close)
    for axis in _AXES:
        _asked(config, axis)
    for target in _selected(config, "target") if "GPU" in _asked(config, "device") else ():
        if (gpu := _gpu(config, target)).name is None:
            raise pytest.UsageError(f"a GPU was asked for, but {target} has none. Choose a --target, or: {gpu.advice}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_grid_point" not in metafunc.fixturenames:
        return
    axes = {axis: _selected(metafunc.config, axis) for axis in _AXES}
    # A test with a graph of its own does not vary its shapes.
    if "ie_device" in metafunc.fixturenames:
        axes["shapes"] = ["static"] if "static" in axes["shapes"] else []
    for mark in metafunc.definition.iter_markers("grid"):
        for axis, allowed in mark.kwargs.items():
            axes[axis] = [choice for choice in axes[axis] if choice in allowed.split(",")]
    points = []
    for point in itertools.product(*axes.values()):
        target, device = point[:2]
        if device != "GPU" or _gpu(metafunc.config, target).name is not None:
            points.append(pytest.param(point, id="-".join(point)))
    outside = pytest.param(None, id="unselected", marks=pytest.mark.outside_grid)
    metafunc.parametrize("_grid_point", points or [outside])


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    reports = (report for outcome in ("passed", "failed") for report in terminalreporter.stats.get(outcome, ()))
    if _asked(config, "device") or not any("grid" in dict(report.user_properties) for report in reports):
        return
    if absent := [target for target in _selected(config, "target") if _gpu(config, target).name is None]:
        terminalreporter.line(f"not run on a GPU: there is none for {' or '.join(absent)}; see graphferry devices")


def _point_of(item: pytest.Item) -> tuple[str, ...]:
    return (item.callspec.params.get("_grid_point") if hasattr(item, "callspec") else None) or ()


def grid_point(item: pytest.Item) -> dict[str, str]:
    """Its choice on each axis, or nothing for a test outside the grid."""
    return dict(zip(_AXES, _point_of(item), strict=False))


def pytest_itemcollected(item: pytest.Item) -> None:
    if point := _point_of(item):
        item.user_properties.append(("grid", "-".join(point)))


@pytest.fixture
def check(request: pytest.FixtureRequest, _grid_point: tuple[str, str, str, str]) -> Iterator[Check]:
    """Holds a function's converted graph to TensorFlow's answer."""
    config, title = request.config, request.node.nodeid
    seed, record = config.getoption("seed"), config.getoption("record")
    choices = " ".join(f"--{axis} {choice}" for axis, choice in zip(_AXES, _grid_point, strict=True))
    choices += " --check-output" if (check_output := config.getoption("check_output")) else ""
    choices += f" --opset {opset}" if (opset := config.getoption("opset")) != DEFAULT_OPSET else ""
    choices += f" --skip-pass {skip_pass}" if (skip_pass := config.getoption("skip_pass")) else ""
    choices += f" --lite {lite}" if (lite := config.getoption("lite")) else ""
    test = shlex.quote(os.path.relpath(request.node.path) + title[title.index("::") :])
    repeat = f"seed:   {seed}\nrepeat: pytest {test} {choices} --seed {seed}"
    folders = Path(config.getoption("keep")), Path(record) if record else None
    timeout = config.getoption("hang_after")
    setting = Setting(*_grid_point, config.stash[_WORKER], title, repeat, *folders, timeout, check_output, opset=opset)
    setting.skip_pass, setting.lite = skip_pass, lite
    yield Check(setting)
    request.node.user_properties.append(("ops", " ".join(sorted(setting.ops))))
    request.node.user_properties.append(("ops that fail", " ".join(sorted(setting.ops_that_fail))))
    request.node.user_properties.append(("blamed", setting.blamed))
    request.node.user_properties.append(("fallback", next(iter(setting.fallbacks), "")))


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> Rng:
    """Seeded by --seed and the test's own parameters, so every point of the grid gets the same data."""
    name = request.node.name.replace("-".join(_point_of(request.node)), "")
    return Rng(np.random.PCG64([request.config.getoption("seed"), zlib.crc32(name.encode())]))
