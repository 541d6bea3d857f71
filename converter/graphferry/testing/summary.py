"""What a run adds up to: skips by reason, the ops that were tested, and the page with the matrix."""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pytest

from graphferry.api.inspection import supported_ops
from graphferry.targets import TARGETS

_PLUMBING = ("Placeholder", "Const", "Identity", "NoOp", "ReadVariableOp", "VarHandleOp", "AssignVariableOp")


@dataclass
class _Result:
    test: str
    outcome: str  # passed, passed on the CPU, failed, skipped or known gaps
    text: str
    column: str = ""  # the target and device
    ops: list[str] = field(default_factory=list)
    blamed: str = ""  # the op that a failure was traced to

    @property
    def suspects(self) -> list[str]:
        return [self.blamed] if self.blamed else [op for op in self.ops if op not in _PLUMBING] or self.ops


@dataclass
class _Cell:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[int] = field(default_factory=list)  # that were traced to this op, or have no other suspect
    suspected: list[int] = field(default_factory=list)  # that were not traced to any op of their graph


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graphferry")
    group.addoption("--matrix", metavar="FILE.html", help="write a page with the results by op, target and device")
    group.addoption("--require-all-ops", action="store_true", help="fail unless each op passed a test on each target")
    parser.addini("ops_required_on", "the targets that --require-all-ops asks for", "args", list(TARGETS))


def pytest_configure(config: pytest.Config) -> None:
    # Workers send their reports here, so this holds for remote ones too.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Summary(config))


def _outcome(report: pytest.TestReport) -> tuple[str, str]:
    if report.skipped and hasattr(report, "wasxfail"):
        return "known gaps", f"known gap: {report.wasxfail}"
    if report.skipped and isinstance(report.longrepr, tuple | list):
        return "skipped", report.longrepr[2].removeprefix("Skipped: ")
    return report.outcome, report.longreprtext


def _worst_first(row: tuple[str, dict[str, _Cell]]) -> tuple[bool, bool, str]:
    op, cells = row
    return not any(cell.failures for cell in cells.values()), not any(cell.suspected for cell in cells.values()), op


class _Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: dict[str, _Result] = {}
        self._untested: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self._results.setdefault(report.nodeid, _Result(report.nodeid, "passed", ""))
        if not report.passed and result.outcome != "failed":
            result.outcome, result.text = _outcome(report)
        properties = dict(report.user_properties)
        result.column = " ".join(str(properties.get("grid", "")).split("-")[:2])
        result.ops = str(properties.get("ops", "")).split()
        result.blamed = str(properties.get("blamed", ""))
        if result.outcome == "passed" and properties.get("fallback"):
            result.outcome, result.text = "passed on the CPU", f"fallback: {properties['fallback']}"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._results[report.nodeid] = _Result(report.nodeid, "failed", report.longreprtext)

    def _reasons(self) -> list[tuple[str, int]]:
        return Counter(r.text for r in self._results.values() if r.outcome not in ("passed", "failed")).most_common()

    def _find_untested(self) -> list[str]:
        passed = {(op, r.column) for r in self._results.values() if r.outcome == "passed" for op in r.ops}
        ops = sorted(op for family in supported_ops().values() for op in family)
        targets = self._config.getini("ops_required_on")
        return [f"{op} on {t}" for op in ops for t in targets if (op, f"{t} CPU") not in passed]

    def _page_facts(self) -> dict[str, Any]:
        results = sorted(self._results.values(), key=lambda result: result.test)
        failures = [result for result in results if result.outcome == "failed"]
        numbers = {failure.test: number for number, failure in enumerate(failures)}
        # A test that was skipped whole built no graph, but its other points of the grid did.
        siblings = defaultdict(set)
        for result in results:
            siblings[result.test.partition("[")[0]].update(result.ops)
        rows: dict[str, dict[str, _Cell]] = defaultdict(lambda: defaultdict(_Cell))
        for result in filter(lambda result: result.column, results):
            if result.outcome == "failed":
                for op in result.suspects:
                    cell = rows[op][result.column]
                    (cell.suspected if result.suspects[1:] else cell.failures).append(numbers[result.test])
                continue
            for op in result.ops or (siblings[result.test.partition("[")[0]] if result.outcome != "passed" else ()):
                rows[op][result.column].counts[result.outcome] += 1
        shown = ("graphferry", "tensorflow", "onnxruntime", "openvino")
        versions = {f"{each.name} {each.version}" for each in distributions() if each.name in shown}
        return {
            "totals": Counter(result.outcome for result in results),
            "about": ", ".join([*sorted(versions), f"seed {self._config.getoption('seed')}"]),
            "columns": sorted({result.column for result in results} - {""}),
            "rows": sorted(rows.items(), key=_worst_first),
            "nonce": secrets.token_hex(16),
            "failures": failures,
            "reasons": self._reasons(),
            "untested": self._untested,
        }

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.getoption("require_all_ops"):
            self._untested = self._find_untested()
            if self._untested and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if page := self._config.getoption("matrix"):
            from graphferry.support.pages import write_page

            write_page("matrix.html", Path(page), **self._page_facts())

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if reasons := self._reasons():
            terminalreporter.section("skips, known gaps and fallbacks")
            for reason, count in reasons:
                terminalreporter.line(f"{count:6}  {reason}")
        if self._untested:
            terminalreporter.section("ops with no passing test", red=True)
            terminalreporter.line(", ".join(self._untested))
