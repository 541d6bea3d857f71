"""The little that OpenVINO does with strings."""

from __future__ import annotations

from graphferry.ir.dtypes import INT32, STRING, UINT8
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.legalize.strings import pack_strings, take_strings, unpack_strings
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(unpack_strings)
def unpack(b: Builder, *vectors: Output) -> list[Output]:
    begins, ends, text = b.ops("StringTensorUnpack", b.op("Concat", *vectors, b.constant([b""], STRING), axis=0))
    return [begins, ends, b.cast(text, INT32)]


@lowers(pack_strings)
def pack(b: Builder, begins: Output, ends: Output, text: Output) -> Output:
    return b.op("StringTensorPack", begins, ends, b.cast(text, UINT8))


@lowers(take_strings)
def take(b: Builder, pool: Output, positions: Output) -> Output:
    return b.op("Gather", pool, positions, b.constant(0), batch_dims=0)
