"""TensorFlow's message types and op definitions, without importing TensorFlow.

`ci/generate_schema.py` and `ci/generate_text_data.py` write the data files. The pool is private, so that a later
`import tensorflow` does not clash with it.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Message classes are made at run time, so there is no static type for them.
Message: TypeAlias = Any
REFERENCE = 100  # added to a type's code for a reference to a TensorFlow 1 variable


def _data(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()


@cache
def pool() -> descriptor_pool.DescriptorPool:
    files = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(_data("tensorflow_protos.pb")).file:
        files.AddSerializedFile(file.SerializeToString())
    return files


@cache
def message_type(name: str) -> Any:
    return message_factory.GetMessageClass(pool().FindMessageTypeByName(f"tensorflow.{name}"))


def _definitions(file: str) -> dict[str, Message]:
    return {op.name: op for op in message_type("OpList").FromString(_data(file)).op}


@cache
def text_definitions() -> dict[str, Message]:
    """Those of tensorflow-text's ops that can be converted."""
    return _definitions("tensorflow_text_ops.pb")


@cache
def op_definitions() -> dict[str, Message]:
    return _definitions("tensorflow_ops.pb") | text_definitions()


def defaults_of(definition: Message | None) -> dict[str, Message]:
    attrs = () if definition is None else definition.attr
    return {attr.name: attr.default_value for attr in attrs if attr.HasField("default_value")}


@cache
def attribute_defaults(op: str) -> dict[str, Message]:
    return defaults_of(op_definitions().get(op))


def without_reference(code: int) -> int:
    return code - REFERENCE if is_reference(code) else code


def is_reference(code: int) -> bool:
    return code > REFERENCE


def type_name(code: int) -> str:
    """As TensorFlow's Python API spells it: float32 for DT_FLOAT."""
    values = pool().FindEnumTypeByName("tensorflow.DataType").values_by_number
    name: str = values[code].name[3:].lower().removesuffix("_ref") if code in values else f"type {code}"
    return {"float": "float32", "double": "float64", "half": "float16"}.get(name, name)
