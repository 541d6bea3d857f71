import json
import os
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from graphferry.cli.commands import app
from graphferry.support.isolation import Worker


@pytest.fixture
def example():
    return Path(__file__).parents[1] / "fixtures" / "gather_v2.pbtxt"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


@pytest.fixture(scope="session")
def _lend_a_worker():
    """One child process serves every test from which a new one would inherit the same."""
    worker, last = Worker(), None

    def lend():
        nonlocal last
        environment = {name: text for name, text in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        inherited = environment, list(sys.path), os.sched_getaffinity(0)
        if inherited != last:
            worker.close()
            last = inherited
        worker.call(os.chdir, os.getcwd())
        return SimpleNamespace(call=worker.call, close=lambda: None)

    with closing(worker):
        yield lend


@pytest.fixture(autouse=True)
def _share_the_runtimes_process(_lend_a_worker, monkeypatch):
    """Starting it is half of the time of a small `verify` or `replay`."""
    for module in ("run", "recording.replay"):
        monkeypatch.setattr(f"graphferry.verification.{module}.Worker", _lend_a_worker)
