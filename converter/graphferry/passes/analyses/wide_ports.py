"""The 64-bit inputs whose values the model does not itself confine to 32 bits."""

from __future__ import annotations

from collections import defaultdict

from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.lookups import find
from graphferry.ir.primitives.ordering import unique
from graphferry.ir.primitives.ragged import segment_ids
from graphferry.ir.primitives.strings import print_integers

Readers = dict[Value, list[tuple[Node, int]]]  # each with the position at which it reads the value

WIDE_INTEGERS = (dtypes.INT64, dtypes.UINT64)
# A number past 32 bits is still one after these, and so no valid index.
_KEEP_WIDE = (p.add, p.sub, p.mul, p.neg, p.maximum, p.cumsum, p.reduce, unique)
_MOST_PARTITIONS = 1024  # of a table, whose rows are the ids divided by that
_DROP_SOME = (p.slice_, p.gather)
_TAKE_IDS = (p.floor_mod, p.bitwise_and, p.bitwise_xor, shift_right, find, print_integers)


def readers_in(graph: Graph) -> Readers:
    readers = defaultdict(list)
    for node in graph.walk():
        for position, value in enumerate(node.inputs):
            readers[value].append((node, position))
    return readers


def is_an_index(node: Node, position: int) -> bool:
    """Whether this operand holds positions or sizes."""
    return position in range(len(node.inputs))[node.primitive.indexes or slice(0)]


def _onward(node: Node, position: int) -> list[Value] | None:
    """The values that hold this operand's numbers afterwards. None if the node makes something else of any number."""
    op, result = node.primitive, node.outputs[0]
    if node.subgraphs:  # they read what they capture by themselves
        return node.subgraphs[0].parameters[position : position + 1]
    if op is p.floor_div and position == 0 and node.inputs[1].within(1, _MOST_PARTITIONS):
        return [result]
    if op.moves is not None or op in _KEEP_WIDE or (op is p.convert and result.dtype in dtypes.INTEGERS):
        return [result]
    return None


def _takes_any_value(port: Value, graph: Graph, readers: Readers) -> bool:
    # The flag says whether all the input's elements are still there.
    pending, seen = [(port, True)], {(port, True)}
    is_an_id = is_read = is_partly_an_index = False
    for value, is_whole in pending:
        is_an_id |= value in graph.results
        for node, position in readers[value]:
            if is_an_index(node, position) or node.primitive in (p.in_range, segment_ids):
                if is_whole:
                    return False
                is_partly_an_index = True
            elif node.primitive is p.shape_of:
                continue
            elif (onward := _onward(node, position)) is not None:
                steps = {(each, is_whole and node.primitive not in _DROP_SOME) for each in onward}
                pending += steps - seen
                seen |= steps
            else:
                is_read, is_an_id = True, is_an_id or node.primitive in _TAKE_IDS
    # Row lengths and sparse indices are indices in their slices, and are also compared and counted.
    return is_an_id or (is_read and not is_partly_an_index)


def unconfined_inputs(graph: Graph) -> list[bool]:
    """For each parameter. An id that is hashed or looked up is unconfined, and one that indexes a table is not."""
    if not any(port.dtype in WIDE_INTEGERS for port in graph.parameters):
        return [False] * len(graph.parameters)
    readers = readers_in(graph)
    return [port.dtype in WIDE_INTEGERS and _takes_any_value(port, graph, readers) for port in graph.parameters]


def narrow_ports_note(file: str, names: list[str]) -> str:
    return f"{file} takes only 32-bit values in {', '.join(names)}; for larger ones, convert with --split64 auto"
