import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphferry.cli.commands import app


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
