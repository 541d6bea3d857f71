"""Read the bits of one type as another. Neither target can, so it is arithmetic, with the low bytes first."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import COMPLEXES, INTEGERS, DType
from graphferry.oplib.float_bits import bits_of, from_bits
from graphferry.support.errors import ConversionError

_SHORT_FLOATS = (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32)


def bitcast(x: Value, *, type: DType) -> Value:
    have, want = x.dtype.itemsize, type.itemsize
    if have < want:
        p.check(p.equal(p.dim(x, -1), want // have), f"the last dimension is not {want // have}")
    if x.const is not None:
        shape = x.const.shape[:-1] if have < want else (*x.const.shape, have // want) if have > want else x.const.shape
        return p.constant(np.ascontiguousarray(x.const).reshape(-1).view(type).reshape(shape))
    if x.dtype == type:
        return x
    if have == want and x.node is not None and x.node.primitive is p.broadcast_to:
        # The bits of a constant can be read even if it is NaN, as the one in JAX's nextafter is.
        return p.broadcast_to(bitcast(x.node.inputs[0], type=type), x.node.inputs[1])
    if x.dtype in COMPLEXES and type == dtypes.real_part(x.dtype):
        return p.stack([p.real(x), p.imag(x)], -1)
    if type in COMPLEXES and x.dtype == dtypes.real_part(type):
        return p.complex_(p.gather(x, 0, axis=-1), p.gather(x, 1, axis=-1))
    if x.dtype in _SHORT_FLOATS:
        return bitcast(bits_of(x), type=type)
    if type in _SHORT_FLOATS:
        return from_bits(bitcast(x, type=np.dtype(f"i{want}")), type)
    if x.dtype not in INTEGERS or type not in INTEGERS:
        raise ConversionError(
            f"neither target can read the bits of {dtypes.name(x.dtype)} as {dtypes.name(type)}.",
            advice="do the bitcast outside the model: cut it off with --inputs or --outputs",
        )
    if have == want:
        return p.cast(x, type)
    return _split(x, type) if have > want else _join(x, type)


def _factors(size: int) -> list[int]:
    """256**size, in factors that fit in an int32."""
    return [256] if size == 1 else [65536] * (size // 2)


def _signed(size: int) -> DType:
    return np.dtype(f"i{max(size, 4)}")


def _split(x: Value, dtype: DType) -> Value:
    rest = p.cast(x, _signed(x.dtype.itemsize))
    parts = [p.cast(rest, dtype)]
    while len(parts) * dtype.itemsize < x.dtype.itemsize:
        for factor in _factors(dtype.itemsize):
            rest //= factor
        parts.append(p.cast(rest, dtype))
    return p.stack(parts, -1)


def _join(x: Value, dtype: DType) -> Value:
    size, wide = x.dtype.itemsize, _signed(dtype.itemsize)
    *lower, highest = (p.gather(x, position, axis=-1) for position in range(dtype.itemsize // size))
    whole = p.cast(p.cast(highest, np.dtype(f"i{size}")), wide)
    for part in reversed(lower):
        # A signed low word that borrows from the high one keeps a small negative number within 32 bits.
        low = p.cast(p.cast(part, np.dtype("i4" if size == 4 else f"u{size}")), wide)
        whole += p.cast(low < 0, wide)
        for factor in _factors(size):
            whole *= factor
        whole += low
    return p.cast(whole, dtype)
