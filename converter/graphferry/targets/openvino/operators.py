"""What a workaround that writes OpenVINO's own operators needs of the builder."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

from graphferry.ir.dtypes import DType

Output: TypeAlias = Any  # openvino.Output; the package has no usable type information


class Operators(Protocol):
    def ops(self, kind: str, *inputs: Output, name: str = "", **attrs: Any) -> list[Output]:
        """The results of one operator, as it is."""

    def op(self, kind: str, *inputs: Output, **attrs: Any) -> Output:
        """Its first result, computed at a rank that OpenVINO gets right."""

    def varying(self, x: Output) -> Output:
        """The same tensor, which OpenVINO does not take for a constant."""

    def constant(self, data: Any, dtype: DType = ..., origin: str = "") -> Output: ...
