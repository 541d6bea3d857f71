"""Write several files so that either all appear or none does."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from graphferry.support.errors import InputError


def _set_aside(target: Path, earlier: Path) -> None:
    """By a link where that works, so that there is no moment without a file."""
    try:
        os.link(target, earlier, follow_symlinks=False)
    except (OSError, NotImplementedError):
        os.replace(target, earlier)


def _commit(stages: dict[Path, Path]) -> None:
    begun: list[tuple[Path, Path, Path]] = []
    try:
        for folder, stage in stages.items():
            for file in sorted((stage / "new").iterdir()):
                target, earlier = folder / file.name, stage / "old" / file.name
                if target.is_dir() and not file.is_dir():
                    raise InputError(f"cannot write {target}: it is a folder.")
                begun.append((file, target, earlier))
                if os.path.lexists(target):
                    _set_aside(target, earlier)
                os.replace(file, target)
    except BaseException:
        for file, target, earlier in reversed(begun):
            if not file.exists() and (target.is_dir() or not os.path.lexists(earlier)):
                os.replace(target, file)
            if os.path.lexists(earlier):
                os.replace(earlier, target)
        raise


@contextmanager
def staged() -> Iterator[Callable[[Path], Path]]:
    """Gives a function from a path to where to write it. Files written beside that one move with it."""
    stages: dict[Path, Path] = {}
    created: list[Path] = []
    current = Path()

    def place(path: Path) -> Path:
        nonlocal current
        current, folder = path, path.absolute().parent
        if folder not in stages:
            created.extend(parent for parent in reversed([folder, *folder.parents]) if not parent.exists())
            folder.mkdir(parents=True, exist_ok=True)
            stages[folder] = Path(tempfile.mkdtemp(prefix=".graphferry-", dir=folder))
            for part in ("new", "old"):
                (stages[folder] / part).mkdir()
        return stages[folder] / "new" / path.name

    try:
        yield place
        _commit(stages)
    except OSError as error:
        raise InputError(f"cannot write {current}: {error.strerror or error}.") from error
    finally:
        for stage in stages.values():
            shutil.rmtree(stage, ignore_errors=True)
        for folder in reversed(created):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
