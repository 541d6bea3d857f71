"""The trials of one verification, and what they cover."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from graphferry.frontends.base import Rejected
from graphferry.support.progress import tracked
from graphferry.verification.budget import Budget, shapes_of
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.inputs.coverage import Tally
from graphferry.verification.inputs.coverage_search import with_more_coverage
from graphferry.verification.inputs.files import Files
from graphferry.verification.inputs.observer import Observer
from graphferry.verification.inputs.ranges import id_ranges
from graphferry.verification.inputs.search import OBSERVED_RUN, Search
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.inputs.wide_ids import with_wide_ids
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
    real: int = 0  # the first so many are real requests, which may be private

    def behind(self, first: Chosen) -> Chosen:
        """With the trials of `first` before these."""
        served = [*(first.served or first.trials), *(self.served or self.trials)]
        return Chosen([*first.trials, *self.trials], self.coverage, [*first.notes, *self.notes], served, first.real)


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


def made_trials(maker: InputMaker, flow: Dataflow, seed: int, files: Files) -> Chosen:
    trials = maker.trials()
    if (observer := _observer(flow, trials[0])) is None:
        return Chosen(with_wide_ids(maker, trials, seed, files.keep_narrow), None, [*maker.notes, _UNWATCHED])
    search = Search(maker, observer, seed, half_weights=files.have_rounded_weights)
    trials, coverage = with_more_coverage(search, trials), search.tally.coverage()
    coverage.ids = {name: [each.used, each.count] for name, each in id_ranges(maker, trials).items()}
    return Chosen(
        with_wide_ids(maker, trials, seed, files.keep_narrow),
        coverage,
        [*maker.notes, *_notes(coverage, search.faults)],
    )


def with_coverage(chosen: Chosen, flow: Dataflow, budget: Budget) -> Chosen:
    """For given data. It is all compared, however much it is; only this measurement has a budget."""
    shapes = [shapes_of(trial.inputs) for trial in chosen.trials]
    if OBSERVED_RUN * sum(budget.costs.of(each).seconds for each in shapes) > budget.left:
        return chosen
    if (observer := _observer(flow, chosen.trials[0])) is None:
        return chosen
    tally, faults = Tally(observer.decisions), set()
    for trial in tracked(chosen.trials, "measuring what the data covers"):
        if seen := observer.observe(trial.inputs):
            tally.add(seen.columns)
            faults |= seen.faults
    coverage = tally.coverage()
    return replace(chosen, coverage=coverage, notes=[*chosen.notes, *_notes(coverage, faults)])
