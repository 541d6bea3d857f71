"""Hold each computed string as a span of bytes, through whatever moves it.

Strings that are only moved, compared or looked up stay the runtime's own. Afterwards a target has two things left
to do: `string_spans` of such strings, and `make_strings` for an output.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter
from graphferry.ir.dtypes import INT32, INT64, STRING
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.ir.primitives.ordering import unique
from graphferry.ir.primitives.strings import from_spans, hash_strings, make_strings, print_integers, string_spans
from graphferry.oplib.hashes.farmhash import fingerprint
from graphferry.oplib.hashes.murmur import murmur
from graphferry.oplib.hashes.siphash import siphash
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.printing import decimal
from graphferry.oplib.strings.spans import Spans, checked_splits, in_one_buffer, same_strings
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.lowering.strings.index import StringIndex
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Pair, Rewriter, Rewritten, as_list
from graphferry.support.errors import ConversionError

_MAKERS = (from_spans, print_integers)


@dataclass(frozen=True, eq=False)
class _Computed(Pair):
    """Begins and lengths in the tensor's shape. A plain `Pair` is the lengths and the packed bytes."""

    data: Value

    @classmethod
    def of(cls, text: Spans) -> _Computed:
        return cls(text.begins, text.lengths, text.data)


def _spans(x: Rewritten) -> Spans:
    """In the tensor's own shape."""
    if isinstance(x, _Computed):
        return Spans(x.first, x.second, x.data)
    if isinstance(x, Pair):
        return Spans(p.reshape_like(v.but_last(p.row_splits(p.flatten(x.first))), x.first), x.first, x.second)
    if x.node is not None and x.node.primitive is p.broadcast_to:
        source, shape = x.node.inputs  # a padding, whose bytes need be read only once
        return _spans(source).moved(lambda offsets: p.broadcast_to(offsets, shape))
    return Spans.of(x).moved(lambda offsets: p.reshape_like(offsets, x))


def _hashes(text: Spans, *, algorithm: str, key: tuple[int, ...], buckets: int | None) -> Value:
    functions: dict[str, Callable[[Spans], Value]] = {
        "farmhash": fingerprint,
        "siphash": partial(siphash, key=key),
        "murmur": murmur,
    }
    hashes = p.reshape_like(functions[algorithm](text), text.lengths)
    return hashes if buckets is None else p.cast(hashes % buckets, INT64)


def _unique(text: Spans) -> list[Value]:
    """Strings are told apart by their fingerprints, and compared in full with the first that has the same."""
    flat = text.moved(p.flatten)
    first, numbers, counts = unique(p.cast(fingerprint(flat), INT64))
    p.enforce(same_strings(flat, flat.take(p.gather(first, numbers))), cause="two strings have one 64-bit fingerprint")
    return [first, numbers, counts] if text.lengths.rank == 1 else unique(p.reshape_like(numbers, text.lengths))


