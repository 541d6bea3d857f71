"""Read one protobuf message from a binary or text file."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading import limits, schema
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.support.errors import InputError

_LFS_POINTER = b"version https://git-lfs."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "copy the whole model again" if isinstance(error, FileNotFoundError) else None
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}.", advice=advice) from error


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file of a model, unless it only stands in for one."""
    with reading(path):
        # Opening a pipe would wait for ever.
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file.")
        with path.open("rb", buffering=0) as file:
            if not (head := file.read(len(_LFS_POINTER))):
                raise InputError(f"{path} is empty.", advice="copy or export it again")
            if head == _LFS_POINTER:
                raise InputError(f"{path} is a Git LFS pointer, not the file itself.", advice="git lfs pull")
            file.seek(0)
            yield file


def read_head(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(64)


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        if os.fstat(file.fileno()).st_size > limits.MESSAGE_BYTES:
            raise InputError(f"{path} is larger than 2 GiB, the limit for a file that is not a checkpoint's data.")
        return file.read()


def _parse_text(path: Path, data: bytes, proto: Message) -> None:
    from google.protobuf import text_format

    try:
        text_format.Parse(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read(), proto, descriptor_pool=schema.pool())
    except UnicodeDecodeError:
        advice = "save it as UTF-8; a binary graph must end in .pb"
        raise InputError(f"{path} is not UTF-8 text.", advice=advice) from None
    except (text_format.ParseError, RecursionError, ValueError, TypeError, KeyError) as error:
        cause = f"{path} is not a text {proto.DESCRIPTOR.name}, or is cut short."
        raise InputError(cause, advice="copy or export it again", details=[str(error)[:200]]) from None


def read_message(path: Path, kind: str, *, text: bool) -> Message:
    data, proto = read_bytes(path), schema.message_type(kind)()
    if text:
        _parse_text(path, data, proto)
        return proto
    try:
        proto.ParseFromString(data)
    except DecodeError:
        advice = "copy or export it again; a text graph must end in .pbtxt"
        raise InputError(f"{path} is not a binary {kind}, or is cut short.", advice=advice) from None
    return proto
