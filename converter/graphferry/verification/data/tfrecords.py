"""TFRecord files: of Examples or other bytes, or of the PredictionLogs that TensorFlow Serving warms up with."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.checkpoint_index import checksum
from graphferry.support.errors import GraphferryError, InputError
from graphferry.verification.data.requests import Content, Records, Request

_HEADER = struct.Struct("<QI")  # a record's length, and the checksum of that length
_CHECKSUM = struct.Struct("<I")
# The fields of a PredictionLog. Field 1 of each is its request, whose fields 1 and 2 are a ModelSpec and the data.
_CLASSIFY, _REGRESS, _MULTI_INFERENCE, _SESSION_RUN, _PREDICT, _PREDICT_STREAMED = _LOGS = range(2, 8)
_SIGNATURE_NAME = 3  # of a ModelSpec


def starts_with_a_record(data: bytes) -> bool:
    return len(data) >= _HEADER.size and _HEADER.unpack_from(data)[1] == checksum([data[:8]])


def _records(name: str, data: bytes) -> list[bytes]:
    records: list[bytes] = []
    position = 0
    while position < len(data):
        start = position + _HEADER.size
        end = start + _HEADER.unpack_from(data, position)[0] if starts_with_a_record(data[position:start]) else None
        if end is None or data[end : end + _CHECKSUM.size] != _CHECKSUM.pack(checksum([data[start:end]])):
            raise InputError(f"{name} is damaged or cut short at record {len(records) + 1}.", advice="copy it again")
        records.append(data[start:end])
        position = end + _CHECKSUM.size
    return records


def _fields(message: bytes) -> dict[int, list[bytes]]:
    """By number, the fields that hold bytes or a message. TensorFlow Serving's messages are not in our schema."""
    found = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):  # type: ignore[attr-defined]
        if isinstance(field.data, bytes):
            found[field.field_number].append(field.data)
    return found


def _only(message: bytes, number: int) -> bytes:
    return b"".join(_fields(message)[number])


def _examples(given: bytes) -> Records:
    """Of an Input: a list of Examples, or such a list with a context. Examples are merged by joining their bytes."""
    lists = _fields(given)
    inner = _fields(b"".join(lists[1] or lists[2]))
    if not inner[1]:
        raise InputError("it has no Examples.")
    return Records([b"".join([*inner[2], example]) for example in inner[1]])


def _tensors(entries: list[bytes]) -> Content:
    parse = schema.message_type("TensorProto").FromString
    return {_only(entry, 1).decode(): tensors.array_of(parse(_only(entry, 2))) for entry in entries}


def _logged(label: str, record: bytes) -> Iterator[Request]:
    for kind, logs in _fields(record).items():
        for request in map(_fields, _fields(logs[-1])[1] if kind in _LOGS else ()):
            specs = [_only(task, 1) for task in request[1]] if kind == _MULTI_INFERENCE else request[1]
            has_examples = kind in (_CLASSIFY, _REGRESS, _MULTI_INFERENCE)
            content = _examples(b"".join(request[2])) if has_examples else _tensors(request[2])
            for spec in specs or [b""]:
                yield Request(label, content, _only(spec, _SIGNATURE_NAME).decode() or None)


def _is_a_log(record: bytes) -> bool:
    """An Example has only field 1. A SequenceExample has field 2 too, with a feature's key where a ModelSpec is."""
    try:
        fields = _fields(record)
        if kinds := fields.keys() - {1}:
            spec = _only(_fields(fields[max(kinds)][-1])[1][0], 1)
            return kinds <= set(_LOGS) and (not spec or spec[0] >> 3 in (1, 2, 3))
    except (DecodeError, IndexError):
        pass
    return False


def read_records(name: str, data: bytes) -> Iterator[Request]:
    records = _records(name, data)
    if records and not _is_a_log(records[0]):
        yield Request(name, Records(records))
        return
    for number, record in enumerate(records, 1):
        label = f"{name}, record {number}"
        try:
            if not _is_a_log(record):
                raise DecodeError
            yield from _logged(label, record)
        except (DecodeError, UnicodeDecodeError):
            raise InputError(f"{label} is no PredictionLog, as the first record is.") from None
        except GraphferryError as error:
            raise InputError(f"{label}: {error.cause}") from None
