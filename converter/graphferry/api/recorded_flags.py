"""The flags that choose a part of the source. A file records them, so that `verify` needs none repeated.

--custom-ops is not among them: a converted file must not decide which code is run.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.formats.metadata import Metadata, damaged_metadata
from graphferry.support.errors import InputError
from graphferry.support.options import DeclaredShape, SourceOptions

_RECORDED = ("inputs", "outputs", "signature", "tags", "freeze")
_MOST_FROZEN = 1024  # elements of a value that is recorded


def _input_text(name: str, shape: DeclaredShape) -> str:
    return name if shape is None else f"{name}[{','.join('?' if size is None else str(size) for size in shape)}]"


def _freeze_texts(values: Mapping[str, Any]) -> list[str]:
    """A value that is large, or has no form on the command line, has to be given again."""
    texts = []
    for name, value in values.items():
        if (array := np.asarray(value)).size > _MOST_FROZEN:
            continue
        try:
            text = json.dumps(array.tolist(), default=bytes.decode)
        except (TypeError, UnicodeDecodeError):
            continue
        is_one_string = text.startswith('"')
        texts.append(f"{name}={json.loads(text) if is_one_string else text}")
    return texts


def flags_to_record(options: SourceOptions) -> dict[str, list[str]]:
    """Each as on the command line."""
    recorded = {}
    for flag in _RECORDED:
        if not isinstance(given := getattr(options, flag), Mapping):
            texts = [given] if isinstance(given, str) else list(given or ())
        else:
            texts = _freeze_texts(given) if flag == "freeze" else [_input_text(*each) for each in given.items()]
        if any(texts):
            recorded[flag] = texts
    return recorded


def _recorded(metadata: Metadata, flag: str) -> list[str]:
    texts = metadata.flags.get(flag, []) if isinstance(metadata.flags, dict) else None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise damaged_metadata()
    return texts


def with_recorded_flags(options: SourceOptions, files: Mapping[Path, Metadata]) -> SourceOptions:
    """A flag that is given takes the place of the recorded one."""
    taken: dict[str, Any] = {}
    for flag in (flag for flag in _RECORDED if not getattr(options, flag)):
        by_value = {tuple(_recorded(metadata, flag)): path for path, metadata in files.items()}
        if len(by_value) > 1:
            first, second, *_ = by_value.values()
            cause = f"{first} and {second} were not made with the same --{flag}."
            raise InputError(cause, advice=f"verify them one at a time, or give --{flag}")
        if texts := next(iter(by_value), ()):
            taken[flag] = texts[0] if flag == "signature" else texts
    return replace(options, **taken)
