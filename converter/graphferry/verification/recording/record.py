"""Keep what `verify` compared, for `replay`."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from graphferry.support.errors import InputError
from graphferry.support.staging import staged
from graphferry.targets import ONNX, TARGETS, files_of, target_of
from graphferry.targets.overwriting import File, output_files
from graphferry.verification.recording.cases import ARRAYS, MANIFEST, Case, write_case

OWN_STEM = "model"  # of the files that `verify` converts itself


def refuse_foreign_folder(folder: Path) -> None:
    if folder.exists() and not (folder / MANIFEST).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, which a recording could overwrite.", advice="name a new folder")


def converted_files(path: Path) -> list[Path]:
    """A file from any converter, and those that hold its weights."""
    if target_of(path) is not ONNX:
        return files_of(path)
    import onnx
    from google.protobuf.message import DecodeError

    try:
        weights = onnx.load(path, "protobuf", load_external_data=False).graph.initializer
    except (DecodeError, OSError):  # loading it says what is wrong
        return [path]
    names = {entry.value for tensor in weights for entry in tensor.external_data if entry.key == "location"}
    return [path, *(path.parent / name for name in sorted(names))]


def _files_needed(models: Iterable[Path]) -> list[Path]:
    files = []
    for path in models:
        files += (own := converted_files(path))
        if any(file.parent != path.parent for file in own):
            raise InputError(f"the weights of {path} are not beside it.", advice="save it with its data in one folder")
    if len({file.name for file in files}) < len(set(files)):
        raise InputError("two of the files to record have the same name.", advice="record them one at a time")
    return list(dict.fromkeys(files))


def recorded_files(folder: Path, models: Sequence[Path]) -> list[File]:
    """What `record` will write. With no models, it is given those that `verify` converts itself."""
    own = [folder / f"{OWN_STEM}{target.suffix}" for target in TARGETS.values() if not models]
    paths = [folder / MANIFEST, folder / ARRAYS, *(file.path for file in output_files(own))]
    copies = [File(folder / file.name, f"the recorded copy of {file}", file) for file in _files_needed(models)]
    return [*(File(path, "the recording") for path in paths), *copies]


def record(folder: Path, case: Case, models: Sequence[Path]) -> None:
    with staged() as place:
        for file in _files_needed(models):
            shutil.copyfile(file, place(folder / file.name))
        write_case(case, place(folder / MANIFEST).parent)
