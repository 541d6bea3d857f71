"""Which opsets can be written, and the first one that has each operator as the lowerings use it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphferry.ir import dtypes
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError, InputError

# The lowest IR version of each opset. A runtime refuses a file whose IR version is newer than itself.
_IR_VERSIONS = {13: 7, 14: 7, 15: 8, 16: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11}
_OPERATORS = {"DFT": 17, "BitwiseAnd": 18, "BitwiseOr": 18, "BitwiseXor": 18, "StringConcat": 20}
SCATTER_REDUCTIONS = {"add": 16, "mul": 16, "max": 18, "min": 18}


def ir_version(opset: int) -> int:
    if opset not in _IR_VERSIONS:
        advice = f"--opset {min(_IR_VERSIONS)} to {max(_IR_VERSIONS)}"
        raise InputError(f"opset {opset} is not supported.", advice=advice)
    return _IR_VERSIONS[opset]


@dataclass(frozen=True)
class Need:
    opset: int
    what: str
    node: str

    def refusal(self, chosen: int) -> ConversionError:
        cause = f"this node needs {self.what}, which ONNX has from opset {self.opset} and not in opset {chosen}."
        return ConversionError(cause, self.node, f"--opset {self.opset}")


def need_of(kind: str, attrs: Mapping[str, Any], dtype: DType, node: str) -> Need | None:
    """`dtype` is the type that the operator computes in."""
    if kind in _OPERATORS:
        return Need(_OPERATORS[kind], kind, node)
    if "reduction" in attrs:
        return Need(SCATTER_REDUCTIONS[attrs["reduction"]], f"{kind} with '{attrs['reduction']}'", node)
    if "allowzero" in attrs:
        return Need(14, f"a Reshape of {dtypes.name(dtype)} to sizes that may be 0", node)
    return None
