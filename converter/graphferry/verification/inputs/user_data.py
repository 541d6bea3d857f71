"""Inputs that the user gives."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from graphferry.formats.feeds import conform
from graphferry.formats.metadata import Port
from graphferry.frontends.base import Oracle, Rejected
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.ir import dtypes
from graphferry.support.errors import InputError
from graphferry.support.options import Sample
from graphferry.verification.npz import read_npz
from graphferry.verification.recording.cases import Trial


def _read_npz(path: str | os.PathLike[str]) -> dict[str, Any]:
    advice = "write it with numpy.savez(file, name=array, ...), with text as str or bytes arrays and not as objects"
    return read_npz(path, advice)


def names_in(sample: Sample) -> list[str]:
    return list(sample if isinstance(sample, Mapping) else _read_npz(sample))


def given_trials(samples: Sequence[Sample], interface: Interface, reference: Oracle) -> list[Trial]:
    if not samples:
        raise InputError("the list of data is empty, so nothing would be compared.")
    ports = [
        Port(p.name, dtypes.name(p.dtype), None if p.shape is None else list(p.shape), "") for p in interface.inputs
    ]
    trials = []
    for number, sample in enumerate(samples, 1):
        label, arrays = (f"sample {number}", sample) if isinstance(sample, Mapping) else (sample, _read_npz(sample))
        try:
            feeds = conform(ports, arrays)
            trials.append(Trial(feeds, reference.run(feeds)))
        except (InputError, Rejected) as error:
            raise InputError(f"{label}: {error.cause}", error.node, error.advice, error.details) from error
    return trials
