"""Seeded test data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphferry.ir import Array, dtypes

_WORDS = [word.encode() for word in ("", "a", "ferry", "two words", "naïve", "渡し船", "x" * 40)]


class Rng(np.random.Generator):
    """NumPy's generator, with two more methods."""

    def tensor(
        self,
        shape: Sequence[int],
        dtype: str = "float32",
        low: float | None = None,
        high: float | None = None,
    ) -> Array:
        """Values in [low, high). By default floats lie around 0, and integers span their type, up to 32 bits."""
        kind, size = dtypes.named(dtype), tuple(shape)
        if kind == dtypes.STRING:
            words = [
                _WORDS[n % len(_WORDS)] + b"%d" % n * (n % 3) for n in np.ravel(self.integers(100, size=size)).tolist()
            ]
            return np.array(words, object).reshape(size)
        if kind == dtypes.BOOL:
            return np.asarray(self.random(size) < 0.5)
        if kind in dtypes.INTEGERS:
            least, greatest = dtypes.limits(kind)
            if kind.itemsize == 8:
                least, greatest = max(least, -(2**31)), 2**31 - 1
            return np.asarray(
                self.integers(
                    least if low is None else int(low),
                    greatest + 1 if high is None else int(high),
                    size,
                    kind,
                )
            )
        real, imaginary = self.uniform(-4 if low is None else low, 4 if high is None else high, (2, *size))
        return np.asarray(real + 1j * imaginary if kind in dtypes.COMPLEXES else real).astype(kind)

    def indices(self, shape: Sequence[int], below: int, dtype: str = "int32") -> Array:
        """Valid indices, with both ends of the range among them where there is room."""
        picks = np.asarray(self.integers(0, max(below, 1), tuple(shape))).astype(dtype)
        if picks.size > 1:
            picks.flat[self.choice(picks.size, 2, replace=False)] = 0, max(below - 1, 0)
        return picks
