"""Work on a repeated tensor once, and repeat the result: one user's features, say, beside a thousand items."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphferry.ir import Graph, Node, Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.ir.primitives.rearranging import tile
from graphferry.passes.analyses.costs import MULTIPLY_ADD, TOLERATED, likely_size, work_of
from graphferry.passes.analyses.readers import computed_at_load, readers_of
from graphferry.passes.analyses.savings import note_saving
from graphferry.passes.analyses.spans import Span, merged, operand_spans, result_span, unmerged, with_other_rows
from graphferry.passes.matching import operands, same_numbers
from graphferry.passes.optimizing.split_products import Part, check_same_rows, parts_of_product, product_of_parts
from graphferry.passes.rewriter import Rewriter


class _Copies(NamedTuple):
    """A value whose rows along `span` are all the same, or with `uneven` are those of a few, each several times."""

    span: Span
    source: Node  # which made the copies
    work: float  # along the dearest way from there
    uneven: tuple[Value, Span] | None = None  # the indices of a gather, and the even copies that they pick from

    @property
    def broadcasts(self) -> bool:
        return not self.uneven and not self.span.is_merged


def _repeated_axis(node: Node) -> Span | None:
    """Where the node makes copies."""
    op, x, result = node.primitive, node.inputs[0], node.outputs[0]
    if x.shape is None or result.shape is None or result.is_empty:
        return None
    if op is p.broadcast_to:
        grown = zip([*[1] * (result.rank - x.rank), *x.dims], result.dims, strict=True)
        return next((Span(i, i + 1, want) for i, (have, want) in enumerate(grown) if have == 1 != want), None)
    if op is tile:
        counts = [(axis, count) for axis, count in enumerate(as_dims(node.inputs[1]) or ()) if count != 1]
        if len(counts) != 1:
            return None
        ((axis, count),) = counts
        return Span(axis, axis + 1, count or Symbol(), inner=x.dims[axis])
    axis = node.attrs["axis"]
    is_repeat = x.dims[axis] == 1 and result.rank == x.rank and not node.attrs["batch_dims"]
    return Span(axis, axis + 1, result.dims[axis]) if is_repeat and result.dims[axis] != 1 else None


def _uneven(node: Node, found: dict[Value, _Copies]) -> _Copies | None:
    """`tf.repeat` with a count for each row repeats them all by the greatest, and then drops the surplus."""
    if node.primitive is not p.gather or node.attrs["batch_dims"] or node.inputs[0] not in found:
        return None
    (table, indices), axis = node.inputs, node.attrs["axis"]
    even = found[table]
    if even.uneven or even.span.start != axis or even.span.inner != 1 or len(indices.shape or ()) != 1:
        return None
    span = Span(axis, axis + 1, indices.dims[0])
    return _Copies(span, node, 0, (indices, even.span)) if operands(same_numbers(indices), p.nonzero) else None


def _passed_on(node: Node, found: dict[Value, _Copies]) -> _Copies | None:
    """Whether each operand holds the same copies, or is the same for all of them."""
    position, first = next(((i, found[x]) for i, x in enumerate(node.inputs) if x in found), (0, None))
    span = first and result_span(node, position, first.span)
    sources = span and operand_spans(node, span)
    if not first or not span or not sources or len(span.axes) > 1:
        return None
    given = [found[x] for i, x in enumerate(node.inputs) if i in sources and x in found]
    if position not in sources or (first.uneven and span.is_merged):
        return None
    if [(each.span, each.uneven) for each in given] != [(each, first.uneven) for each in sources.values()]:
        return None
    return first._replace(span=span, work=max(each.work for each in given) + work_of(node))


def _find_copies(graph: Graph) -> dict[Value, _Copies]:
    found: dict[Value, _Copies] = {}
    for node in graph.walk():
        if not found.keys().isdisjoint(node.inputs) and (copies := _uneven(node, found) or _passed_on(node, found)):
            found[node.outputs[0]] = copies
        elif node.primitive in (p.broadcast_to, tile, p.gather) and (span := _repeated_axis(node)):
            found[node.outputs[0]] = _Copies(span, node, 0)
    return found


def _width(parts: list[Part]) -> int:
    return sum(len(part.weights) for part in parts)


def _split_pays(copies: _Copies, repeated: list[Part], parts: list[Part]) -> bool:
    """For each element of the result. The sum is one more pass over it, and so are copies that do not broadcast."""
    span, dims = copies.span, repeated[0].columns.dims
    added = 1 if copies.broadcasts else 2
    if _width(repeated) * MULTIPLY_ADD < added:
        return False
    # A request may have many rows and one copy of each.
    has_one_row = copies.broadcasts and all(dim == 1 for dim in (*dims[: span.start], *dims[span.stop : -1]))
    is_sure = has_one_row or (isinstance(span.length, int) and not copies.uneven)
    return is_sure or added <= TOLERATED * (2 + _width(parts) * MULTIPLY_ADD)


def _repeated_parts(parts: list[Part], found: dict[Value, _Copies]) -> list[Part]:
    """The widest set of parts that are repeated alike, if a product of their own pays."""
    alike: dict[tuple[Span, object], list[Part]] = {}
    for part in parts:
        if (copies := found.get(part.columns)) and copies.span.stop < part.columns.rank:
            alike.setdefault((copies.span, copies.uneven), []).append(part)
    widest = max(alike.values(), key=_width, default=[])
    pays = 0 < len(widest) < len(parts) and _split_pays(found[widest[0].columns], widest, parts)
    return widest if pays else []


class _Once(Rewriter):
    """Each value is built both for one copy and whole. What nothing reads drops out."""

    def __init__(self, found: dict[Value, _Copies], ends: set[Node], splits: dict[Node, list[Part]]) -> None:
        super().__init__()
        self.found, self.splits = found, splits
        self.ends = ends  # whose results are to be repeated
        self.single: dict[Value, Value] = {}

    def _count(self, copies: _Copies) -> Value:
        node, span = copies.source, self.found[copies.source.outputs[0]].span
        given = self.plain(node.inputs[1])
        return p.dim(given, 0) if node.primitive is p.gather else p.gather(given, span.start)

    def _sizes(self, single: Value, copies: _Copies) -> Value:
        """The shape with all copies."""
        span = copies.span
        length = p.dim(single, span.start) * self._count(copies)
        return p.vector([p.dims(single, 0, span.start), length, p.dims(single, span.stop)])

    def _repeated(self, single: Value, copies: _Copies) -> Value:
        if copies.uneven:
            table, indices = copies.source.inputs
            rows = p.as_size(self.plain(indices)) // p.maximum(self._count(self.found[table]), 1)
            return p.gather(single, p.checked_indices(rows, p.dim(single, copies.span.start)), axis=copies.span.start)
        span, sizes = copies.span, self._sizes(single, copies)
        if not span.is_merged:
            return p.broadcast_to(single, sizes)
        apart, middle = unmerged(single, span, p.as_size(1)), span.start + 1
        apart = p.broadcast_to(apart, [p.dims(apart, 0, middle), self._count(copies), p.dims(apart, middle + 1)])
        return merged(apart, span, [p.gather(sizes, span.start)])

    def _split(self, node: Node, repeated: list[Part]) -> Value:
        copies, columns = self.found[repeated[0].columns], {part.columns for part in repeated}
        others = [part for part in parts_of_product(node) if part.columns not in columns]
        once = product_of_parts([self.single[part.columns] for part in repeated], repeated)
        each = product_of_parts([self.plain(part.columns) for part in others], others)
        term = once if copies.broadcasts else self._repeated(once, copies)
        sizes = self._sizes(once, copies) if copies.broadcasts else p.shape_of(term)
        check_same_rows(p.slice_(sizes, [0], [-1]), p.dims(each, 0, -1))
        return each + term

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node in self.splits:
            return self._split(node, self.splits[node])
        result = node.outputs[0]
        if (copies := self.found.get(result)) is None:
            return super().visit(node, inputs)
        if copies.source is node and node.primitive is not p.broadcast_to:
            self.single[result] = self.single[node.inputs[0]] if copies.uneven else inputs[0]
        else:
            sources = () if copies.source is node else operand_spans(node, copies.span) or ()
            singles = [self.single[x] if i in sources else inputs[i] for i, x in enumerate(node.inputs)]
            count = p.as_size(1)
            if copies.uneven:
                count = p.dim(self.single[copies.source.outputs[0]], copies.uneven[1].start)
            self.single[result] = with_other_rows(node, copies.span, singles, count)
        return self._repeated(self.single[result], copies) if node in self.ends else super().visit(node, inputs)


def compute_copies_once(graph: Graph) -> Graph:
    found = _find_copies(graph)
    # Making the copies afterwards takes a pass over the result.
    paying = {x.node for x, each in found.items() if x.node and each.work > 2 * likely_size(x.dims)}
    products = {node: parts_of_product(node) for node in graph.walk() if found and node.outputs[0] not in found}
    splits = {node: repeated for node, parts in products.items() if (repeated := _repeated_parts(parts, found))}
    if paying:
        at_load = computed_at_load(graph)
        paying = {node for node in paying if node.outputs[0] not in at_load}
    if not paying and not splits:
        return graph
    note_saving("copies", len(splits) + sum(work_of(node) > 0 for node in paying))
    readers = readers_of(graph)
    ends = {node for node in paying if not paying.issuperset(readers[node.outputs[0]])}
    return _Once(found, ends, splits).run(graph)
