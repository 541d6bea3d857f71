"""SavedModels that others trained and published, taken from their wheels when they are first needed."""

from __future__ import annotations

import inspect
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.workloads import Feeds, Workload, noise


def from_wheel(requirement: str, folder: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*download, "--ignore-requires-python", "--dest", temporary, requirement], check=True)
        shutil.unpack_archive(next(Path(temporary).glob("*.whl")), temporary, "zip")
        shutil.copytree(Path(temporary) / folder, path)


def _audio(windows: int) -> Feeds:
    return {"input_2": noise(windows, 43_844, 1) / 4}


def _programs(count: int, length: int) -> Feeds:
    text = inspect.getsource(inspect)
    return {"inputs": np.array([text[start * length :][:length] for start in range(count)], object)}


_fetch_basic_pitch = partial(from_wheel, "basic-pitch==0.4.0", "basic_pitch/saved_models/icassp_2022/nmp")
_fetch_guesslang = partial(from_wheel, "guesslang==2.2.1", "guesslang/data/model")

BASIC_PITCH = [
    Workload("basic_pitch", "basic-pitch, 2 s of sound", _fetch_basic_pitch, partial(_audio, 1)),
    Workload("basic_pitch", "basic-pitch, 4 windows of 2 s", _fetch_basic_pitch, partial(_audio, 4)),
]
GUESSLANG = [
    Workload("guesslang", "guesslang, 1 text of 500 characters", _fetch_guesslang, partial(_programs, 1, 500)),
    Workload("guesslang", "guesslang, 8 texts of 10,000", _fetch_guesslang, partial(_programs, 8, 10_000)),
]
