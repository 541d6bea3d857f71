"""A recorded case: converted models, inputs and TensorFlow's answers in one folder. See docs/formats.md."""

from __future__ import annotations

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from graphferry._version import __version__
from graphferry.errors import InputError
from graphferry.ir import Array, dtypes
from graphferry.readers.tensors import cut_strings
from graphferry.verification.compare import Tolerance

FORMAT = 1
MANIFEST = "case.json"
ARRAYS = "arrays.npz"
GRAPH = "graph.pb"  # the source, where a case keeps it


@dataclass
class Trial:
    inputs: dict[str, Array]
    expected: dict[str, Array] | None  # None where TensorFlow raises


@dataclass
class Case:
    title: str
    # For each model's file name, the tolerance of each output.
    models: dict[str, dict[str, Tolerance]]
    trials: list[Trial]


def _store(array: Array, arrays: dict[str, Array]) -> dict[str, Any]:
    """npz holds neither bytes objects nor bfloat16 without pickle, so every array is stored as raw bytes."""
    key = str(len(arrays))
    if array.dtype == dtypes.STRING:
        arrays[key] = np.frombuffer(b"".join(array.flat), np.uint8)
        arrays[f"{key}_lengths"] = np.array([len(text) for text in array.flat], np.int64)
    else:
        arrays[key] = np.frombuffer(array.tobytes(), np.uint8)
    return {"key": key, "dtype": dtypes.name(array.dtype), "shape": list(array.shape)}


def _restore(entry: dict[str, Any], arrays: Any) -> Array:
    raw, dtype = arrays[entry["key"]], dtypes.named(entry["dtype"])
    if dtype == dtypes.STRING:
        return cut_strings(raw.tobytes(), arrays[f"{entry['key']}_lengths"].tolist()).reshape(entry["shape"])
    return np.asarray(raw.view(dtype).reshape(entry["shape"]))


def write_case(case: Case, folder: Path) -> None:
    """The models are already in `folder`."""
    arrays: dict[str, Any] = {}

    def stored(named: dict[str, Array] | None) -> dict[str, Any] | None:
        return None if named is None else {name: _store(array, arrays) for name, array in named.items()}

    manifest = {
        "format": FORMAT,
        "version": __version__,
        "title": case.title,
        "models": {file: {name: t._asdict() for name, t in outputs.items()} for file, outputs in case.models.items()},
        "trials": [{"inputs": stored(trial.inputs), "expected": stored(trial.expected)} for trial in case.trials],
    }
    np.savez_compressed(folder / ARRAYS, **arrays)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_case(folder: Path) -> Case:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"graphferry {manifest['version']} recorded {folder}.", advice="upgrade graphferry")
        if any(PurePath(file).name != file for file in manifest["models"]):
            raise ValueError("a model lies outside the folder")
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:

            def restored(named: dict[str, Any]) -> dict[str, Array]:
                return {name: _restore(entry, arrays) for name, entry in named.items()}

            trials = [
                Trial(
                    restored(trial["inputs"]),
                    None if trial["expected"] is None else restored(trial["expected"]),
                )
                for trial in manifest["trials"]
            ]
        models = {
            file: {name: Tolerance(**t) for name, t in outputs.items()} for file, outputs in manifest["models"].items()
        }
        return Case(manifest["title"], models, trials)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"the case in {folder} is damaged: {error}.", advice="record it again") from error
