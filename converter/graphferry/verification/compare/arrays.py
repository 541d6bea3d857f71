"""Compare one result with TensorFlow's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from graphferry.ir import Array, dtypes, shapes
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, DType
from graphferry.targets import TARGETS


class Tolerance(NamedTuple):
    """An element passes if |got - want| <= atol + rtol * |want|."""

    rtol: float
    atol: float


EXACT = Tolerance(0, 0)
INEXACT = dtypes.FLOATS | dtypes.COMPLEXES
TOLERANCES: dict[DType, Tolerance] = {
    FLOAT64: Tolerance(1e-9, 1e-11),
    FLOAT32: Tolerance(1e-4, 1e-5),
    FLOAT16: Tolerance(1e-2, 1e-2),
    BFLOAT16: Tolerance(4e-2, 4e-2),
}
_DWARFED = 1e-4
# Errors are counted by decade, for the report's plot: none, then up to 1e-9, 1e-8, ..., 1, and more.
DECADES = [0.0, *(10.0**power for power in range(-9, 1))]


def tolerance_for(dtype: DType, target: str, *, half: bool = False) -> Tolerance:
    """That of the type in which the target really computes. Anything but a float must be equal."""
    dtype = dtypes.real_part(dtype)
    if dtype == FLOAT64 and not TARGETS[target].has_64_bits:
        dtype = FLOAT32
    return TOLERANCES.get(FLOAT16 if half and dtype == FLOAT32 else dtype, EXACT)


def widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype in dtypes.COMPLEXES else np.float64)


def scale_of(array: Array) -> float:
    """The mean size of the finite elements."""
    sizes = np.abs(widened(array))
    sizes = sizes[np.isfinite(sizes)]
    return float((sizes / max(sizes.size, 1)).sum())


def column_scales(array: Array) -> Array:
    """The mean size, but its own for a column that the others dwarf, as amounts do probabilities."""
    scale = scale_of(array)
    if scale <= 1 or not array.ndim:
        return np.asarray(scale)
    columns = np.nan_to_num(np.abs(widened(array)), posinf=0).reshape(-1, array.shape[-1]).max(axis=0)
    return np.where((columns > 0) & (columns < _DWARFED * scale), columns, scale)


@dataclass
class Comparison:
    verdict: Literal["bit-exact", "within tolerance", "near tie", "not compared", "different"]
    detail: str = ""
    largest_error: float = 0.0
    differing: int = 0
    size: int = 0
    position: list[int] | None = None
    histogram: list[int] = field(default_factory=list)
    differing_histogram: list[int] = field(default_factory=list)  # the part of it that is past the tolerance
    near_ties: int = 0
    overlap: float | None = None  # for a ranking, the share of TensorFlow's items that the file lists too
    margin: float = 0.0  # the largest error that passed only because rounding explains it

    @property
    def ok(self) -> bool:
        return self.verdict != "different"


def _described(array: Array) -> str:
    return f"{dtypes.name(array.dtype)}{shapes.describe(array.shape)}"


def errors(got: Array, want: Array, tolerance: Tolerance, margin: Array | float = 0.0) -> tuple[Array, Array]:
    """Each element's error, and whether it is too large. `margin` raises atol. NaN and infinities must agree."""
    if want.dtype not in INEXACT:
        wrong = np.asarray(got != want)
        error = wrong.astype(float) if want.dtype.kind in "Ob" else np.abs(got.astype(float) - want.astype(float))
        # Only quantized levels have a margin. Without one, the difference of large integers may round to 0.
        return error, wrong & ((error > margin) | (np.asarray(margin) <= 0))
    with np.errstate(all="ignore"):
        got, want = widened(got), widened(want)
        agree = (got == want) | (np.isnan(got) & np.isnan(want))
        error = np.where(agree, 0.0, np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf))
        allowed = np.maximum(tolerance.atol, margin) + tolerance.rtol * np.abs(want)
        return error, ~agree & ~(np.isfinite(want) & (error <= allowed))


def _by_decade(error: Array) -> list[int]:
    return list(np.bincount(np.searchsorted(DECADES, error.ravel()), minlength=len(DECADES) + 1).tolist())


def compare(
    got: Array, want: Array, tolerance: Tolerance, margin: Array | None = None, framework: str = "TensorFlow"
) -> Comparison:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return Comparison("different", f"it is {_described(got)}, and {framework}'s is {_described(want)}")
    error, wrong = errors(got, want, tolerance, 0.0 if margin is None else margin)
    found = Comparison("bit-exact", "", float(error.max(initial=0)), int(wrong.sum()), want.size)
    found.histogram, found.differing_histogram = _by_decade(error), _by_decade(error[wrong])
    if margin is not None:
        found.margin = float(error[errors(got, want, tolerance)[1] & ~wrong].max(initial=0))
    if found.differing:
        first = tuple(np.argwhere(wrong)[0].tolist())
        values = f"it is {got[first]!s}, and {framework}'s is {want[first]!s}"
        found.verdict, found.position = "different", list(first)
        found.detail = f"{found.differing} of {want.size} elements differ; at {list(first)} {values}"
    elif want.dtype != dtypes.STRING and got.tobytes() != want.tobytes():
        found.verdict, found.detail = "within tolerance", f"largest error {found.largest_error:.3g}"
    return found
