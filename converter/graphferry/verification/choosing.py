"""Where the trials come from: the user's data, or else the model's warm-up requests and made inputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from graphferry.frontends.base import Program
from graphferry.support.errors import InputError, RunError
from graphferry.support.options import Sample
from graphferry.verification.budget import shapes_of
from graphferry.verification.data.files import read_requests, warm_up_file
from graphferry.verification.data.trials import for_signature
from graphferry.verification.inputs.chosen import Chosen
from graphferry.verification.inputs.files import Files
from graphferry.verification.subjects.base import Subject

_SERVED = "serving_default"  # the signature of a request that names none
_MOST_WARM_UPS = 100
_NOT_FOR_WARM_UP = 0.6  # the share of the budget that warm-up requests leave to made inputs


def from_data(subject: Subject, program: Program, samples: Sequence[Sample]) -> Chosen:
    requests, others = for_signature(read_requests(samples), program.signature)
    if not requests:
        cause = f"the data is for the signature '{others[0]}', which is not the one that is verified."
        raise InputError(cause, advice=f"--signature {others[0]}")
    given = subject.given_trials(requests)
    notes = [f"the requests for the signature '{name}' were left out; --signature chooses it" for name in others]
    return subject.with_coverage(replace(given, notes=notes, real=len(given.trials)))


def _warm_up(subject: Subject, program: Program, path: Path, files: Files) -> Chosen:
    """Nobody asked for these, so one that cannot be used is no error."""
    chosen, most = Chosen([], None, []), math.ceil(_MOST_WARM_UPS * subject.budget.effort)
    try:
        own = [each for each in read_requests([path]) if (each.signature or _SERVED) == (program.signature or _SERVED)]
        for request in own[:most]:
            given = subject.given_trials([request])
            if not all(files.take(shapes_of(trial.inputs)) for trial in given.trials):
                continue
            chosen = given.behind(chosen)
            for trial in given.trials:
                subject.budget.spend_on_runs(shapes_of(trial.inputs))
                subject.budget.spend_on_trial(shapes_of(trial.inputs))
            if not subject.budget.has_more_than(_NOT_FOR_WARM_UP):
                break
    except InputError as error:
        chosen.notes.append(f"a warm-up request cannot be used: {error.cause.rstrip('.')}")
    return replace(chosen, real=len(chosen.trials))


def without_data(subject: Subject, program: Program, files: Files) -> Chosen:
    if (path := warm_up_file(program.files)) is None:
        return subject.made_trials(files)
    real = _warm_up(subject, program, path, files)
    try:
        return subject.made_trials(files).behind(real)
    except RunError:
        if not real.trials:
            raise
        real.notes.append(f"{subject.oracle.framework} rejected every made input, so only warm-up requests were used")
        return subject.with_coverage(real)
