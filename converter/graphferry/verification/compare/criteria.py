"""What a file's outputs are held to, whether that comes from TensorFlow or from a recording."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from graphferry.formats.metadata import Metadata
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from graphferry.targets.base import Target
from graphferry.verification.compare import ties as near_ties
from graphferry.verification.compare.arrays import (
    EXACT,
    INEXACT,
    TOLERANCES,
    Comparison,
    Tolerance,
    column_scales,
    compare,
    errors,
)
from graphferry.verification.compare.ties import Ties


@dataclass(frozen=True, order=True)
class Arithmetic:
    """How a converted file departs from the source's types."""

    half_weights: bool
    has_64_bits: bool
    int8_tables: bool = False  # on top of half weights

    @classmethod
    def of(cls, target: Target, metadata: Metadata | None) -> Arithmetic:
        if metadata is None:
            return cls(False, target.has_64_bits)
        return cls(metadata.has_rounded_weights, target.has_64_bits, metadata.int8_tables)

    def computes_in(self, dtype: DType) -> DType:
        return FLOAT32 if (real := dtypes.real_part(dtype)) == FLOAT64 and not self.has_64_bits else real


@dataclass
class Leeway:
    """What rounding explains in one output of one trial."""

    margin: Array | None = None  # for each element, an atol
    ties: Ties | None = None


@dataclass
class Answer:
    """TensorFlow's output when it is held to the choices that a file made, all of which were near ties."""

    result: Array
    margin: Array | None
    choices: int  # that differ from TensorFlow's own


def _no_leeway(trial: int, output: str) -> Iterable[Leeway]:
    return [Leeway()]


def nominal_tolerance(dtype: DType, arithmetic: Arithmetic, rtol: float | None, atol: float | None) -> Tolerance:
    """For a result whose coarsest step has this type. `rtol` and `atol` are the user's."""
    if dtype not in INEXACT:
        return EXACT
    lowest = arithmetic.computes_in(dtype)
    usual = TOLERANCES[FLOAT16 if arithmetic.half_weights and lowest == FLOAT32 else lowest]
    return Tolerance(usual.rtol if rtol is None else rtol, usual.atol if atol is None else atol)


def scaled(tolerance: Tolerance, want: Array) -> Tolerance:
    """atol shrinks with the output, so that tiny results are still tested. Denormals are not."""
    if want.dtype not in INEXACT or not tolerance.atol:
        return tolerance
    normal = float(np.finfo(FLOAT16 if want.dtype == FLOAT16 else FLOAT32).tiny)
    return Tolerance(
        tolerance.rtol, min(tolerance.atol, max(tolerance.atol * float(column_scales(want).min()), 4 * normal))
    )


@dataclass
class Criteria:
    tolerances: dict[str, Tolerance]
    follows_scale: bool = False
    rankings: list[str] = field(default_factory=list)  # the outputs that list a TopK's items
    # By a trial's index and an output's name. It is costly, so it grows step by step, and the last is the whole.
    leeway: Callable[[int, str], Iterable[Leeway]] = _no_leeway
    random: list[str] = field(default_factory=list)  # the outputs whose values cannot be compared
    answers: dict[tuple[int, str], list[Answer]] = field(default_factory=dict)
    framework: str = "TensorFlow"  # whose answers these are

    def _with_leeway(self, trial: int, output: str, got: Array, want: Array, tolerance: Tolerance) -> Comparison:
        for leeway in self.leeway(trial, output):
            if (comparison := with_leeway(got, want, tolerance, leeway, self.framework)).ok:
                break
        return comparison

    def compare(self, trial: int, output: str, got: Array, want: Array) -> Comparison:
        if output in self.random and (got.dtype, got.ndim) == (want.dtype, want.ndim):
            return Comparison("not compared", "it depends on random numbers")
        tolerance = scaled(self.tolerances[output], want) if self.follows_scale else self.tolerances[output]
        comparison = compare(got, want, tolerance, framework=self.framework)
        is_alike = (got.dtype, got.shape) == (want.dtype, want.shape)
        if is_alike and not comparison.ok:
            comparison = self._with_leeway(trial, output, got, want, tolerance)
        for answer in self.answers.get((trial, output), ()):
            if not comparison.ok:
                held = compare(got, answer.result, tolerance, answer.margin)
                if is_alike and not held.ok and want.ndim and answer.result.shape == want.shape:
                    # On another machine, other rows may have near ties of their own.
                    rest = _without_rows_of(answer, got, want, tolerance)
                    held = self._with_leeway(trial, output, rest, want, tolerance)
                comparison = replace(held, verdict="near tie", near_ties=answer.choices) if held.ok else comparison
        if is_alike and output in self.rankings and want.ndim and want.size and want.shape[-1] > 1:
            comparison.overlap = near_ties.shared_items(got, want, want.shape[-1]) / want.size
        return comparison


def _without_rows_of(answer: Answer, got: Array, want: Array, tolerance: Tolerance) -> Array:
    wrong = errors(got, answer.result, tolerance, 0.0 if answer.margin is None else answer.margin)[1]
    return np.where(wrong.any(tuple(range(1, got.ndim)), keepdims=True), got, want)


def with_leeway(
    got: Array, want: Array, tolerance: Tolerance, leeway: Leeway, framework: str = "TensorFlow"
) -> Comparison:
    margin = np.zeros(()) if leeway.margin is None else leeway.margin
    comparison = compare(got, want, tolerance, margin, framework)
    if comparison.ok or leeway.ties is None:
        return comparison
    allowed, count = near_ties.resolve(got, leeway.ties, lambda other: errors(got, other, tolerance, margin)[1])
    comparison = compare(got, allowed, tolerance, margin, framework)
    return replace(comparison, verdict="near tie" if comparison.ok else "different", near_ties=count)
