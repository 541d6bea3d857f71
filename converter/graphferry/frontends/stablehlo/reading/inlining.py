"""Replace each call by the ops of its function, so that a module is one block."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphferry.frontends.stablehlo.reading.module import Block, Op, Tensor
from graphferry.frontends.stablehlo.registry import find
from graphferry.support.errors import InputError

MOST_OPS = 1_000_000
DEEPEST = 100  # calls and regions inside each other
# What every custom call may have, and that says how it is called, not what it computes.
_CALLING_CONVENTION = frozenset(
    {
        "api_version",
        "call_target_name",
        "has_side_effect",
        "operand_layouts",
        "output_operand_aliases",
        "result_layouts",
    }
)


def _custom_call(op: Op) -> Op:
    """With its target as its kind, and its configuration as its attributes."""
    attributes: dict[str, Any] = {k: v for k, v in op.attributes.items() if k not in _CALLING_CONVENTION}
    for name in ("backend_config", "mhlo.backend_config", "mhlo.attributes"):
        if isinstance(attributes.get(name), dict) or not attributes.get(name):
            attributes.update(attributes.pop(name, None) or {})
    if not attributes.get("called_computations"):
        attributes.pop("called_computations", None)
    result_shapes = attributes.pop("indices_of_shape_operands", ())
    operands = [x for position, x in enumerate(op.operands) if position not in result_shapes]
    return replace(op, kind=f"@{op.attributes['call_target_name']}", operands=operands, attributes=attributes)


class _Inliner:
    def __init__(self, functions: Mapping[str, Block]) -> None:
        self._functions, self._numbers = functions, itertools.count()

    def _function(self, name: str) -> Block:
        if name not in self._functions:
            raise InputError(f"the StableHLO module has no function '{name}'.", advice="export the model again")
        return self._functions[name]

    def main(self) -> Block:
        return self._region(self._function("main"), {}, Op("", [], [], {}, [], ""))

    def _region(self, block: Block, copies: dict[Tensor, Tensor], outer: Op) -> Block:
        parameters, ops = [replace(each) for each in block.parameters], list[Op]()
        return Block(parameters, ops, self._copy(block, parameters, ops, copies, outer))

    def _copy(
        self, block: Block, arguments: Sequence[Tensor], ops: list[Op], copies: dict[Tensor, Tensor], outer: Op
    ) -> list[Tensor]:
        """Append the block's ops to `ops`, and return its results. `outer` calls or holds it."""
        if len(outer.place) > DEEPEST:
            raise InputError(f"the StableHLO module's calls and regions are nested more than {DEEPEST} deep.")
        copies.update(zip(block.parameters, arguments, strict=True))
        for position, op in enumerate(block.ops):
            if (number := next(self._numbers)) > MOST_OPS:
                raise InputError(f"the StableHLO module has more than {MOST_OPS:,} ops once its calls are inlined.")
            operands, place = [copies[x] for x in op.operands], (*outer.place, position)
            new = replace(op, operands=operands, location=op.location or outer.location, place=place)
            if callee := _callee(op):
                results = self._copy(self._function(callee), operands, ops, {}, new)
            else:
                new = self._own(new, copies)
                new.name = f"{new.kind.rpartition('.')[2].lstrip('@')}.{number}"
                results = new.results = [replace(x, op=new) for x in op.results]
                ops.append(new)
            copies.update(zip(op.results, results, strict=True))
        return [copies[x] for x in block.results]

    def _own(self, op: Op, copies: dict[Tensor, Tensor]) -> Op:
        """With regions of its own, which the functions that a custom call takes become too."""
        if op.kind == "stablehlo.composite":
            return replace(op, kind=op.attributes["name"], attributes=op.attributes.get("composite_attributes", {}))
        regions = op.regions
        if op.kind == "stablehlo.custom_call":
            op = _custom_call(op)
            regions = [self._function(name) for name in op.attributes.pop("called_computations", ())]
        return replace(op, regions=[self._region(region, copies, op) for region in regions])


def _callee(op: Op) -> str | None:
    """A composite means what its decomposition does. Only JAX's own, which are CHLO's ops, are taken by their name."""
    if op.kind == "stablehlo.composite":
        name = op.attributes["name"]
        is_known = name.startswith("chlo.") and op.attributes.get("version") == 1 and find(name) is not None
        is_real = all(x.dtype is not None and x.dtype.kind != "c" for x in op.operands)
        return None if is_known and is_real else str(op.attributes["decomposition"])
    return str(op.attributes["callee"]) if op.kind == "func.call" else None


def inlined(functions: Mapping[str, Block]) -> Block:
    return _Inliner(functions).main()
