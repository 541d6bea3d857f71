"""Follow each input through the IR, to learn what it is used as. This needs no knowledge of the source's dialect."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.joined import embed
from graphferry.ir.primitives.lookups import find
from graphferry.passes.analyses.wide_ports import Readers, is_an_index, readers_in
from graphferry.verification.inputs.uses import Uses

_TAKE_INDICES = (p.gather, p.scatter, put, embed)


def _role(node: Node, position: int) -> Role | None:
    """The walk ends at an operand that has a role, and goes through every other."""
    op, result = node.primitive, node.outputs[0]
    if is_an_index(node, position):
        return Role.INDEX if op in _TAKE_INDICES else Role.SIZE
    if op is find:
        return Role.KEY
    if op is p.while_ and position == 0:
        return Role.SIZE
    if op is p.convert and result.dtype not in dtypes.INTEGERS:
        return Role.FLAG
    return Role.SHAPE_ONLY if op is p.shape_of or result.dtype == dtypes.BOOL else None


def _uses_of(port: Value, readers: Readers) -> Uses:
    uses, pending, seen = Uses(), [port], {port}
    for value in pending:
        for node, position in readers[value]:
            if (role := _role(node, position)) is None:
                if node.primitive is p.floor_mod and position == 0:
                    uses.roles.add(Role.DIVIDEND)
                # A subgraph reads what it captures by itself; only a loop's state goes by another name there.
                onward = node.subgraphs[0].parameters[position : position + 1] if node.subgraphs else node.outputs
                pending += [each for each in onward if each not in seen]
                seen.update(onward)
                continue
            uses.roles.add(role)
            if node.primitive is p.gather and (shape := node.inputs[0].shape):
                uses.rows += [rows] if isinstance(rows := shape[node.attrs["axis"]], int) else []
            elif role is Role.KEY and node.attrs["keys"].array.dtype == port.dtype:
                uses.keys = np.concatenate([uses.keys.astype(port.dtype), node.attrs["keys"].array])
    return uses


def uses_in_ir(graph: Graph) -> list[Uses]:
    """For each parameter."""
    readers = readers_in(graph)
    return [Uses() if port.dtype in dtypes.FLOATS else _uses_of(port, readers) for port in graph.parameters]
