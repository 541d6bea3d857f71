"""The flat TensorFlow graph that readers make and translators walk."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphferry.frontends.tensorflow.reading import limits, schema, tensors
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array
from graphferry.support.errors import InputError

PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
PARSERS = ("ParseExample", "ParseExampleV2", "ParseSingleExample")
# What these ops print is no part of the model: only this many of their inputs are.
PRINTERS = {"Assert": 1, "Print": 1, "PrintV2": 0}
# The attribute of an If or While that TensorFlow runs as Switch and Merge nodes.
RUNS_BY_SWITCHES = "_lower_using_switch_merge"
_TENSOR_NAME = re.compile(r"(.*):(\d{1,9})", re.DOTALL)


class Tensor(NamedTuple):
    """One output of a node."""

    node: str
    output: int = 0

    @classmethod
    def parse(cls, name: str) -> Tensor:
        match = ":" in name and _TENSOR_NAME.fullmatch(name)
        return cls(match[1], int(match[2])) if match else cls(name)

    def __str__(self) -> str:
        return f"{self.node}:{self.output}"


@dataclass(eq=False)
class Foreign:
    """What is known of a node whose op TensorFlow's schema lacks. Every call of its function shares this."""

    place: tuple[str, str]  # the function, or "", and the node's name there
    definition: Message | None  # from the model's file, or from a library that TensorFlow has loaded
    # Without a definition, its outputs are numbered in the order in which its function reads these names.
    read_as: list[tuple[str, int]] = field(default_factory=list)
    types: list[int] = field(default_factory=list)  # of its results, as far as they have become known
    substitute: str | None = None  # the function that TensorFlow runs for want of a kernel

    def position(self, output: str, index: int) -> int:
        if (output, index) not in self.read_as:
            self.read_as.append((output, index))
        return self.read_as.index((output, index))


@dataclass(eq=False, slots=True)
class SourceNode:
    name: str
    op: str
    inputs: list[Tensor] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    attrs: Mapping[str, Message] = field(default_factory=dict)
    # For a variable or table: the node that fills it before serving starts.
    initializer: SourceNode | None = None
    # For a Const whose value is not in the graph file.
    load: Callable[[], Array] | None = None
    arguments: Sequence[Tensor] = ()  # for the NoOp that stands for a call
    after: Sequence[str] = ()  # it does not need these nodes, but follows those of them that run
    inlined: bool = False  # it is not among the file's top-level nodes
    foreign: Foreign | None = None

    def definition(self) -> Message | None:
        return self.foreign.definition if self.foreign else schema.op_definitions().get(self.op)

    def defaults(self) -> dict[str, Message]:
        return schema.defaults_of(self.foreign.definition) if self.foreign else schema.attribute_defaults(self.op)

    def attr(self, name: str) -> Message:
        """The attribute, or its default where the file has stripped it."""
        if name in self.attrs:
            return self.attrs[name]
        if (default := self.defaults().get(name)) is None:
            raise InputError(f"{self.op} lacks its attribute '{name}'.", self.name)
        return default

    def constant(self) -> Array:
        return self.load() if self.load else tensors.array_of(self.attr("value").tensor)

    def argument_types(self, argument: Message) -> list[int]:
        """The type of each tensor of one input or output of the op's definition."""
        if argument.type_list_attr:
            return list(self.attr(argument.type_list_attr).list.type)
        count = self.attr(argument.number_attr).i if argument.number_attr else 1
        if count > limits.OUTPUTS_OF_A_NODE:
            raise InputError(f"{count:,} tensors in one list; the limit is {limits.OUTPUTS_OF_A_NODE:,}.", self.name)
        return [self.attr(argument.type_attr).type if argument.type_attr else argument.type] * max(count, 0)

    def output_types(self) -> list[int]:
        """An op that TensorFlow does not define is taken to have one output, of no known type."""
        definition = self.definition()
        if definition is None or (self.op in ("Identity", "Const") and not self.attrs):
            return (self.foreign and self.foreign.types) or [0]
        return [code for argument in definition.output_arg for code in self.argument_types(argument)]


