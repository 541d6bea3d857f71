"""Translate the ops of a block in their order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphferry.frontends.registry import Translator
from graphferry.frontends.stablehlo.reading.module import Block, Op, Tensor
from graphferry.frontends.stablehlo.registry import ELEMENTWISE, find
from graphferry.frontends.stablehlo.translating.broadcasts import Held, compact_of, shaped_as, whole
from graphferry.frontends.stablehlo.translating.idioms import recognised
from graphferry.frontends.stablehlo.translating.unsupported import refusal_of
from graphferry.frontends.unforeseen import SURPRISES, unforeseen
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import originating
from graphferry.support.errors import ConversionError, GraphferryError

# On scalars these work element by element too.
_ALSO_IN_REGIONS = ("stablehlo.constant", "stablehlo.bitcast_convert")


def _as_declared(x: Held, tensor: Tensor) -> Held:
    """With the sizes that the module knows, where the primitives' own rules have lost one."""
    if compact_of(x).dtype != tensor.dtype or (isinstance(x, Value) and not _may_have_shape(x, tensor)):
        cause = f"the result is declared as {tensor.type}, but from these operands it is {compact_of(x)}."
        raise ConversionError(cause, advice="export the model again; if TensorFlow runs it, please report this")
    if not isinstance(x, Value) or all(want in (None, have) for have, want in zip(x.dims, tensor.shape, strict=True)):
        return x
    return p.reshape(x, [p.dim(x, axis) if size is None else size for axis, size in enumerate(tensor.shape)])


def _may_have_shape(x: Value, tensor: Tensor) -> bool:
    return shapes.compatible(x.dims, tensor.shape)


class Walk:
    def __init__(self, main: Block, node: str) -> None:
        self.main, self.node = main, node
        self.known: dict[Tensor, Held] = {}
        self.iteration: Value | None = None  # of the counted loop that was entered last

    def read(self, tensor: Tensor) -> Value:
        return whole(self.known[tensor])

    def run(self, ops: Iterable[Op], *, on_elements: bool = False) -> None:
        for op in ops:
            origin = op.origin_in(self.node)
            try:
                with originating(origin):
                    self.known.update(zip(op.results, self._translate(op, on_elements), strict=True))
            except SURPRISES as error:
                raise _located(unforeseen(op.kind, origin, error), op) from error
            except GraphferryError as error:
                raise _located(error, op) if error.node == origin else error from None

    def call(self, block: Block, arguments: Sequence[Held]) -> list[Value]:
        self.known.update(zip(block.parameters, arguments, strict=True))
        self.run(block.ops)
        return [self.read(tensor) for tensor in block.results]

    def map(self, region: Block, arguments: Sequence[Value]) -> list[Value]:
        """Apply a function of scalars to each element of tensors of one shape."""
        self.known.update(zip(region.parameters, arguments, strict=True))
        self.run(region.ops, on_elements=True)
        return [whole(shaped_as(self.read(tensor), arguments)) for tensor in region.results]

    def _translate(self, op: Op, on_elements: bool) -> list[Held]:
        translator, is_elementwise = find(op.kind), op.kind in ELEMENTWISE.all()
        if translator is None or any(x.dtype is None for x in (*op.operands, *op.results)):
            raise refusal_of(op)
        if on_elements and (op.results[0].shape or not (is_elementwise or op.kind in _ALSO_IN_REGIONS)):
            cause = f"{op.kind} is not supported in the function of a reduction, sort or scatter."
            raise ConversionError(cause, advice="write that function with element-wise ops on scalars")
        if len(op.results) == 1 and 0 in (shape := shapes.static(op.results[0].shape) or ()):
            return [p.constant(np.zeros(shape, op.results[0].dtype))]  # as of a window that is larger than its image
        operands, keywords = [self.known[tensor] for tensor in op.operands], self._keywords(op, translator)
        if is_elementwise:
            result = recognised(translator.function(*map(compact_of, operands), **keywords))
            return [result if on_elements else _as_declared(shaped_as(result, operands), op.results[0])]
        results = translator.function(*map(whole, operands), **keywords)
        results = results if isinstance(results, list) else [results]
        return results if on_elements else [_as_declared(*pair) for pair in zip(results, op.results, strict=True)]

    def _keywords(self, op: Op, translator: Translator) -> dict[str, Any]:
        for name in op.attributes:
            if name not in translator.keywords and name not in translator.ignores and "." not in name:
                cause = f"{op.kind}'s attribute '{name}' is not supported."
                raise ConversionError(cause, advice="export the model without that option")
        given = {**op.attributes, "op": op, "walk": self, "dtype": op.results[0].dtype if op.results else None}
        return {name: given[name] for name in translator.keywords if name in given}


def _located(error: GraphferryError, op: Op) -> GraphferryError:
    if op.location:
        error.details.append(f"traced at {op.location}")
    return error
