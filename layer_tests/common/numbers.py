"""The numbers at which arithmetic goes wrong."""

import numpy as np

_SIZES = [0, 1e-30, 1e-10, 1e-4, 0.01, 0.03, 0.1, 0.5, 0.9, 1, 1.001, 1.5, 2, 2.5, 3, 4, 5.5, 7, 10]
_SIZES += [17, 50, 88.6, 100, 1e4, 8388609, 1e10, 1e30, np.inf]


def kept_by_fp16(rng, shape):
    """Float32 weights that --fp16 leaves as they are, for tests that would add up or magnify their rounding."""
    return np.float32(rng.tensor(shape, "float16"))


def floats(dtype="float32"):
    """Tiny, ordinary and huge numbers of both signs, infinities and NaN."""
    with np.errstate(over="ignore"):
        return np.array([*_SIZES, *np.negative(_SIZES), np.nan]).astype(dtype)


def integers(dtype, bits=None):
    """Both ends of the type, or of its lower `bits`, and the neighbours of powers of two between them."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if bits:
        low, high = max(low, -(2 ** (bits - 1))), 2 ** (bits - 1) - 1
    near = [
        sign * 2**power + step for power in (0, 3, 7, 16, 24, 31, 32, 53) for sign in (1, -1) for step in (-1, 0, 1)
    ]
    return np.array(sorted({n for n in (low, low + 1, high - 1, high, 10**9 + 7, *near) if low <= n <= high}), dtype)


def every_pair(first, second=None):
    """`x` and `y`, which between them hold each element of `first` beside each of `second`."""
    x, y = np.meshgrid(first, first if second is None else second, indexing="ij")
    return {"x": x, "y": y}
