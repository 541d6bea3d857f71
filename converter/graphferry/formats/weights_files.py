"""Tie a model's file to the file of weights beside it. Neither format notices when that is another conversion's."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import google_crc32c

from graphferry.support.errors import InputError

_CHUNK_BYTES = 1 << 18  # small enough to stay in the cache between being read and being summed


def fingerprint(weights: Path) -> str:
    total = 0
    with weights.open("rb", buffering=0) as file:
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            total = google_crc32c.extend(total, chunk)
        return f"{file.tell()} bytes, CRC32C {total:08x}"


def refuse_other_weights(model: Path, weights: Path, stored: str | None) -> None:
    """Files from other converters, and from release 0.1, store no fingerprint."""
    if stored is None or (stored.startswith("0 bytes") and not weights.exists()):
        return
    advice = "copy both files again, or convert again"
    if not weights.is_file():
        raise InputError(f"{weights}, the weights of {model.name}, does not exist.", advice=advice)
    if fingerprint(weights) != stored:
        raise InputError(f"{weights} is damaged, or is not the file that was written with {model.name}.", advice=advice)
