"""A one-hot or multi-hot matrix times weights is a sum of rows of the weights.

An id out of range selects nothing, so it reads an added row of zeros. Weights that are not finite stay a product, in
which they spread to every row.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphferry.ir import Array, Dim, Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64
from graphferry.ir.primitives.counts import count_ids
from graphferry.ir.primitives.products import matmul
from graphferry.oplib.bins import counted_ids, partition_of, slots_of
from graphferry.passes.analyses.costs import MULTIPLY_ADD
from graphferry.passes.analyses.savings import note_saving
from graphferry.passes.matching import either_order, operands, same_numbers
from graphferry.passes.optimizing.lookups.columns import side_by_side
from graphferry.passes.optimizing.split_products import Part, check_same_rows, parts_of_product, product_of_parts
from graphferry.passes.rewriter import Rewriter

_HOLD_ANY_COUNT = (INT32, INT64, FLOAT32, FLOAT64)
_SCATTER_PASSES = 4  # how much dearer a row is when it has to be scattered
_FEWEST_FOR_A_BRANCH = 2**17  # weights; a product with fewer takes no longer than the choice


class _Hot(NamedTuple):
    """A part of the product, each row of which is made from `per_row` ids."""

    part: Part
    source: Value  # the one-hot tensor, or the ids of `count_ids`
    depth: int
    per_row: Dim | None  # None if the rows differ in that
    is_binary: bool = False  # an id that is repeated counts once
    maker: Node | None = None  # the reduction or `count_ids` that joins the ids; else each has its own columns


def _behind_moves(x: Value) -> Value:
    """The first tensor with these counts in this order."""
    while inner := operands(x, p.convert, p.reshape, p.squeeze, p.unsqueeze):
        if x.dtype not in _HOLD_ANY_COUNT and inner[0].dtype != BOOL:
            break
        x = inner[0]
    return x


def _counts_up(classes: Value) -> bool:
    if classes.const is None:
        return bool(operands(same_numbers(classes), p.arange))
    return np.array_equal(classes.const, np.arange(classes.const.size))


def _compared_ids(x: Value) -> Value | None:
    """If `x` says for each class whether it is the id."""
    for ids, classes in either_order(x, p.equal):
        is_column = ids.dtype in (INT32, INT64) and ids.shape is not None and ids.shape[-1:] == (1,)
        if is_column and len(classes.shape or ()) == 1 and _counts_up(classes):
            return ids
    return None


def _one_hot(x: Value) -> tuple[Value, int] | None:
    """The tensor behind `x` that is one-hot along its last axis, and its depth. It may be a stack of such tensors."""
    x = _behind_moves(x)
    if x.node is None or not x.shape or not isinstance(depth := x.shape[-1], int):
        return None
    is_stack = x.node.primitive is p.concat and x.node.attrs["axis"] < x.rank - 1
    layers = map(_behind_moves, x.node.inputs) if is_stack else [x]
    return (x, depth) if all(_compared_ids(each) is not None and each.dims[-1] == depth for each in layers) else None


def _unscaled(part: Part) -> Part:
    """A constant for each column, as in tf-idf, goes into the weights."""
    for x, scale in either_order(part.columns, p.mul):
        if scale.const is not None and scale.rank < 2 and x.shape == part.columns.shape:
            with np.errstate(all="ignore"):
                return Part(x, part.weights * scale.const.reshape(-1, 1))
    return part


def _hot(part: Part) -> _Hot | None:
    width, maker = len(part.weights), _behind_moves(part.columns).node
    if found := _one_hot(part.columns):
        source, depth = found
        return _Hot(part, source, depth, width // depth) if width % depth == 0 else None
    if maker is None or maker.outputs[0].dtype not in _HOLD_ANY_COUNT or not maker.inputs:
        return None
    first = maker.inputs[0]
    if maker.primitive is count_ids and maker.attrs["depth"] == width:
        per_row = first.dims[1] if len(maker.inputs) == 1 and isinstance(first.dims[1], int) else None
        return _Hot(part, first, width, per_row, maker.attrs["binary"], maker)
    if maker.primitive is not p.reduce or first.shape is None or maker.attrs["axes"] != (first.rank - 2,):
        return None
    found, kind, count = _one_hot(first), maker.attrs["kind"], first.dims[-2]
    # The maximum of no ids is not 0, so their number must be known.
    is_count = kind == "sum" or (kind == "max" and isinstance(count, int))
    fits = found and found[1] == first.dims[-1] == width
    return _Hot(part, found[0], width, count, kind == "max", maker) if found and fits and is_count else None


def _row_costs(hot: _Hot) -> tuple[float, float]:
    """Of looking one id up, and of one row of the product."""
    columns, width = hot.part.weights.shape
    return 3 * max(width, 8), columns * (3 + width * MULTIPLY_ADD)


def _pays(hot: _Hot) -> bool:
    lookup, product = _row_costs(hot)
    spelled_out = 2 * hot.depth if hot.maker and hot.maker.primitive is p.reduce else 0  # for each id
    if hot.per_row is None:
        return hot.part.weights.size >= _FEWEST_FOR_A_BRANCH and 2 * _SCATTER_PASSES * lookup <= product
    if not isinstance(hot.per_row, int):
        return lookup <= spelled_out
    return hot.per_row * (lookup + hot.per_row * hot.is_binary - spelled_out) <= product


def _hot_parts(node: Node) -> dict[int, _Hot]:
    """By their position among the parts."""
    parts = parts_of_product(node)
    found = {i: hot for i, part in enumerate(parts) if (hot := _hot(_unscaled(part))) and _pays(hot)}
    return {i: hot for i, hot in found.items() if np.isfinite(hot.part.weights).all()}


def _in_one_type(ids: list[Value]) -> list[Value]:
    return list(map(p.as_size, ids)) if len({each.dtype for each in ids}) > 1 else ids


def _without_repeats(ids: Value, count: int) -> Value:
    """An id that has come before in its row is put out of range."""
    is_same = p.equal(p.unsqueeze(ids, axes=[-1]), p.unsqueeze(ids, axes=[-2]))
    is_repeat = p.reduce(is_same & p.constant(np.tri(count, k=-1, dtype=bool)), kind="any", axes=[-1])
    return p.where(is_repeat, -1, ids)


def _summed_rows(ids: Value, hots: Sequence[_Hot]) -> Value:
    """One gather for the ids of all these parts, which stand side by side."""
    zero_row = np.zeros_like(hots[0].part.weights[:1])
    blocks, depths, starts, filled = [zero_row], [], [], 1
    for hot in hots:
        for block in np.split(hot.part.weights, len(hot.part.weights) // hot.depth):
            sharers = hot.per_row if hot.maker and isinstance(hot.per_row, int) else 1
            depths += [hot.depth] * sharers
            starts += [filled] * sharers
            blocks += [block, zero_row]
            filled += hot.depth + 1

    def for_each_id(numbers: list[int]) -> Value:
        return p.constant(numbers if len(set(numbers)) > 1 else numbers[0], ids.dtype)

    positions = p.minimum(p.maximum(ids, -1), for_each_id(depths)) + for_each_id(starts)
    # This clamp changes nothing, but lets the positions' bounds show that they fit.
    rows = p.gather(p.constant(np.concatenate(blocks)), p.minimum(positions, filled - 1))
    return p.squeeze(rows, axes=[-2]) if ids.dims[-1] == 1 else p.reduce(rows, kind="sum", axes=[-2])


def _scattered_rows(hot: _Hot, table: Value, ids: Value, *partition: Value) -> Value:
    rows, row_count = partition_of(ids, *partition)
    ids = p.as_size(p.flatten(ids))
    counts = (ids >= 0) & (ids < hot.depth)
    if hot.is_binary:
        slots = slots_of(ids, p.as_size(hot.depth), rows, row_count)
        writers = p.gather(p.last_writer(slots, row_count * hot.depth + 1), slots)
        counts &= p.equal(writers, p.cast(p.arange(p.size(ids)), INT32) + 1)
    picked = p.gather(table, p.minimum(p.maximum(ids, 0), hot.depth - 1))
    # What does not count goes to a spare row.
    blank = p.zeros([row_count + 1, p.dim(table, 1)], table.dtype)
    return p.slice_(p.scatter(blank, p.where(counts, rows, row_count), picked, reduce="sum"), [0], [row_count])


def _lookups_or_product(hot: _Hot, inputs: Sequence[Value]) -> Value:
    """Rows of any length: a request with very many ids is better off with the product."""
    weights: Array = np.ascontiguousarray(hot.part.weights)
    table, (lookup, product) = p.constant(weights), _row_costs(hot)
    most_in_a_row = int(product / (_SCATTER_PASSES * lookup))
    are_few = p.size(inputs[0]) // most_in_a_row < partition_of(*inputs)[1]

    def multiplied() -> list[Value]:
        return [matmul(counted_ids(*inputs, depth=hot.depth, binary=hot.is_binary, dtype=table.dtype), table)]

    return p.cond(are_few, lambda: [_scattered_rows(hot, table, *inputs)], multiplied)[0]


class _Lookups(Rewriter):
    def __init__(self, products: dict[Node, dict[int, _Hot]]) -> None:
        super().__init__()
        self.products = products

    def _leading_sizes(self, hot: _Hot) -> Value:
        return p.dims(self.plain(hot.part.columns), 0, -1)

    def _any_ids(self, x: Value) -> Value:
        """Those of a one-hot tensor, in their order."""
        if (ids := _compared_ids(x)) is not None:
            return self.plain(ids)
        assert x.node is not None
        layers = [
            p.reshape(self._any_ids(_behind_moves(layer)), p.dims(self.plain(layer), 0, -1)) for layer in x.node.inputs
        ]
        return p.concat(*_in_one_type(layers), **x.node.attrs)

    def _ids(self, hot: _Hot) -> Value:
        """With the part's leading sizes, and the ids of each row along the last axis."""
        is_counted = hot.maker is not None and hot.maker.primitive is count_ids
        ids = self.plain(hot.source) if is_counted else self._any_ids(hot.source)
        ids = ids if ids.dtype in (INT32, INT64) else p.as_size(ids)
        if not isinstance(hot.per_row, int):
            assert hot.maker is not None
            return p.reshape(ids, [self._leading_sizes(hot), p.dim(self.plain(hot.maker.inputs[0]), -2)])
        ids = p.reshape(ids, [self._leading_sizes(hot), hot.per_row])
        return _without_repeats(ids, hot.per_row) if hot.is_binary and hot.per_row > 1 else ids

    def _joined_ids(self, hots: Sequence[_Hot]) -> Value:
        each = _in_one_type([self._ids(hot) for hot in hots])
        if {ids.dims for ids in each} == {(*each[0].dims[:-1], 1)} and 1 not in each[0].dims[:-1]:
            return side_by_side(each, -1)  # which sees if they are the columns of one tensor
        return p.concat(*each, axis=-1)

    def _terms(self, node: Node) -> list[Value]:
        hots = self.products[node]
        fixed = [hot for hot in hots.values() if isinstance(hot.per_row, int)]
        terms = [_summed_rows(self._joined_ids(fixed), fixed)] if fixed else []
        for hot in hots.values():
            if hot.per_row is None and hot.maker is not None:
                rows = _lookups_or_product(hot, list(map(self.plain, hot.maker.inputs)))
                terms.append(p.reshape(rows, [self._leading_sizes(hot), hot.part.weights.shape[1]]))
            elif not isinstance(hot.per_row, int):
                terms.append(_summed_rows(self._ids(hot), [hot]))
        if others := [part for i, part in enumerate(parts_of_product(node)) if i not in hots]:
            terms.append(product_of_parts([self.plain(part.columns) for part in others], others))
        return terms

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.products:
            return super().visit(node, inputs)
        total, *terms = self._terms(node)
        sizes = p.dims(total, 0, -1)
        for term in terms:
            check_same_rows(sizes, p.dims(term, 0, -1))
            total += term
        return total


def look_up_one_hot_products(graph: Graph) -> Graph:
    products = {node: hots for node in graph.walk() if (hots := _hot_parts(node))}
    note_saving("one_hot", len(products))
    return _Lookups(products).run(graph) if products else graph
