"""What a verification found. The text, the JSON and the page all come from here."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from graphferry.support.errors import printable
from graphferry.verification.compare.arrays import Comparison, Tolerance

_LONGEST_NAME = 40  # of a node in a warning; the page and the JSON have all of it


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


@dataclass
class OutputFinding:
    name: str
    tolerance: Tolerance
    comparison: Comparison  # over all trials
    trial: int | None = None  # the first that differs, counted from 1
    follows_scale: bool = False  # atol is then only the starting point
    drowned: bool = False  # it passed with rounding errors about as large as its values


@dataclass
class Divergence:
    node: str
    op: str
    detail: str
    case: str | None = None  # the folder that holds the node with its inputs
    advice: str = ""
    merged: list[str] = field(default_factory=list)  # the nodes before it whose values are not in the file
    fused: bool = False  # no node is wrong by itself: the runtime fuses this one wrongly

    @property
    def heading(self) -> str:
        return "no node is wrong by itself; the runtime fuses wrongly at" if self.fused else "first node that diverges"

    @property
    def others(self) -> str:
        names = ", ".join(["...", *self.merged[-5:]] if len(self.merged) > 5 else self.merged)
        return names and f"or one that was merged into it: {names}"


@dataclass
class ModelFinding:
    file: str
    target: str
    runtime: str = ""
    device: str = ""
    outputs: list[OutputFinding] = field(default_factory=list)
    rejections: int = 0  # trials that TensorFlow rejects, and so does this model
    error: str | None = None  # it did not load, crashed, hung, or failed where TensorFlow does not
    advice: list[str] = field(default_factory=list)
    off_device: list[str] = field(default_factory=list)
    divergence: Divergence | None = None
    milliseconds: float | None = None

    @property
    def ok(self) -> bool:
        compared = bool(self.outputs or self.rejections)
        return self.error is None and compared and all(output.comparison.ok for output in self.outputs)

    @property
    def needed_leeway(self) -> bool:
        return any(output.comparison.margin or output.comparison.near_ties for output in self.outputs)

    def lines(self) -> Iterator[str]:
        yield self.file + (f": {self.runtime} on {self.device}" if self.runtime else "")
        width = max((len(output.name) for output in self.outputs), default=0)
        for output in self.outputs:
            detail = output.comparison.detail
            yield f"  {output.name:{width}}  {output.comparison.verdict}" + (f": {detail}" if detail else "")
        if self.error:
            yield from (f"  {line}" for line in f"failed: {self.error}".splitlines())
        if found := self.divergence:
            yield f"  {found.heading}: {found.node} ({found.op}): {found.detail}"
            if found.others:
                yield f"  {found.others}"
            if found.case:
                yield f"  saved with its inputs: {found.case}"
        yield from (f"  not on the GPU: {stray}" for stray in self.off_device)
        yield from (f"  try:  {advice}" for advice in [*self.advice, *filter(None, [found and found.advice])])

    def to_dict(self) -> dict[str, Any]:
        outputs = []
        for output in self.outputs:
            facts = {"name": output.name, **asdict(output.comparison), "trial": output.trial}
            # JSON has no infinity, which is the error of a NaN against a number.
            largest = output.comparison.largest_error if math.isfinite(output.comparison.largest_error) else None
            outputs.append({**facts, "largest_error": largest, **output.tolerance._asdict()})
        return {"ok": self.ok, **asdict(self), "outputs": outputs}


@dataclass
class Gap:
    node: str
    op: str
    never: list[str]  # such as "above 6"

    def __str__(self) -> str:
        shown = [*self.never[:3], "..."] if len(self.never) > 3 else self.never
        node = self.node if len(self.node) <= _LONGEST_NAME else f"...{self.node[-_LONGEST_NAME:]}"
        return f"{node} ({self.op}) was never {' or '.join(shown)}"


@dataclass
class Coverage:
    decisions: int  # the clips, comparisons, slices and branches that the inputs have a say in
    gaps: list[Gap]  # those that no trial took to one of their sides
    ids: dict[str, list[int]] = field(default_factory=dict)  # for an input of ids or keys: how many were used, of all

    def __str__(self) -> str:
        used, count = (sum(pair[i] for pair in self.ids.values()) for i in (0, 1))
        parts = []
        if self.decisions:
            parts.append(f"each side of {self.decisions - len(self.gaps)} of {_counted(self.decisions, 'decision')}")
        if count:
            parts.append(f"{used:,} of {count:,} ids")
        return ", ".join(parts)


@dataclass
class Findings:
    source: str
    seed: int | None  # None for the user's own data
    trials: list[dict[str, list[int]]]  # the shapes of each trial's inputs
    models: list[ModelFinding]
    warnings: list[str]
    versions: dict[str, str]
    tensorflow_milliseconds: float | None = None
    coverage: Coverage | None = None
    framework: str = "TensorFlow"  # that ran the source, and took `tensorflow_milliseconds`
    timed_trial: int = 1
    warm_up_trials: int = 0  # the first so many are the model's own warm-up requests

    @property
    def ok(self) -> bool:
        return all(model.ok for model in self.models)

    @property
    def verdict(self) -> str:
        inputs = "the given data" if self.seed is None else f"seed {self.seed}"
        if self.warm_up_trials:
            inputs = f"{self.warm_up_trials} from the model's warm-up requests, {inputs}"
        source = f"{self.framework} {self.versions[self.framework.lower()]}"
        trials = f"{_counted(len(self.trials), 'trial')}, {inputs}"
        wrong = [model.file for model in self.models if not model.ok]
        if not wrong:
            skipped = {o.name for model in self.models for o in model.outputs if o.comparison.verdict == "not compared"}
            outputs = "every output that is not random" if skipped else "every output"
            return f"ok: {outputs} matches {source} ({trials})"
        return f"FAILED: {', '.join(wrong)} did not match {source} ({trials})"


class Report:
    """What `verify` returns. Print it for the command line's text."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @property
    def ok(self) -> bool:
        return self._findings.ok

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """The facts that `--json` prints."""
        return {"ok": self.ok, **asdict(self._findings), "models": [model.to_dict() for model in self._findings.models]}

    def __str__(self) -> str:
        found = self._findings
        lines = [line for model in found.models for line in model.lines()]
        lines += [f"covered: {found.coverage}"] if str(found.coverage or "") else []
        return "\n".join(map(printable, [*lines, *(f"warning: {text}" for text in found.warnings), found.verdict]))

    __repr__ = __str__
