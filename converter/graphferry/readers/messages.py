"""Read one protobuf message from a binary or text file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from google.protobuf import message, text_format

from graphferry.errors import InputError
from graphferry.readers import limits, schema
from graphferry.readers.schema import Message

_LFS_POINTER = b"version https://git-lfs."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}.") from error


def refuse_placeholder_file(path: Path, head: bytes) -> None:
    if not head:
        raise InputError(f"{path} is empty.", advice="copy or export it again")
    if head.startswith(_LFS_POINTER):
        raise InputError(f"{path} is a Git LFS pointer, not the file itself.", advice="git lfs pull")


def read_bytes(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > limits.MESSAGE_BYTES:
            raise InputError(f"{path} is larger than 2 GiB, which protobuf cannot hold.", advice="export a SavedModel")
        data = path.read_bytes()
    refuse_placeholder_file(path, data)
    return data


def read_message(path: Path, kind: str, *, text: bool) -> Message:
    data, proto = read_bytes(path), schema.message_type(kind)()
    try:
        if text:
            text_format.Parse(data.decode("utf-8-sig"), proto, descriptor_pool=schema.pool())
        else:
            proto.ParseFromString(data)
    except UnicodeDecodeError:
        advice = "save it as UTF-8; a binary graph must end in .pb"
        raise InputError(f"{path} is not UTF-8 text.", advice=advice) from None
    except (text_format.ParseError, RecursionError, ValueError) as error:
        raise InputError(f"{path} is not a text {kind}, or is cut short.", details=[str(error)[:200]]) from None
    except message.DecodeError:
        advice = "copy or export it again; a text graph must end in .pbtxt"
        raise InputError(f"{path} is not a binary {kind}, or is cut short.", advice=advice) from None
    return proto
