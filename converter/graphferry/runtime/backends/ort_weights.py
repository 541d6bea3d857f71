"""onnxruntime maps a model's external data, so the model would answer with whatever is copied over that file."""

from __future__ import annotations

import os
import weakref
from pathlib import Path

from graphferry.formats.weights_files import refuse_other_weights
from graphferry.support.errors import RunError
from graphferry.targets.onnx.writing import stored_fingerprint


class MappedWeights:
    """It holds the file open, so a new file that is renamed into its place changes nothing."""

    def __init__(self, model: Path, weights: Path) -> None:
        self._path, self._descriptor = weights, os.open(weights, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._at_loading = self._size_and_time()
        refuse_other_weights(model, weights, stored_fingerprint(model))

    def _size_and_time(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def refuse_changes(self) -> None:
        if self._size_and_time() != self._at_loading:
            raise RunError(f"{self._path} has been written to since it was loaded.", advice="load the model again")