@dataclass(eq=False)
class SourceGraph:
    nodes: dict[str, SourceNode] = field(default_factory=dict)
    # What the results of inlined calls are called here.
    aliases: dict[Tensor, Tensor] = field(default_factory=dict)
    rebuilt: set[str] = field(default_factory=set)  # the nodes that stand for TensorFlow 1 control flow
    replaced: dict[str, SourceNode] = field(default_factory=dict)  # the Merges and Exits that they took the place of

    def copy(self) -> SourceGraph:
        """Nodes can be added to it and replaced. The nodes themselves are shared."""
        return SourceGraph(dict(self.nodes), self.aliases, set(self.rebuilt), dict(self.replaced))

    def tensor(self, name: str) -> Tensor:
        tensor = Tensor.parse(name)
        return self.aliases.get(tensor, tensor)

    def unused_name(self, name: str) -> str:
        while name in self.nodes:
            name = f"{name}_{len(self.nodes)}"
        return name

    def add_constant(self, name: str, load: Callable[[], Array]) -> Tensor:
        node = SourceNode(self.unused_name(name), "Const", load=load, inlined=True)
        self.nodes[node.name] = node
        return Tensor(node.name)

    def producer(self, tensor: Tensor) -> Tensor:
        """Look through Identity nodes."""
        for _ in self.nodes:
            node = self.nodes[tensor.node]
            if node.op not in ("Identity", "IdentityN") or tensor.output >= len(node.inputs):
                break
            tensor = node.inputs[tensor.output]
        return tensor

    def type_code(self, tensor: Tensor) -> int:
        """The nodes that stand for a call's results have no attributes, and take their type from further up."""
        for _ in self.nodes:
            node = self.nodes[tensor.node]
            if node.load:
                return tensors.code_of(node.load().dtype)
            if node.op != "Identity" or node.attrs or not node.inputs:
                break
            tensor = node.inputs[0]
        codes = self.nodes[tensor.node].output_types()
        return codes[tensor.output] if tensor.output < len(codes) else 0

    def downstream(self, nodes: Iterable[SourceNode], is_start: Callable[[SourceNode], bool]) -> set[str]:
        """The names of the starts among `nodes`, and of those that wait for one."""
        nodes = list(nodes)
        pending = [node.name for node in nodes if is_start(node)]
        found, users = set(pending), defaultdict(list)
        for node in nodes if pending else ():
            for name in [tensor.node for tensor in node.inputs] + node.controls:
                users[name].append(node.name)
        while pending:
            new = set(users[pending.pop()]) - found
            found.update(new)
            pending.extend(new)
        return found

    def _cut_off(self, given: Collection[Tensor]) -> set[str]:
        """The nodes that a cut leaves without their inputs."""
        if all(self.nodes[tensor.node].op in (*PLACEHOLDERS, "_Arg") for tensor in given):
            return set()
        data_only = [
            SourceNode(node.name, node.op, [tensor for tensor in node.inputs if tensor not in given])
            for node in self.nodes.values()
        ]
        return self.downstream(data_only, lambda node: node.op in PLACEHOLDERS and Tensor(node.name) not in given)

    def needed(
        self, roots: Iterable[str], given: Collection[Tensor] = (), *, controls: bool = True
    ) -> list[SourceNode]:
        """The nodes that have to run for `roots`, producers first, but for the way back of a TensorFlow 1 loop."""
        unawaited = {tensor.node for tensor in given} | self._cut_off(given) if controls else self.nodes

        def dependencies(node: SourceNode) -> list[str]:
            inputs = node.inputs[: PRINTERS.get(node.op)]
            if node.initializer is not None:
                inputs = [*inputs, *node.initializer.inputs[1:]]
            names = [t.node for t in inputs if t not in given] + [n for n in node.controls if n not in unawaited]
            return names[::-1]

        order: list[SourceNode] = []
        finished: dict[str, bool] = {}
        stack = deque((name, False) for name in reversed(list(roots)))
        while stack:
            name, leaving = stack.pop()
            node = self.nodes[name]
            if leaving:
                finished[name] = True
                order.append(node)
            elif name not in finished:
                finished[name] = False
                stack.append((name, True))
                add = stack.extendleft if node.op.endswith("NextIteration") else stack.extend
                add([(each, False) for each in dependencies(node) if not finished.get(each)])
            elif not finished[name]:
                raise InputError("the graph has a cycle, so it is damaged.", name, "export the model again")
        return order

    def _before(self, node: SourceNode) -> list[str]:
        filling = node.initializer.inputs[1:] if node.initializer else ()
        names = [*(tensor.node for tensor in (*node.inputs, *filling)), *node.controls, *node.after]
        return [] if node.op.endswith("NextIteration") else [name for name in names if name in self.nodes]

    def in_order(self, nodes: Sequence[SourceNode]) -> list[SourceNode]:
        """The same nodes, each after those that it follows in the whole graph."""
        order, seen, stack = [], set(), [(node, False) for node in reversed(nodes)]
        while stack:
            node, leaving = stack.pop()
            if leaving:
                order.append(node)
            elif node not in seen:
                seen.add(node)
                stack += [(node, True), *((self.nodes[name], False) for name in reversed(self._before(node)))]
        return list(filter(set(nodes).__contains__, order))

    def precedes(self, first: SourceNode, second: SourceNode, by: Callable[[str], bool] = bool) -> bool:
        """Whether `second` follows `first`, by way of the nodes that `by` accepts."""
        pending, seen = [second], set[str]()
        for node in pending:
            names = set(self._before(node)) - seen
            if first.name in names:
                return True
            seen.update(names)
            pending.extend(self.nodes[name] for name in names if by(name))
        return False
