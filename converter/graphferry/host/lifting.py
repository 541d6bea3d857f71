"""Make what the host reads from an input's strings the model's inputs.

Between the input and the op that decodes it, a string may be gathered, reshaped, and handed through loops and
branches. All of that stays in the graph, and works on the string's number in the input.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NoReturn

from graphferry.host import numbers as raw
from graphferry.host.decoding import Decoded, Reading
from graphferry.host.images.reader import Images
from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.dtypes import INT64, STRING
from graphferry.ir.primitives.host import READS, Part, from_base64, host_rows, host_values
from graphferry.ir.primitives.strings import MOST_BYTES, from_spans
from graphferry.oplib.strings import vectors as v
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.analyses.liveness import unused_values
from graphferry.passes.rewriter import Pair, Rewriter, Rewritten
from graphferry.support.errors import ConversionError

_PARTS = (host_values, host_rows)


def _refuse(cause: str, node: str | None = None) -> NoReturn:
    advice = "apply the op to the input itself, or cut the graph before it with --inputs"
    raise ConversionError(f"this op runs on the host, before the file, but {cause}.", node, advice)


@dataclass(frozen=True)
class _Use:
    """One part, of the input's strings as they are or decoded from base64."""

    rules: str  # the reader's, as text: ops with equal attributes share their work
    base64: bool
    key: str

    @classmethod
    def of(cls, part: Part, base64: bool) -> _Use:
        return cls(json.dumps([part.reader.KIND, asdict(part.reader)]), base64, part.key)


class _Lifting(Rewriter):
    """For one input. A `Pair` holds the numbers of strings, twice; -1 is the empty string of an unwritten list."""

    def __init__(self, graph: Graph, position: int) -> None:
        super().__init__()
        self.input, self.sources = graph.parameters[position], copy_sources(graph)
        self.parts: dict[_Use, Part] = {}
        self.ports: dict[_Use, Value] = {}
        self.sizes: dict[_Use, Part] = {}  # for each part that has rows; the others have an entry for each string
        self.rows: dict[_Use, tuple[Value, Value]] = {}  # worked out once, outside any loop
        self.always_run: set[str] = set()  # the rules of readers that an op outside any branch has
        unused = unused_values(graph)
        for node, in_branch in _with_branching(graph):
            if not unused.issuperset(node.outputs):
                self._plan(node, in_branch)
        for result in filter(self._is_ours, graph.results):
            self._plan_parts(result, raw.LENGTHS, raw.BYTES)

    def _is_ours(self, value: Value) -> bool:
        return value.dtype == STRING and self.input in copied_into([value], self.sources)

    def _is_base64(self, value: Value) -> bool:
        """Each way from the input has to agree."""
        decoders = [x for x in copied_into([value], self.sources) if x.node and x.node.primitive is from_base64]
        undecoded = copied_into([value], self.sources | {x: [] for x in decoders})
        if decoders and (self.input in undecoded or any(self._is_base64(*self.sources[x]) for x in decoders)):
            _refuse("its strings are decoded from base64 twice, or only in part", decoders[0].origin)
        return bool(decoders)

    def _plan(self, node: Node, in_branch: bool) -> None:
        if node.primitive in _PARTS and self._is_ours(strings := node.inputs[0]):
            part = node.attrs["part"]
            self._plan_parts(strings, node.attrs.get("sizes", part), part)
            if not in_branch:
                self.always_run.add(_Use.of(part, self._is_base64(strings)).rules)
        elif not (node.primitive.moves or node.subgraphs or node.primitive is p.shape_of):
            for strings in filter(self._is_ours, node.inputs):
                self._plan_parts(strings, raw.LENGTHS, raw.BYTES)

    def _plan_parts(self, strings: Value, per_string: Part, other: Part) -> None:
        base64 = self._is_base64(strings)
        if other is not per_string:
            self.sizes[_Use.of(other, base64)] = per_string
        for part in (other, per_string):
            self.parts.setdefault(_Use.of(part, base64), part)

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if old is not self.input:
            return super().enter(position, old)
        if not self.parts:  # base64 is decoded, and only its shape is read
            self._plan_parts(old, raw.LENGTHS, raw.BYTES)
        for use, part in self.parts.items():
            leading = [None] if use in self.sizes else old.dims
            self.ports[use] = parameter(part.dtype, [*leading, *part.shape], old.origin)
        self.rows = {use: self._checked_rows(self.parts[use], sizes, use.base64) for use, sizes in self.sizes.items()}
        first = next(port for use, port in self.ports.items() if use not in self.sizes)
        shape = p.dims(first, 0, old.rank)
        numbers = p.reshape(p.arange(p.product(shape)), shape)
        return first, Pair(numbers, numbers)

    def widen(self, old: Value, new: Rewritten) -> Pair:
        if isinstance(new, Pair):
            return new
        origins = [x for x in copied_into([old], self.sources) if x not in self.sources]
        if any(x.const is None or any(x.const.flat) for x in origins):
            _refuse(f"the strings of '{self.input.origin}' are mixed with others on their way to it")
        blank = p.full(p.shape_of(new), -1, INT64)
        return Pair(blank, blank)

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        return self._as_strings(old, new)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op = node.primitive
        if not any(isinstance(x, Pair) for x in inputs):
            return super().visit(node, inputs)
        if op is from_base64:
            return inputs[0]
        if op.moves is not None:
            return self.move_pairs(node, inputs)
        if op is p.shape_of:
            return p.shape_of(inputs[0].first)
        if op in _PARTS:
            read = self._values if op is host_values else self._rows
            return read(inputs[0].first, self._is_base64(node.inputs[0]), **node.attrs)
        return super().visit(node, list(map(self._as_strings, node.inputs, inputs)))

    def _table(self, part: Part, base64: bool) -> Value:
        """With a row for each string."""
        return p.merge_leading(self.ports[_Use.of(part, base64)], self.input.rank)

    def _picked(self, table: Value, numbers: Value) -> Value:
        cause = f"a string that is decoded is not one of '{self.input.origin}'"
        return p.gather(table, p.after(numbers, p.enforce(p.in_range(numbers, p.dim(table, 0)), cause=cause)))

    def _values(self, numbers: Value, base64: bool, *, part: Part) -> Value:
        if numbers.shape == self.input.shape == ():
            return self.ports[_Use.of(part, base64)]
        return self._picked(self._table(part, base64), numbers)

    def _checked_rows(self, part: Part, sizes: Part, base64: bool) -> tuple[Value, Value]:
        """For each string of the input: where its rows begin, and how many it has."""
        rows, table = self.ports[_Use.of(part, base64)], p.as_matrix(self._table(sizes, base64), 1)
        counts = p.reduce(table, kind="prod", axes=[1])
        splits = p.row_splits(counts)
        # A product that wraps does no harm unless it is negative, and the first sum that wraps is negative.
        fits = p.all_(table >= 0) & p.all_(counts >= 0) & p.all_(splits >= 0)
        cause = f"the {sizes.label} of '{self.input.origin}' do not add up to its {part.label}"
        token = p.enforce(fits & p.equal(p.as_size(p.last(splits)), p.dim(rows, 0)), cause=cause)
        return p.reshape_like(p.after(v.but_last(splits), token), counts), p.after(counts, token)

    def _spans(self, numbers: Value, base64: bool, part: Part) -> tuple[Value, Value, Value]:
        """Where the rows of these strings begin, how many each has, and all the rows."""
        begins, counts = (self._picked(x, numbers) for x in self.rows[_Use.of(part, base64)])
        return begins, counts, self.ports[_Use.of(part, base64)]

    def _rows(self, numbers: Value, base64: bool, *, part: Part, sizes: Part) -> Value:
        begins, counts, rows = self._spans(numbers, base64, part)
        if numbers.shape == ():
            # Along a first axis, OpenVINO copies the elements one by one.
            return p.squeeze(p.slice_(p.unsqueeze(rows, axes=[0]), [begins], [begins + counts], axes=[1]), axes=[0])
        if numbers is self.lookup(self.input).first:  # type: ignore[union-attr]
            return rows
        return p.gather(rows, p.ranges(p.flatten(begins), p.row_splits(p.flatten(counts))))

    def _as_strings(self, old: Value, new: Rewritten) -> Value:
        """For an op that reads the bytes in the file, as tf.io.is_jpeg does."""
        if isinstance(new, Value):
            return new
        begins, lengths, data = self._spans(p.flatten(new.first), self._is_base64(old), raw.BYTES)
        p.enforce(p.size(data) < MOST_BYTES, cause="a tensor of strings has 2**30 bytes or more; send a smaller batch")
        return p.reshape_like(from_spans(begins, lengths, v.append(v.int32(data), 0)), new.first)

    def step(self, name: str, taken: set[str]) -> tuple[Decoded, dict[str, Value]]:
        """The step, and the new inputs by names that are not yet `taken`."""
        readings: dict[tuple[str, bool], Reading] = {}
        inputs = {}
        for use, part in sorted(self.parts.items(), key=lambda item: item[1] in (raw.BYTES, raw.LENGTHS)):
            label = f"{name.removesuffix(':0')}/{part.label}"
            while label in taken or label in inputs:
                label += "_"
            reader = part.reader
            if isinstance(reader, Images) and use.rules not in self.always_run:
                reader = replace(reader, conditional=True)
            readings.setdefault((use.rules, use.base64), Reading(reader, use.base64, {})).inputs[use.key] = label
            inputs[label] = self.ports[use]
        shape = [dim if isinstance(dim, int) else dim.label for dim in self.input.dims]
        return Decoded(name, shape, list(readings.values())), inputs


