"""The source, as one verification sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from graphferry.frontends.base import Oracle
from graphferry.support.isolation import Worker
from graphferry.verification.budget import Budget
from graphferry.verification.compare.criteria import Arithmetic, Criteria
from graphferry.verification.data.requests import Request
from graphferry.verification.history import History
from graphferry.verification.inputs.chosen import Chosen
from graphferry.verification.inputs.files import Files
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding


class Judge(Protocol):
    """Holds the files of one arithmetic to the trials."""

    def criteria(self) -> Criteria: ...

    def accept_near_ties(self, worker: Worker, finding: ModelFinding) -> bool:
        """For one of our own files. Whether the criteria have grown, so that it should be judged again."""

    def locate(self, worker: Worker, finding: ModelFinding, *, real_trials: int) -> None:
        """Add the first wrong node to the finding on one of our own files."""


class Subject(Protocol):
    budget: Budget
    history: History
    has_float64: bool
    notes: list[str]

    @property
    def oracle(self) -> Oracle: ...

    def given_trials(self, requests: Sequence[Request]) -> Chosen: ...

    def with_coverage(self, given: Chosen) -> Chosen: ...

    def made_trials(self, files: Files) -> Chosen: ...

    def judge(self, trials: Sequence[Trial], arithmetic: Arithmetic) -> Judge: ...
