"""The trials of one verification, and what they cover."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphferry.frontends.base import Oracle, Rejected
from graphferry.support.progress import tracked
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.inputs.coverage import Tally
from graphferry.verification.inputs.coverage_search import with_more_coverage
from graphferry.verification.inputs.observer import Observer
from graphferry.verification.inputs.ranges import id_ranges
from graphferry.verification.inputs.search import Search
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import Coverage

_MOST_NAMED = 3
_UNWATCHED = "TensorFlow cannot show the values inside this model, so what the trials cover is not known"


@dataclass
class Chosen:
    trials: list[Trial]
    coverage: Coverage | None
    notes: list[str]
    served: list[Trial] | None = None  # the same trials as serialized Examples, for a model that parses them


def _observer(flow: Dataflow, trial: Trial) -> Observer | None:
    try:
        observer = Observer(flow)
    except Rejected:
        return None
    return observer if observer.observe(trial.inputs) else None


def _notes(coverage: Coverage, faults: set[str]) -> Iterator[str]:
    if gaps := coverage.gaps:
        more = f"; and {len(gaps) - _MOST_NAMED} more, which --report lists" if len(gaps) > _MOST_NAMED else ""
        yield f"not covered: {'; '.join(map(str, gaps[:_MOST_NAMED]))}{more}; give such inputs with --data"
    if with_nan := sorted(fault for fault in faults if "NaN" in fault):
        yield f"in TensorFlow, {with_nan[0]}, which weakens the comparison; give inputs that avoid it with --data"


def made_trials(maker: InputMaker, flow: Dataflow, reference: Oracle, seed: int, *, half_weights: bool) -> Chosen:
    trials = maker.trials()
    if (observer := _observer(flow, trials[0])) is None:
        return Chosen(trials, None, [*maker.notes, _UNWATCHED])
    search = Search(maker, observer, reference, seed, half_weights=half_weights)
    trials, coverage = with_more_coverage(search, trials), search.tally.coverage()
    coverage.ids = {name: [each.used, each.count] for name, each in id_ranges(maker, trials).items()}
    return Chosen(trials, coverage, [*maker.notes, *_notes(coverage, search.faults)])


def as_given(trials: Sequence[Trial], flow: Dataflow) -> Chosen:
    if (observer := _observer(flow, trials[0])) is None:
        return Chosen(list(trials), None, [])
    tally, faults = Tally(observer.decisions), set()
    for trial in tracked(trials, "measuring what the data covers"):
        if seen := observer.observe(trial.inputs):
            tally.add(seen.columns)
            faults |= seen.faults
    return Chosen(list(trials), coverage := tally.coverage(), list(_notes(coverage, faults)))
