"""Lookup tables."""

from __future__ import annotations

from onnx import AttributeProto

from graphferry.ir.dtypes import INT64, STRING
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(find)
def label_encoder(b: Builder, queries: str, *, keys: Keys) -> str:
    is_text = keys.array.dtype == STRING
    queries = queries if b.node.inputs[0].dtype in (STRING, INT64) else b.cast(queries, INT64)
    positions = b.op("LabelEncoder", queries, domain="ai.onnx.ml", default_int64=len(keys))
    # onnx's own helper takes seconds to work out the type of a long list.
    add = b.nodes[-1].attribute.add
    add(name="values_int64s", type=AttributeProto.INTS, ints=range(len(keys)))
    if is_text:
        add(name="keys_strings", type=AttributeProto.STRINGS, strings=keys.array.tolist())
    else:
        add(name="keys_int64s", type=AttributeProto.INTS, ints=keys.array.tolist())
    return positions
