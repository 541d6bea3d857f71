"""Rewrite a module so that it also returns the values inside it. Like `bytecode`, this runs in the child process."""

from __future__ import annotations

from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from graphferry.frontends.stablehlo.reading.bytecode import deserialized, functions_of, tensor_of
from graphferry.frontends.stablehlo.reading.module import Place, Tensor

# These are large, and say nothing that their operands do not.
_LEFT_OUT = ("constant", "broadcast_in_dim", "iota")


class _Exposer:
    def __init__(self, module: Any) -> None:
        self._module, self._functions = module, functions_of(module)
        self._copies: dict[str, tuple[Any, list[Place]]] = {}

    def _exposing_copy(self, name: str) -> tuple[Any, list[Place]]:
        """A loop may call the function too, and needs it as it is."""
        if name not in self._copies:
            copy = self._functions[name].clone(ir.InsertionPoint(self._module.body)).operation
            copy.attributes["sym_name"] = ir.StringAttr.get(f"{name}.exposed")
            self._copies[name] = copy, self.expose(copy)
        return self._copies[name]

    def _call_the_copy(self, call: Any) -> tuple[list[Any], list[Place]]:
        """The further results that the call then has, and their places in the function."""
        copy, places = self._exposing_copy(call.attributes["callee"].value)
        callee = ir.FlatSymbolRefAttr.get(copy.attributes["sym_name"].value)
        types = copy.attributes["function_type"].value.results
        new = ir.Operation.create(
            "func.call", types, list(call.operands), {"callee": callee}, ip=ir.InsertionPoint(call)
        )
        results, count = list(new.results), len(call.results)
        for old, result in zip(call.results, results, strict=False):
            old.replace_all_uses_with(result)
        call.erase()
        return results[count:], places

    def expose(self, function: Any) -> list[Place]:
        """Add results to the function. For each, the place of the op that makes it."""
        block, values, places = function.regions[0].blocks[0], [], []
        *body, terminator = (view.operation for view in block.operations)
        for position, op in enumerate(body):
            if op.name == "func.call":
                results, inner = self._call_the_copy(op)
            else:
                results = [] if op.name.endswith(_LEFT_OUT) else [x for x in op.results if tensor_of(x.type).dtype]
                inner = [()] * len(results)
            values += results
            places += [(position, *each) for each in inner]
        returned = [*terminator.operands, *values]
        terminator.erase()
        ir.Operation.create("func.return", operands=returned, ip=ir.InsertionPoint(block))
        signature = ir.FunctionType.get([x.type for x in block.arguments], [x.type for x in returned])
        function.attributes["function_type"] = ir.TypeAttr.get(signature)
        if "res_attrs" in function.attributes:
            del function.attributes["res_attrs"]
        return places


def with_inner_results(bytecode: bytes) -> tuple[bytes, list[tuple[Place, Tensor]]] | str:
    """The module, and its further results; or why it cannot be rewritten."""
    try:
        with deserialized(bytecode) as module:
            main = functions_of(module)["main"]
            places = _Exposer(module).expose(main)
            types = list(main.attributes["function_type"].value.results)
            tensors = map(tensor_of, types[len(types) - len(places) :])
            # The version that JAX itself writes, which a TensorFlow of its time reads.
            version = stablehlo.get_version_from_compatibility_requirement(
                stablehlo.StablehloCompatibilityRequirement.WEEK_12
            )
            return stablehlo.serialize_portable_artifact(module, version, True), list(zip(places, tensors, strict=True))
    except (ValueError, ir.MLIRError) as error:
        return str(error)
