"""tf.Example's wire format, without TensorFlow.

The messages are declared as TensorFlow's parser reads them: a feature stays bytes until it is asked for, so damage
to another does no harm, and a key need not be UTF-8.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from google.protobuf.message import DecodeError

from graphferry.support.declared_messages import field, message_classes
from graphferry.support.wire_format import field_start

# The field of a Feature that holds each type.
_FIELDS = {"string": 1, "float32": 2, "int64": 3}
_TYPE_BY_TAG = {number << 3 | 2: dtype for dtype, number in _FIELDS.items()}


@cache
def _messages() -> dict[str, Any]:
    fields = {
        "Entry": field("key", 1, "REQUIRED", "BYTES") + field("value", 2, "REQUIRED", "BYTES"),
        "Features": field("entries", 1, "REPEATED", "Entry"),
        "Example": field("parts", 1, "REPEATED", "BYTES"),
        "SequenceExample": field("parts", 2, "REPEATED", "BYTES"),  # its context is read as an Example
        "FeatureList": field("steps", 1, "REPEATED", "BYTES"),
    }
    for dtype, kind in (("string", "BYTES"), ("float32", "FLOAT"), ("int64", "INT64")):
        packed = "" if kind == "BYTES" else "options { packed: true }"
        for name, options in ((dtype, packed), (f"unpacked_{dtype}", "")):
            fields[f"{name}_list"] = field("values", 1, "REPEATED", kind, options)
            fields[name] = field("list", _FIELDS[dtype], "REQUIRED", f"{name}_list")
    return message_classes(fields)


def _strictly(name: str, data: bytes) -> Any:
    """None unless the message is as a protobuf library writes it. TensorFlow rejects or misreads much else."""
    message = _messages()[name].FromString(data)
    message.DiscardUnknownFields()
    return message if message.IsInitialized() and message.ByteSize() == len(data) else None


def read_features(example: bytes, message: str = "Example") -> list[tuple[bytes, bytes]]:
    """Each key with its Feature. Examples that were concatenated are one, so a key may come several times."""
    parts = [_strictly("Features", part) for part in _messages()[message].FromString(example).parts]
    if any(part is None for part in parts):
        raise DecodeError
    return [(entry.key, entry.value) for part in parts for entry in part.entries]


def read_feature_lists(example: bytes) -> dict[bytes, bytes]:
    return dict(read_features(example, "SequenceExample"))


def read_steps(feature_list: bytes) -> Sequence[bytes]:
    """A Feature for each."""
    if (message := _strictly("FeatureList", feature_list)) is None:
        raise DecodeError
    return message.steps  # type: ignore[no-any-return]


def type_of(feature: bytes) -> str:
    """For a Feature that is not empty."""
    if feature[0] not in _TYPE_BY_TAG:
        raise DecodeError
    return _TYPE_BY_TAG[feature[0]]


def read_values(feature: bytes, dtype: str) -> Sequence[Any]:
    for name in (dtype, f"unpacked_{dtype}"):
        if (message := _strictly(name, feature)) is not None:
            return message.list.values  # type: ignore[no-any-return]
    raise DecodeError


def _feature(dtype: str, values: Sequence[Any]) -> bytes:
    return _messages()[dtype](list={"values": values}).SerializeToString()  # type: ignore[no-any-return]


def _map_field(number: int, contents: Mapping[str, bytes]) -> bytes:
    entries = [{"key": key.encode(errors="surrogateescape"), "value": value} for key, value in contents.items()]
    content: bytes = _messages()["Features"](entries=entries).SerializeToString()
    return field_start(number, len(content)) + content


def write_example(features: Mapping[str, tuple[str, Sequence[Any]]]) -> bytes:
    """`features` has the type and the values for each key."""
    return _map_field(1, {key: _feature(*typed) for key, typed in features.items()})


def write_feature_lists(lists: Mapping[str, tuple[str, Sequence[Sequence[Any]]]]) -> bytes:
    """What follows the context in a SequenceExample. `lists` has the type and the steps for each key."""
    contents = {
        key: _messages()["FeatureList"](steps=[_feature(dtype, step) for step in steps]).SerializeToString()
        for key, (dtype, steps) in lists.items()
    }
    return _map_field(2, contents)