def _with_branching(graph: Graph, in_branch: bool = False) -> Iterator[tuple[Node, bool]]:
    for node in graph.nodes:
        for subgraph in node.subgraphs:
            yield from _with_branching(subgraph, in_branch or node.primitive is p.branch)
        yield node, in_branch


def _next_input(graph: Graph, count: int) -> int | None:
    """The position of an input that the host reads. One that another reader makes is found after that one's."""
    unused = unused_values(graph)
    reads = [node for node in graph.walk() if node.primitive in READS and not unused.issuperset(node.outputs)]
    origins = copied_into([node.inputs[0] for node in reads], copy_sources(graph))
    for position, port in enumerate(graph.parameters[:count]):
        if port in origins:
            return position
    return _refuse("its strings are no input of the model", reads[0].origin) if reads else None


def lift_host_reads(graph: Graph, names: Sequence[str]) -> tuple[Graph, list[str], list[Decoded]]:
    """`names` are those of the first parameters. The result has the new graph, its names, and the steps in order."""
    names, steps, taken = list(names), [], set(names)
    while (position := _next_input(graph, len(names))) is not None:
        if graph.parameters[position].shape is None:
            cause = f"the rank of '{names[position]}' is unknown, and the file's inputs depend on it."
            raise ConversionError(cause, advice=f"--inputs '{names[position]}[?]', or '{names[position]}[]' for one")
        lifting = _Lifting(graph, position)
        graph = lifting.run(graph)
        step, inputs = lifting.step(names[position], taken)
        graph.parameters[position : position + 1] = inputs.values()
        names[position : position + 1] = inputs
        taken.update(inputs)
        steps.append(step)
    return graph, names, steps
