"""64-bit inputs that are joined into one tensor share one guard, or none if a lookup's check does its work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT32, INT32, INT64
from graphferry.ir.primitives.joined import JoinedOrigin, all_by_part, enforce_columns
from graphferry.passes.analyses.liveness import unused_values
from graphferry.passes.matching import looked_through, operands

_EXACT_IN_FLOAT = 2**24
SATURATED = 2 * _EXACT_IN_FLOAT


@primitive()
def whole_port(port: Value) -> Value:
    """A 64-bit input as float32, with its high word counted."""
    return emit(whole_port, [port], Spec(FLOAT32, port.shape))


@primitive()
def saturate(whole: Value) -> Value:
    """Whole floats as int32. Those past `SATURATED` become it."""
    return emit(saturate, [whole], Spec(INT32, whole.shape, (-SATURATED, SATURATED)))


def past_32_bits(name: str) -> str:
    return f"the input '{name}' holds a value past 32 bits, which needs --split64 {name}"


def _like(part: Value, port: Value) -> Value:
    """`part` made again, from another port."""
    node = part.node
    return port if node is None else node.primitive(_like(node.inputs[0], port), **node.attrs)


def _held_small(check: Node) -> Value | None:
    """The tensor for which the check fails every number that float32 could round, wrapped if negative or not."""
    lower, upper = operands(check.inputs[0], p.logical_and) or (None, None)
    if lower is None or upper is None or not operands(lower, p.less_equal) or not operands(upper, p.less):
        return None
    (least, x), (same, limit) = operands(lower, p.less_equal), operands(upper, p.less)
    if x is not same or not least.within(0, 0) or not limit.within(0, _EXACT_IN_FLOAT):
        return None
    if not (choice := operands(x, p.where)):
        return x
    test, total, ids = operands(choice[0], p.less), operands(choice[1], p.add), choice[2]
    wraps = test and total and test[0] is total[0] is ids and test[1].within(0, 0)
    return ids if wraps and total[1].within(0, _EXACT_IN_FLOAT - 1) else None


def _are_columns(concat: Node) -> bool:
    return all(part.dims[concat.attrs["axis"]] == 1 for part in concat.inputs)


@dataclass
class JoinedPorts:
    concat: Node
    ports: list[Value]
    names: list[str]
    is_checked: bool

    def narrowed(self, parts: list[Value], ports: list[Value]) -> Value:
        olds, axis = self.concat.inputs, self.concat.attrs["axis"]
        whole = p.concat(*(_like(old, whole_port(port)) for old, port in zip(olds, ports, strict=True)), axis=axis)
        if self.is_checked:
            # Every number that passes is exact as a float, so the ports need no second conversion.
            return p.cast(saturate(whole), INT64)
        joined, origin = p.concat(*parts, axis=axis), self.concat.origin
        origins = origin.columns if isinstance(origin, JoinedOrigin) else [origin] * len(parts)
        checks = tuple(zip(origins, map(past_32_bits, self.names), strict=True))
        ok = p.equal(whole, p.cast(joined, FLOAT32))
        enforce_columns(ok if _are_columns(self.concat) else all_by_part(ok, parts), checks=checks, axis=axis)
        return joined


def joined_ports(graph: Graph, names: Mapping[Value, str]) -> dict[Node, JoinedPorts]:
    """Each concat of which every column, or every bag, is one of the named inputs."""
    small = {_held_small(node) for node in graph.nodes if node.primitive is enforce_columns}
    found = {}
    for node in graph.nodes:
        result = node.outputs[0]
        if node.primitive is p.concat and result.dtype == INT64 and all(part.shape for part in node.inputs):
            ports = [looked_through(part, p.squeeze, p.unsqueeze) for part in node.inputs]
            are_bags = result.rank == 1 and isinstance(node.origin, JoinedOrigin)
            if (are_bags or _are_columns(node)) and not result.is_empty and all(port in names for port in ports):
                found[node] = JoinedPorts(node, ports, [names[port] for port in ports], result in small)
    unused = unused_values(graph) if found else set()
    return {node: each for node, each in found.items() if node.outputs[0] not in unused}