class _Spelling(Rewriter):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.index, self.sources = cache(StringIndex.of), copy_sources(graph)

    def widen(self, old: Value, new: Rewritten) -> Pair:
        """In and out of branches and loops, only the bytes in use are carried."""
        parts = operands(old, p.concat) if len(old.shape or ()) == 1 else ()
        if len(parts) == 2 and type(so_far := self.new.get(parts[0])) is Pair:
            # A variable that grows is packed already, and packing costs far more than copying.
            added = self.widen(parts[1], self.lookup(parts[1]))
            lengths = p.concat(so_far.first, added.first, axis=0)
            checked_splits(lengths)
            return Pair(lengths, p.concat(v.but_last(so_far.second), added.second, axis=0))
        text = _spans(new)
        return Pair(text.lengths, v.append(text.moved(p.flatten).packed()[1], 0))

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        if isinstance(new, Value):
            return new
        text = _spans(new)
        flat = text.moved(p.flatten)
        # The runtimes' bindings would garble or drop these.
        utf8.decode(flat, "a string that the model returns")
        last_bytes = p.gather(v.prepend(1, flat.data), flat.ends)
        p.enforce((last_bytes > 0) | (flat.lengths < 1), cause="a string that the model returns ends in a zero byte")
        return p.reshape_like(make_strings(*flat.packed()), text.lengths)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op = node.primitive
        if op in _MAKERS:
            return _Computed.of(Spans(*inputs) if op is from_spans else decimal(*inputs))
        if op is hash_strings:
            return _hashes(_spans(*inputs), **node.attrs)
        if not any(isinstance(x, Pair) for x in inputs):
            return super().visit(node, inputs)
        if op.moves is not None:
            return self._move(node, inputs)
        text = _spans(inputs[0])
        if op is string_spans:
            return [text.begins, text.lengths, text.data]
        if op is p.shape_of:
            return p.shape_of(text.lengths)
        if op is find:
            return self._find(text, **node.attrs)
        if op is unique:
            return _unique(text)
        if op is p.equal:
            shape = p.shape_of(text.lengths + _spans(inputs[1]).lengths)
            left, right = (_spans(x).moved(lambda each: p.flatten(p.broadcast_to(each, shape))) for x in inputs)
            return p.reshape(same_strings(left, right), shape)
        raise ConversionError(f"'{op}' cannot be computed on strings.", advice="do this step outside the model")

    def _find(self, text: Spans, *, keys: Keys) -> Value:
        if not keys:
            return p.zeros(p.shape_of(text.lengths), INT64)
        return p.reshape_like(self.index(keys).find(*text.moved(p.flatten).packed()), text.lengths)

    def _move(self, node: Node, inputs: list[Any]) -> list[_Computed]:
        moved = range(len(inputs))[node.primitive.moves or slice(0)]
        parts = dict(zip(moved, in_one_buffer([_spans(inputs[i]) for i in moved]), strict=True))

        def move(field: str) -> list[Value]:
            operands = [getattr(parts[i], field) if i in parts else x for i, x in enumerate(inputs)]
            return as_list(node.primitive(*operands, **node.attrs))

        return [_Computed(*each, parts[moved[0]].data) for each in zip(move("begins"), move("lengths"), strict=True)]

    def _is_computed(self, old: Value) -> bool:
        origins = copied_into([old], self.sources) if old.dtype == STRING else ()
        return any(x.node and x.node.primitive in _MAKERS for x in origins)

    def control(self, node: Node) -> list[Rewritten | None]:
        if node.primitive is p.while_:
            for position in range(len(node.attrs["body"].parameters) - 1, len(node.outputs)):
                if node.outputs[position] not in self.unused and self._is_computed(node.outputs[position]):
                    return self._with_row_as_state(node, position)
        return super().control(node)

    def _with_row_as_state(self, node: Node, position: int) -> list[Rewritten | None]:
        """Bytes cannot be stacked, so those of these rows are appended to a new variable. Their lengths are stacked."""
        body: Graph = node.attrs["body"]
        count, results = len(body.parameters) - 1, list(body.results)
        with building(body.scope) as scope:
            scope.repeats = False  # nothing may move out of a body whose parent has been replayed
            so_far, row = parameter(INT32, [None]), results[position + 1]
            text = Spans.of(row)
            results[position + 1] = p.reshape_like(text.lengths, row)
            results.insert(count + 1, p.concat(so_far, text.packed()[1], axis=0))
            longer = scope.finish([*body.parameters, so_far], results)
        inputs, outputs = list(node.inputs), list(node.outputs)
        inputs.insert(count + 1, v.int32([0]))  # so that the bytes are never empty
        outputs[position] = Value(INT32, None)
        outputs.insert(count, Value(INT32, None))
        attrs = {**node.attrs, "body": longer}
        new = self.control(replace(node, inputs=tuple(inputs), attrs=attrs, outputs=tuple(outputs)))
        data, lengths = new.pop(count), new[position]
        assert isinstance(data, Value)
        assert isinstance(lengths, Value)
        begins = v.but_last(checked_splits(p.flatten(lengths))) + 1
        new[position] = _Computed(p.reshape_like(begins, lengths), lengths, data)
        return new


def spell_out_strings(graph: Graph) -> Graph:
    computes = any(node.primitive in (*_MAKERS, hash_strings) for node in graph.walk())
    return _Spelling(graph).run(graph) if computes else graph
