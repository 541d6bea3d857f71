"""Keep what `verify` compared, for `replay`."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from graphferry.errors import InputError
from graphferry.staging import staged
from graphferry.targets import ONNX, files_of, target_of
from graphferry.verification.compare import Tolerance
from graphferry.verification.recording.cases import MANIFEST, Case, Trial, write_case


def refuse_foreign_folder(folder: Path) -> None:
    if folder.exists() and not (folder / MANIFEST).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, which a recording could overwrite.", advice="name a new folder")


def _files_needed(path: Path) -> list[Path]:
    if target_of(path) is not ONNX:
        return files_of(path)
    import onnx
    from google.protobuf.message import DecodeError

    try:
        weights = onnx.load(path, load_external_data=False).graph.initializer
    except DecodeError:
        return [path]
    names = {entry.value for tensor in weights for entry in tensor.external_data if entry.key == "location"}
    if any(Path(name).name != name for name in names):
        raise InputError(f"the weights of {path} are not beside it.", advice="save it with its data in one folder")
    return [path, *(path.with_name(name) for name in sorted(names))]


def record(folder: Path, title: str, models: dict[Path, dict[str, Tolerance]], trials: Sequence[Trial]) -> None:
    files = [file for path in models for file in _files_needed(path)]
    if len({file.name for file in files}) < len(set(files)):
        raise InputError("two of the files to record have the same name.", advice="record them one at a time")
    with staged() as place:
        for file in files:
            shutil.copyfile(file, place(folder / file.name))
        case = Case(title, {path.name: tolerances for path, tolerances in models.items()}, list(trials))
        write_case(case, place(folder / MANIFEST).parent)
