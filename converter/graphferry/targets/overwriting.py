"""Refuse, before any work, to write over an input or to write two things to one file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from graphferry.support.errors import InputError
from graphferry.targets import target_of


class File(NamedTuple):
    path: Path
    role: str  # as a message calls it
    copy_of: Path | None = None  # a file loses nothing by being replaced with a copy of itself
    weights_of: Path | None = None  # the user has named that file, and not this one


def _entry(path: Path) -> Path:
    """What a write replaces. Where that is a link, the file behind it stays."""
    return Path(os.path.realpath(path.parent), path.name)


def _is_same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.samefile(a, b)
    except (OSError, ValueError):
        return False


def _ignores_case(entry: Path) -> bool:
    try:
        with tempfile.NamedTemporaryFile(prefix=".graphferry-", dir=next(filter(os.path.isdir, entry.parents))) as file:
            return os.path.exists(Path(file.name).with_name(Path(file.name).name.upper()))
    except OSError:  # writing will fail too, and say why
        return False


def _is_at_or_in(entry: Path, other: Path) -> bool:
    if entry.is_relative_to(other):
        return True
    return Path(str(entry).casefold()).is_relative_to(str(other).casefold()) and _ignores_case(other)


def source_files(paths: Iterable[Path]) -> list[File]:
    return [File(path, "a file of the source model") for path in paths]


def output_files(paths: Iterable[Path]) -> list[File]:
    """What converting to these paths may write. One output may be named twice."""
    files = []
    for path in {_entry(path): path for path in paths}.values():
        weights = File(target_of(path).weights_file(path), f"the weights of {path}", weights_of=path)
        files += [File(path, f"the output {path}"), weights]
    return files


def _is_a_stranger(file: File) -> bool:
    """Whether a file has the name that the weights need, without being the weights of an earlier output."""
    if file.weights_of is None or not os.path.lexists(file.path):
        return False
    model = file.weights_of
    return not (model.is_file() and target_of(model).may_have_weights(model))


def refuse_overwriting(written: Sequence[File], read: Sequence[File]) -> None:
    for file in written:
        if os.path.isdir(file.path):
            raise InputError(f"cannot write {file.path}: it is a folder.")
        # Missing folders are made first, after which 'new/../model.pb' is 'model.pb'.
        entry = _entry(file.path)
        if file.copy_of and _is_same_file(entry, file.copy_of):
            continue
        for kept in read:
            if _is_same_file(entry, kept.path):
                cause = f"{file.role} would overwrite {kept.path}, which is {kept.role}."
                raise InputError(cause, advice="write to another name")
    for a, b in permutations(written, 2):
        if _is_at_or_in(_entry(b.path), _entry(a.path)):
            raise InputError(f"{a.role} and {b.role} both need the name {a.path}.", advice="write one to another name")
    for file in filter(_is_a_stranger, written):
        cause = f"{file.role} would overwrite {file.path}, which belongs to no earlier model of that name."
        raise InputError(cause, advice="write to another name, or delete that file")
