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
TOLERANCES: dict[DType, Tolerance] = {
    FLOAT64: Tolerance(1e-9, 1e-11),
    FLOAT32: Tolerance(1e-4, 1e-5),
    FLOAT16: Tolerance(1e-2, 1e-2),
    BFLOAT16: Tolerance(4e-2, 4e-2),
}
# Errors are counted by decade, for the report's plot: none, then up to 1e-9, 1e-8, ..., 1, and more.
DECADES = [0.0, *(10.0**power for power in range(-9, 1))]


def tolerance_for(dtype: DType, target: str, *, half: bool = False) -> Tolerance:
    """That of the type in which the target really computes. Anything but a float must be equal."""
    dtype = dtypes.real_part(dtype)
    if dtype == FLOAT64 and not TARGETS[target].has_64_bits:
        dtype = FLOAT32
    return TOLERANCES.get(FLOAT16 if half and dtype == FLOAT32 else dtype, EXACT)


@dataclass
class Comparison:
    verdict: Literal["bit-exact", "within tolerance", "different"]
    detail: str = ""
    largest_error: float = 0.0
    differing: int = 0
    size: int = 0
    position: list[int] | None = None
    histogram: list[int] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.verdict != "different"


def _described(array: Array) -> str:
    return f"{dtypes.name(array.dtype)}{shapes.describe(array.shape)}"


def _errors(got: Array, want: Array, tolerance: Tolerance) -> tuple[Array, Array]:
    """Each element's error, and whether it is too large. NaN and infinities must agree."""
    if want.dtype not in dtypes.FLOATS | dtypes.COMPLEXES:
        wrong = np.asarray(got != want)
        return (
            wrong.astype(float) if want.dtype.kind in "Ob" else np.abs(got.astype(float) - want.astype(float))
        ), wrong
    wide = np.complex128 if want.dtype in dtypes.COMPLEXES else np.float64
    with np.errstate(all="ignore"):
        got, want = got.astype(wide), want.astype(wide)
        agree = (got == want) | (np.isnan(got) & np.isnan(want))
        error = np.where(agree, 0.0, np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf))
        return error, ~agree & ~(np.isfinite(want) & (error <= tolerance.atol + tolerance.rtol * np.abs(want)))


def compare(got: Array, want: Array, tolerance: Tolerance) -> Comparison:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return Comparison("different", f"it is {_described(got)}, and TensorFlow's is {_described(want)}")
    error, wrong = _errors(got, want, tolerance)
    histogram = np.bincount(np.searchsorted(DECADES, error.ravel()), minlength=len(DECADES) + 1).tolist()
    largest = float(error.max(initial=0))
    if wrong.any():
        first, count = tuple(np.argwhere(wrong)[0].tolist()), int(wrong.sum())
        values = f"it is {got[first]!s}, and TensorFlow's is {want[first]!s}"
        detail = f"{count} of {want.size} elements differ; at {list(first)} {values}"
        return Comparison("different", detail, largest, count, want.size, list(first), histogram)
    if want.dtype == dtypes.STRING or got.tobytes() == want.tobytes():
        return Comparison("bit-exact", size=want.size, histogram=histogram)
    return Comparison("within tolerance", f"largest error {largest:.3g}", largest, size=want.size, histogram=histogram)
