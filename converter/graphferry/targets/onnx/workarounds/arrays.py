"""What onnxruntime lacks or gets wrong when it slices, pads, sorts or overwrites.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_arrays.py::test_onnxruntime_pads_no_strings
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, STRING, UINT64
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.ordering import top_k, unique
from graphferry.ir.primitives.rearranging import pad
from graphferry.targets.common.rearranging import pad_by_joining
from graphferry.targets.common.workarounds import works_around


@works_around(pad)
def pad_strings(x: Value, widths: Value, fill: Value) -> Value | None:
    return pad_by_joining(x, widths, fill) if x.dtype == STRING else None


@works_around(put)
def put_strings(base: Value, indices: Value, rows: Value) -> Value | None:
    """Two threads that write one string would corrupt it, so the rows' positions are written instead."""
    if base.dtype != STRING:
        return None
    count = p.dim(base, 0)
    return p.gather(p.concat(base, rows, axis=0), put(p.arange(count), indices, p.arange(p.dim(rows, 0)) + count))


@works_around(top_k)
def top_k_unsigned(x: Value, k: Value) -> list[Value] | None:
    """With its top bit flipped, a uint64 has the order of an int64."""
    if x.dtype != UINT64:
        return None
    flip = dtypes.limits(INT64)[0]
    values, positions = top_k(p.cast(x, INT64) ^ flip, k)
    return [p.cast(values ^ flip, UINT64), positions]


@works_around(unique)
def unique_unsigned(x: Value) -> list[Value] | None:
    return unique(p.cast(x, INT64)) if x.dtype == UINT64 else None


@works_around(p.slice_)
def reverse_then_slice(
    x: Value, starts: Value, stops: Value, *, axes: Sequence[int], steps: Sequence[int]
) -> Value | None:
    """Going backwards, WebGPU picks wrong elements unless it starts at the last and takes each one."""
    backwards = [i for i, step in enumerate(steps) if step < 0]
    if all(steps[i] == -1 and p.gather(starts, i).bounds == (-1, -1) for i in backwards):
        return None
    for i in backwards:
        x = p.slice_(x, [-1], [-p.END], axes=[axes[i]], steps=[-1])

    def mirrored(bounds: Value) -> list[Value]:
        return [-1 - p.gather(bounds, i) if step < 0 else p.gather(bounds, i) for i, step in enumerate(steps)]

    return p.slice_(x, mirrored(starts), mirrored(stops), axes=axes, steps=[abs(step) for step in steps])
