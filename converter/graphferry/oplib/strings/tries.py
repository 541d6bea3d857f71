"""Find the longest key that each of many spans begins with.

All spans go down a trie together, a byte in each iteration, so the iterations are bounded by the longest key.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.oplib.strings import vectors as v
from graphferry.support.errors import ConversionError

NONE = 0  # the number of no key
_BYTES = 256
_MOST_NODES = 2**31 // _BYTES - 2
_VALUE_BITS, _LONGEST_KEY = 22, 511  # of a double array, whose marks hold a value and a length


def _walk(
    begins: Value, ends: Value, data: Value, root: int, child: Callable[[Value, Value], tuple[Value, Value]],
    mark: Callable[[Value, Value], Value],
) -> Value:  # fmt: skip
    """The greatest mark on each span's way, or -1.

    `child` takes nodes and bytes, and gives the next nodes and whether they exist. `mark` takes nodes and their depth.
    """
    data = v.append(data, 0)

    def step(marks: Value, depth: Value, walkers: Value, nodes: Value, at: Value, ends: Value) -> list[Value]:
        children, exist = child(p.reshape_like(nodes, at), p.gather(data, at))
        going = p.nonzero(exist & (at < p.reshape_like(ends, at)))
        walkers, children, at, ends = (p.gather(x, going) for x in (walkers, children, at, ends))
        marks = p.scatter(marks, walkers, mark(children, depth), reduce="max")
        return [p.size(going) > 0, marks, depth + 1, walkers, children, at + 1, ends]

    unmarked, roots = (p.full(p.shape_of(begins), v.int32(each)) for each in (-1, root))
    state = [unmarked, v.int32(1), v.indices_of(begins), roots, begins, ends]
    return p.reshape_like(v.repeat(p.size(begins) > 0, state, step)[0], begins)


@dataclass(frozen=True, eq=False)
class Trie:
    """Node `i` is reached by `edges[i]`, which is its parent's number and a byte. The root is -1."""

    edges: Keys
    longest: Array  # for each node from the root on: the number of the last key on the way to it
    lengths: Array  # and that key's bytes

    @classmethod
    def of(cls, numbers: Mapping[bytes, int]) -> Trie:
        nodes, edges, longest, lengths = {b"": -1}, list[int](), [NONE], [0]
        # Sorted, each node comes after its parent, and each key before those that begin with it.
        for key in sorted(filter(None, numbers)):
            known = len(key) - 1
            while key[:known] not in nodes:
                known -= 1
            node = nodes[key[:known]]
            for end in range(known + 1, len(key) + 1):
                edges.append(node * _BYTES + key[end - 1])
                longest.append(longest[node + 1])
                lengths.append(lengths[node + 1])
                node = nodes[key[:end]] = len(edges) - 1
            longest[-1], lengths[-1] = numbers[key], len(key)
        if len(edges) > _MOST_NODES:
            raise ConversionError(f"the vocabulary has more than {_MOST_NODES:,} distinct beginnings of pieces.")
        return cls(Keys(np.array(edges, np.int32)), np.array(longest, np.int32), np.array(lengths, np.int32))

    def _child(self, nodes: Value, data: Value) -> tuple[Value, Value]:
        children = v.int32(find(nodes * _BYTES + data, keys=self.edges))
        return children, children < len(self.edges)

    def match(self, begins: Value, ends: Value, data: Value) -> tuple[Value, Value]:
        """The number of the longest key that each span begins with, and its length."""
        nodes = _walk(begins, ends, data, -1, self._child, lambda nodes, depth: nodes) + 1
        return p.gather(p.constant(self.longest), nodes), p.gather(p.constant(self.lengths), nodes)


@dataclass(frozen=True, eq=False)
class DoubleArray:
    """A trie as the darts-clone library stores it. A node's children lie at its base, xor their bytes."""

    bases: Array
    labels: Array  # the byte that leads to each node; -1 where there is no node
    values: Array  # -1 where no key ends

    @classmethod
    def of(cls, units: Array) -> DoubleArray:
        """Raises a `ValueError` if the units are damaged."""
        is_node = units >> 31 == 0
        bases = np.where(is_node, np.arange(len(units)) ^ (units >> 10) << ((units & 0x200) >> 6), 0)
        if not len(units) or len(units) % _BYTES or bases.max() >= len(units):
            raise ValueError("a node lies outside the array")
        labels = np.where(is_node & (units & 0xFF > 0), (units & 0xFF).astype(np.int32), -1)
        values = np.where(is_node & (units & 0x100 > 0), (units[bases] & 0x7FFFFFFF).astype(np.int32), -1)
        return cls(bases.astype(np.int32), labels, values)

    def entries(self, root: int = 0) -> dict[bytes, int]:
        """The keys below a node, and their values."""
        # Nodes with equal subtrees share them, so children are listed by base and not by parent.
        children: dict[int, list[tuple[bytes, int]]] = {}
        for child, label in enumerate(self.labels.tolist()):
            if label > 0:
                children.setdefault(child ^ label, []).append((bytes([label]), child))
        found, level, bases, values = {}, [(b"", root)], self.bases.tolist(), self.values.tolist()
        for _ in range(_LONGEST_KEY):
            level = [(key + label, child) for key, node in level for label, child in children.get(bases[node], ())]
            found.update({key: values[node] for key, node in level if values[node] >= 0})
            if not level:
                return found
            if len(level) >> _VALUE_BITS:
                break
        raise ValueError("the trie has a cycle")

    def match(self, begins: Value, ends: Value, data: Value) -> tuple[Value, Value]:
        """The value of the longest key that each span begins with, and its length, which is negative for none."""
        if self.values.max() >> _VALUE_BITS > 0:
            raise ConversionError(f"the normalizer has more than {2**_VALUE_BITS:,} bytes of replacements.")
        bases, labels, values = map(p.constant, (self.bases, self.labels, self.values))

        def child(nodes: Value, data: Value) -> tuple[Value, Value]:
            children = p.gather(bases, nodes) ^ data
            return children, p.equal(p.gather(labels, children), data)

        def mark(nodes: Value, depth: Value) -> Value:
            return p.gather(values, nodes) | p.minimum(depth, _LONGEST_KEY) * (1 << _VALUE_BITS)

        marks = _walk(begins, ends, data, 0, child, mark)
        return marks & (1 << _VALUE_BITS) - 1, shift_right(marks, _VALUE_BITS)
