"""Write an OpenVINO model. A joined table goes from its parts straight into the file, and is never whole in memory."""

from __future__ import annotations

import os
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from graphferry.formats.weights_files import fingerprint
from graphferry.ir import Array
from graphferry.ir.tables import Rows
from graphferry.support.errors import InputError

_BLANK = re.compile(rb'<layer [^>]*name="([^"]*)" type="Const"[^>]*>\s*<data [^>]*offset="(\d+)"')

# A comment, so that it goes when OpenVINO saves the model again with other weights.
_FINGERPRINT = re.compile(rb"<!-- graphferry weights: ([0-9]+ bytes, CRC32C [0-9a-f]{8}) -->")


class Blanks:
    """Constants that OpenVINO is given as zeros, which take no memory until they are touched."""

    def __init__(self) -> None:
        self.arrays: dict[Rows, Array] = {}
        self.named: dict[str, Rows] = {}

    def array_for(self, rows: Rows, name: str) -> Array:
        if rows not in self.arrays:
            self.arrays[rows] = np.zeros(rows.shape, rows.dtype)
            # OpenVINO stores equal constants once, so each starts with bytes that no other has.
            mark = random.Random(len(self.arrays)).randbytes(16)
            self.arrays[rows].reshape(-1).view(np.uint8)[: len(mark)] = list(mark)
        self.named[name] = rows
        return self.arrays[rows]


@dataclass
class Exported:
    model: Any
    blanks: Blanks


def to_model(exported: Exported) -> Any:
    """The constants share their arrays' memory, so filling those completes the model."""
    for rows, array in exported.blanks.arrays.items():
        np.concatenate([part.reshape(len(part), -1) for part in rows.parts], out=array)
    return exported.model


def _fill(blanks: Blanks, path: Path, weights: Path) -> None:
    offsets = {name.decode(): int(offset) for name, offset in _BLANK.findall(path.read_bytes())}
    with weights.open("r+b") as file:
        for offset, rows in {offsets[name]: rows for name, rows in blanks.named.items()}.items():
            file.seek(offset)
            file.writelines(chunk.data for chunk in rows.chunks())


def write(exported: Exported, path: Path, weights: Path) -> None:
    try:
        # OpenVINO insists on a lower-case suffix.
        ov.serialize(exported.model, path.with_suffix(".xml"), weights)
    except RuntimeError as error:
        raise InputError(f"OpenVINO cannot write {path.name}.", details=str(error).strip().splitlines()[-3:]) from error
    path.with_suffix(".xml").rename(path)
    if exported.blanks.named:
        _fill(exported.blanks, path, weights)
    with path.open("ab") as file:
        file.write(f"<!-- graphferry weights: {fingerprint(weights)} -->\n".encode())


def stored_fingerprint(path: Path) -> str | None:
    """What `write` noted of the weights, in the last line."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 256, 0))
        found = _FINGERPRINT.search(file.read())
    return found[1].decode() if found else None
