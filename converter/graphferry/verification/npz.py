"""Read a .npz file whole, without pickle."""

from __future__ import annotations

import os

import numpy as np

from graphferry.ir import Array
from graphferry.support.errors import InputError


def read_npz(path: str | os.PathLike[str], advice: str) -> dict[str, Array]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.", advice=advice) from error
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        raise InputError(f"{path} is damaged, or is no .npz file of plain arrays: {error}.", advice=advice) from error
