"""Which tests run: the gates' marks, shards, and known gaps."""

from __future__ import annotations

import re
import tomllib
import zlib

import pytest

from graphferry.testing.grid import grid_point


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("graphferry").addoption("--shard", metavar="K/N", help="run the Kth of N shares of the tests")
    parser.addini("known_gaps", "a TOML file from patterns of test ids (* is a wildcard) to why they fail")


def pytest_configure(config: pytest.Config) -> None:
    for line in (
        "precommit: runs before every commit; a test with no gate's mark gets this one",
        "precommit_tf_fe: the same as precommit, in OpenVINO's layer tests",
        "nightly(target=, device=, precision=, shapes=): runs only at night; with keywords, on those choices",
        "outside_grid: none of the test's grid is selected",
    ):
        config.addinivalue_line("markers", line)


def _shard(config: pytest.Config) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", config.getoption("shard") or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise pytest.UsageError("write --shard as K/N, with K from 1 to N")
    return int(match[1]) - 1, int(match[2])


def _known_gaps(config: pytest.Config) -> list[tuple[re.Pattern[str], str]]:
    if not (name := config.getini("known_gaps")):
        return []
    gaps = tomllib.loads((config.rootpath / name).read_text(encoding="utf-8-sig"))
    return [(re.compile(re.escape(pattern).replace(r"\*", ".*")), reason) for pattern, reason in gaps.items()]


def _is_nightly(item: pytest.Item) -> bool:
    point = grid_point(item)
    marks = item.iter_markers("nightly")
    return any(all(point.get(axis) in choices.split(",") for axis, choices in mark.kwargs.items()) for mark in marks)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    (share, shares), gaps = _shard(config), _known_gaps(config)
    kept: list[pytest.Item] = []
    dropped: list[pytest.Item] = []
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if "precommit_tf_fe" in marks or not _is_nightly(item):
            item.add_marker(pytest.mark.precommit)
        for pattern, reason in gaps:
            if pattern.search(item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
        is_mine = zlib.crc32(item.nodeid.encode()) % shares == share and "outside_grid" not in marks
        (kept if is_mine else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept
