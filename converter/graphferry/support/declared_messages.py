"""Protobuf messages of other libraries, declared here as far as they are read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


def field(name: str, number: int, label: str, kind: str, more: str = "") -> str:
    """`kind` is a scalar type in capitals, or a message's name."""
    typed = f"type: TYPE_{kind}" if kind.isupper() else f"type: TYPE_MESSAGE type_name: '.{kind}'"
    return f"field {{ name: '{name}' number: {number} label: LABEL_{label} {typed} {more} }}"


def message_classes(fields: Mapping[str, str]) -> dict[str, Any]:
    """`fields` has those of each message, joined."""
    text = "name: 'declared.proto' " + " ".join(f"message_type {{ name: '{n}' {each} }}" for n, each in fields.items())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in fields}
