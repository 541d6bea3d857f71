"""Write the readers' protobuf descriptors and op definitions from the installed TensorFlow."""

from __future__ import annotations

import importlib
from pathlib import Path

from google.protobuf import descriptor, descriptor_pb2
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

READERS = Path(__file__).parents[1] / "converter" / "graphferry" / "frontends" / "tensorflow" / "reading"
ROOTS = [
    "tensorflow.core.protobuf.saved_model_pb2",
    "tensorflow.core.protobuf.tensor_bundle_pb2",
    "tensorflow.python.training.checkpoint_state_pb2",
]


def descriptors() -> bytes:
    """The files that the roots need, each after those it imports."""
    files: dict[str, descriptor_pb2.FileDescriptorProto] = {}

    def add(file: descriptor.FileDescriptor) -> None:
        for dependency in file.dependencies:
            add(dependency)
        files.setdefault(file.name, descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb))

    for module in ROOTS:
        add(importlib.import_module(module).DESCRIPTOR)
    return descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString(deterministic=True)


def op_definitions() -> bytes:
    """Names, arguments and attributes, without the prose."""
    listed = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    for op in listed.op:
        for field in ("summary", "description", "deprecation"):
            op.ClearField(field)
        for part in (*op.input_arg, *op.output_arg, *op.attr):
            part.ClearField("description")
    return op_def_pb2.OpList(op=sorted(listed.op, key=lambda op: op.name)).SerializeToString(deterministic=True)


if __name__ == "__main__":
    (READERS / "tensorflow_protos.pb").write_bytes(descriptors())
    (READERS / "tensorflow_ops.pb").write_bytes(op_definitions())
