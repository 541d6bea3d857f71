"""The files that `convert` writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from graphferry.targets import TARGETS, files_of, target_of


def default_outputs(model: Path) -> list[Path]:
    path = Path(os.path.abspath(model))
    if path.stem.lower() == "saved_model" and path.is_file():
        path = path.parent
    return [Path(f"{(path.name if path.is_dir() else path.stem) or 'model'}{t.suffix}") for t in TARGETS.values()]


def describe_written(path: Path) -> dict[str, Any]:
    files = files_of(path)
    return {
        "target": target_of(path).name,
        "files": list(map(str, files)),
        "bytes": sum(f.stat().st_size for f in files),
    }
