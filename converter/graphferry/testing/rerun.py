"""Checks a kept case again: pytest --pyargs graphferry.testing.rerun -p graphferry.testing --case FOLDER."""

from __future__ import annotations

from pathlib import Path

import pytest

from graphferry.testing.checker import Check
from graphferry.verification.recording import cases


@pytest.mark.grid(shapes="static")
def test_case(check: Check, pytestconfig: pytest.Config) -> None:
    folder = Path(pytestconfig.getoption("case") or "")
    if not (folder / cases.GRAPH).is_file():
        pytest.fail(f"give --case a folder that holds a {cases.GRAPH}", pytrace=False)
    trials = cases.read_case(folder).trials
    check.model(folder / cases.GRAPH, *(trial.inputs for trial in trials), outputs=list(trials[0].expected or ()))
