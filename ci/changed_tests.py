"""A pytest plug-in for --changed: run only the tests that the working tree's changes can affect.

Every run notes in pytest's cache which ops each test has converted. Tools that trace coverage cannot tell that, as a
layer test converts in a child process.
"""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from graphferry.frontends.stablehlo import registry as stablehlo
from graphferry.frontends.tensorflow.registry import OPS
from graphferry.frontends.tflite.registry import OPS as LITE_OPS

_CACHE_KEY = "graphferry/ops-by-test"
_IS_COMPLETE = "graphferry/has-run-the-whole-gate"  # until then, --changed runs everything
_REGISTRIES = (OPS, LITE_OPS, stablehlo.OPS, stablehlo.ELEMENTWISE)
_DIALECTS = ("tensorflow", "tflite", "stablehlo")
_OP_PACKAGES = ("graphferry.oplib.", *(f"graphferry.frontends.{dialect}.ops." for dialect in _DIALECTS))
_PACKAGE_ROOT = Path("converter")


@dataclass
class Affected:
    everything: bool = False
    paths: set[str] = field(default_factory=set)  # test files, and folders of them
    ops: set[str] = field(default_factory=set)


def changed_files(root):
    """Against the last commit, new files included."""
    commands = ["diff", "--name-only", "-z", "--no-renames", "HEAD"], ["ls-files", "-z", "-o", "--exclude-standard"]
    listed = (subprocess.check_output(["git", *command], cwd=root, text=True) for command in commands)
    return [Path(name) for text in listed for name in text.split("\0") if name]


def ops_built_on(module):
    """The ops whose translators this module is part of, or None if anything else imports it."""
    import grimp

    imports = grimp.build_graph("graphferry", cache_dir=None)
    if module not in imports.modules:
        return None
    users = {module, *imports.find_downstream_modules(module)}
    if not all(user.startswith(_OP_PACKAGES) for user in users):
        return None
    return {op for registry in _REGISTRIES for op, translator in registry.all().items() if translator.module in users}


def affected_by(files):
    affected = Affected()
    for file in files:
        is_python = file.suffix == ".py"
        if file.suffix in (".md", ".svg"):
            affected.paths.add("tests/docs")
        elif is_python and file.name.startswith("test_"):
            affected.paths.add(file.as_posix())
        elif is_python and file.is_relative_to(_PACKAGE_ROOT):
            ops = ops_built_on(".".join(file.relative_to(_PACKAGE_ROOT).with_suffix("").parts))
            affected.everything |= not ops
            affected.ops.update(ops or ())
        else:
            affected.everything = True
    return affected


class Selection:
    def __init__(self, affected, ops_by_test):
        self._paths = [Path(each) for each in affected.paths]
        self._tests = {test for test, ops in ops_by_test.items() if affected.ops.intersection(ops.split())}
        self._files = {test.partition("::")[0] for test in self._tests}

    def _is_changed(self, file):
        return any(map(Path(file).is_relative_to, self._paths))

    def has_file(self, file):
        return file in self._files or self._is_changed(file)

    def has_test(self, test):
        return test in self._tests or self._is_changed(test.partition("::")[0])


_SELECTION = pytest.StashKey[Selection | None]()


def pytest_addoption(parser):
    parser.addoption("--changed", action="store_true", help="run only the tests that uncommitted changes can affect")


def pytest_configure(config):
    config.stash[_SELECTION] = None
    if not hasattr(config, "cache"):
        return
    if config.getoption("changed") and config.cache.get(_IS_COMPLETE, False):
        affected = affected_by(changed_files(config.rootpath))
        if not affected.everything:
            config.stash[_SELECTION] = Selection(affected, config.cache.get(_CACHE_KEY, {}))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config))


def pytest_ignore_collect(collection_path, config):
    selection = config.stash[_SELECTION]
    if selection and collection_path.name.startswith("test_") and collection_path.is_file():
        return not selection.has_file(collection_path.relative_to(config.rootpath).as_posix()) or None
    return None


def pytest_collection_modifyitems(config, items):
    if selection := config.stash[_SELECTION]:
        config.hook.pytest_deselected(items=[item for item in items if not selection.has_test(item.nodeid)])
        items[:] = [item for item in items if selection.has_test(item.nodeid)]


@pytest.fixture(autouse=True)
def _note_translated_ops(request, monkeypatch):
    """For the tests that convert in their own process."""
    found = set()
    for registry in _REGISTRIES:
        monkeypatch.setattr(registry, "find", lambda op, find=registry.find: found.add(op) or find(op))
    yield
    request.node.user_properties.append(("ops translated here", " ".join(sorted(found))))


class _Recorder:
    def __init__(self, config):
        self._config, self._ops_by_test = config, {}

    def pytest_runtest_logreport(self, report):
        if report.when == "teardown":
            ops = {op for name, text in report.user_properties if name.startswith("ops") for op in text.split()}
            self._ops_by_test[report.nodeid] = " ".join(sorted(ops))

    def pytest_sessionfinish(self, session):
        config, option = self._config, self._config.option
        config.cache.set(_CACHE_KEY, config.cache.get(_CACHE_KEY, {}) | self._ops_by_test)
        is_narrowed = option.file_or_dir or option.keyword or option.shard or option.target or option.shapes
        has_finished = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and not option.maxfail
        if has_finished and self._ops_by_test and not (is_narrowed or config.stash[_SELECTION]):
            config.cache.set(_IS_COMPLETE, True)
        if option.changed and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
