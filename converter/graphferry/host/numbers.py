"""Strings that hold the bytes of numbers. The runtimes' bindings take only UTF-8, so the host reads them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from graphferry.host.base import Parts
from graphferry.ir import dtypes
from graphferry.ir.primitives.host import Part
from graphferry.support.errors import CheckError


@dataclass(frozen=True)
class Numbers:
    KIND: ClassVar[str] = "numbers"
    READS: ClassVar[str] = "binary strings"
    MAKES: ClassVar[str] = "contents"

    dtype: str
    little_endian: bool = True
    pads: bool = False  # a string's last number may be cut short, and is filled up with zero bytes

    def parts(self) -> tuple[Part, Part]:
        label = "bytes" if self.dtype == "uint8" else "values"
        return Part(self, "values", label, dtypes.named(self.dtype)), Part(self, "lengths", "lengths", dtypes.INT32)

    def describe(self, key: str) -> str:
        return "those of each string in turn" if key == "values" else "how many each string has"

    def read(self, strings: list[bytes], name: str) -> Parts:
        dtype = dtypes.named(self.dtype)
        if self.pads:
            strings = [each + bytes(-len(each) % dtype.itemsize) for each in strings]
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        for number in np.flatnonzero(lengths % dtype.itemsize).tolist():
            cause = f"string {number} of '{name}' has {lengths[number]} bytes, and a number has {dtype.itemsize}."
            raise CheckError(cause, advice="pass a list or an object array, since NumPy's bytes drop trailing zeros")
        data = np.frombuffer(bytearray().join(strings), np.uint8)
        if not self.little_endian:
            data = data.reshape(-1, dtypes.real_part(dtype).itemsize)[:, ::-1].ravel()
        values = data != 0 if dtype == dtypes.BOOL else data.view(dtype)
        return Parts({"lengths": (lengths // dtype.itemsize).astype(np.int32)}, {"values": values})


BYTES, LENGTHS = Numbers("uint8").parts()
