"""An embedding table as a file stores it: perhaps several tables end to end, perhaps in fewer bits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphferry.ir.dtypes import DType
from graphferry.ir.graph import Array

_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class Rows:
    """A matrix in parts that share their type and row size. They are written one by one, and never copied whole."""

    parts: tuple[Array, ...]

    @property
    def dtype(self) -> DType:
        return np.dtype(self.parts[0].dtype)

    @property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.parts)), self.parts[0][0].size

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def chunks(self) -> Iterator[Array]:
        """Contiguous matrices of a few megabytes."""
        for part in self.parts:
            step = max(_CHUNK_BYTES * len(part) // part.nbytes, 1)
            for start in range(0, len(part), step):
                yield np.ascontiguousarray(part[start : start + step]).reshape(-1, part[0].size)

    def tobytes(self) -> bytes:
        return b"".join(chunk.data for chunk in self.chunks())


@dataclass(frozen=True, eq=False)
class Scales:
    """Row `i` of a table is to be multiplied by `steps[codes[i]]`."""

    codes: Rows
    steps: Array


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    rows: Rows
    dtype: DType  # of the rows that a lookup gives
    names: tuple[str, ...]  # the source's node for each table in it
    scales: Scales | None = None

    def __repr__(self) -> str:
        return f"{self.rows.dtype}{list(self.rows.shape)} in {len(self.rows.parts)}"
