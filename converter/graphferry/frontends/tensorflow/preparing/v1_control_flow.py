"""Rebuild TensorFlow 1's Switch, Merge, Enter, Exit and NextIteration as If, Case and While, with functions.

Each Merge or Exit becomes an Identity of a result of the new node, so its name stays. The other nodes stay too, unused.
What has no such form is left as it is, and is refused by op.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from graphferry.frontends.tensorflow.preparing.function_writing import function_def
from graphferry.frontends.tensorflow.preparing.v1_frames import (
    ALWAYS,
    BACK_EDGES,
    ENTERS,
    EXITS,
    MERGES,
    SWITCHES,
    V1_OPS,
    Condition,
    Conditions,
    frames,
)
from graphferry.frontends.tensorflow.reading import limits, schema, tensors
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.graph import PRINTERS, RUNS_BY_SWITCHES, SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir.dtypes import BOOL
from graphferry.support.errors import InputError

_NODE = -1  # in place of an output: the node itself, which another waits for
_FREE_TO_COPY = frozenset({"Identity", "Const", "NoOp", *SWITCHES})


def _attr(**value: object) -> Message:
    return schema.message_type("AttrValue")(**value)


def _identity(node: SourceNode, tensor: Tensor, controls: Iterable[str] = ()) -> SourceNode:
    return SourceNode(node.name, "Identity", [tensor], list(controls), inlined=node.inlined)


def _integer(graph: SourceGraph, name: str, number: int) -> Tensor:
    attrs = {"dtype": _attr(type=3), "value": _attr(tensor={"dtype": 3, "int_val": [number]})}  # DT_INT32
    node = SourceNode(graph.unused_name(name), "Const", attrs=attrs, inlined=True)
    graph.nodes[node.name] = node
    return Tensor(node.name)


class _Arguments:
    """The inputs of a new node, which all of its functions take."""

    def __init__(self, graph: SourceGraph, name: str) -> None:
        self._graph, self.name = graph, name
        self.parameters: dict[Tensor, Tensor] = {}  # by the tensor that each stands for
        self.inputs: list[Tensor] = []
        self.awaited: dict[str, None] = {}

    def add(self, inner: Tensor, outer: Tensor) -> Tensor:
        if inner not in self.parameters:
            self.parameters[inner] = Tensor(self._graph.unused_name(f"{self.name}/argument_{len(self.inputs)}"))
            self.inputs.append(outer)
        return self.parameters[inner]

    def constant(self, node: SourceNode) -> Tensor:
        """A constant whose value is not in its node stays outside."""
        assert node.load
        inner = Tensor(node.name)
        return self.parameters.get(inner) or self.add(inner, self._graph.add_constant(f"{node.name}/saved", node.load))

    @property
    def types(self) -> list[int]:
        return [schema.without_reference(self._graph.type_code(tensor)) for tensor in self.inputs]


class _Body:
    """A copy of the nodes that lead to some tensors, as far back as they are inside a branch or loop."""

    def __init__(
        self,
        graph: SourceGraph,
        arguments: _Arguments,
        is_inside: Callable[[Tensor], bool],
        rewrite: Callable[[SourceNode], SourceNode],
    ) -> None:
        """`rewrite` gives what stands for a node: for this branch's or loop's own Switch, an Identity."""
        self._outer, self._arguments, self._is_inside, self._rewrite = graph, arguments, is_inside, rewrite
        self.graph, self.results = SourceGraph(), list[Tensor]()
        self._pending: list[str] = []

    def _tensor(self, tensor: Tensor) -> Tensor:
        if tensor in self._arguments.parameters and not self._outer.nodes[tensor.node].load:
            return self._arguments.parameters[tensor]
        if not self._is_inside(tensor):
            return self._arguments.add(tensor, tensor)
        self._pending.append(tensor.node)
        node = self._outer.nodes[tensor.node]
        return Tensor(tensor.node) if node.op in SWITCHES and self._rewrite(node) is not node else tensor

    def _controls(self, names: Iterable[str]) -> list[str]:
        inside, names = [], list(names)
        for name in names:
            if (node := self._outer.nodes[name]).op in SWITCHES:
                # That a Switch has run shows no more than that these have.
                names += [each for each in (*(t.node for t in node.inputs), *node.controls) if each not in names]
                continue
            if node.op in ENTERS | MERGES and Tensor(name) in self._arguments.parameters:
                continue
            if self._is_inside(Tensor(name, _NODE)):
                inside.append(name)
            else:
                self._arguments.awaited[name] = None
        self._pending += inside
        return inside

    def take(self, tensor: Tensor, controls: Iterable[str] = ()) -> None:
        """Add a result."""
        result = self._tensor(tensor)
        if waits := self._controls(controls):
            name = self._outer.unused_name(f"{self._arguments.name}/result_{len(self.results)}")
            self.graph.nodes[name], result = SourceNode(name, "Identity", [result], waits), Tensor(name)
        self.results.append(result)
        while self._pending:
            if (name := self._pending.pop()) in self.graph.nodes:
                continue
            node = self._rewrite(self._outer.nodes[name])
            if node.load:
                node, inputs = _identity(node, Tensor(name), node.controls), [self._arguments.constant(node)]
            else:
                inputs = [self._tensor(tensor) for tensor in node.inputs[: PRINTERS.get(node.op)]]
            self.graph.nodes[name] = replace(node, inputs=inputs, controls=self._controls(node.controls))


class _Rebuilder:
    def __init__(self, graph: SourceGraph, library: Library, given: Collection[Tensor], depth: int) -> None:
        self.graph, self._library, self._given, self._depth = graph, library, given, depth

    def run(self, roots: Sequence[str]) -> None:
        nodes = self.graph.needed(roots, self._given)
        if not (first := next((node for node in nodes if node.op in V1_OPS), None)):
            return
        if self._depth >= limits.CONTROL_FLOW_DEPTH:
            raise InputError(f"control flow is nested more than {limits.CONTROL_FLOW_DEPTH} deep.", first.name)
        self._loops(nodes)
        self._branches(self.graph.needed(roots, self._given))
        self._drop_awaited_switches(roots)

    def _drop_awaited_switches(self, roots: Sequence[str]) -> None:
        """A Switch that is only waited for decides nothing: it runs whenever its inputs do."""
        nodes = self.graph.needed(roots, self._given)
        read = {*roots, *(tensor.node for node in nodes for tensor in node.inputs)}
        for node in nodes:
            if node.op in SWITCHES and node.name not in read:
                types = [schema.without_reference(self.graph.type_code(tensor)) for tensor in node.inputs]
                self.graph.nodes[node.name] = replace(node, op="IdentityN", attrs={"T": _attr(list={"type": types})})

    def _function(self, body: _Body, arguments: _Arguments) -> dict[str, str]:
        parameters = list(arguments.parameters.values())
        for parameter, code in zip(parameters, arguments.types, strict=True):
            body.graph.nodes[parameter.node] = SourceNode(parameter.node, "_Arg", attrs={"T": _attr(type=code)})
        roots = [tensor.node for tensor in body.results if tensor not in parameters]
        _Rebuilder(body.graph, self._library, set(parameters), self._depth + 1).run(roots)
        return {"name": self._library.add(function_def(body.graph, parameters, body.results))}

    def _add(self, op: str, arguments: _Arguments, selector: list[Tensor], attrs: dict[str, Message]) -> str:
        name, inputs = arguments.name, [*selector, *arguments.inputs]
        self.graph.nodes[name] = SourceNode(name, op, inputs, list(arguments.awaited), attrs, inlined=True)
        self.graph.rebuilt.add(name)
        return name

    def _arguments(self, end: SourceNode, op: str) -> _Arguments:
        scope, slash, _ = end.name.rpartition("/")
        return _Arguments(self.graph, self.graph.unused_name(f"{scope}{slash}{op}"))

    def _loops(self, nodes: list[SourceNode]) -> None:
        frame = frames(nodes, self._given)
        members, exits = defaultdict(list), defaultdict(list)
        for node in nodes:
            if node.op in EXITS and node.inputs and len(left := frame.get(node.inputs[0].node, ())) == 1:
                exits[left[0]].append(node)
            elif frame[node.name]:
                members[frame[node.name][0]].append(node)
        for name, ends in exits.items():
            self._loop([node for node in members[name] if len(frame[node.name]) == 1], members[name], ends)

    def _loop(self, own: list[SourceNode], members: list[SourceNode], exits: list[SourceNode]) -> None:
        """`own` are the `members` that are in no inner loop."""
        graph, inside, arguments = self.graph, {node.name for node in members}, self._arguments(exits[0], "While")
        tests = [node for node in own if node.op == "LoopCond" and node.inputs]
        enters = {node.name: node for node in own if node.op in ENTERS and node.inputs}
        following = []
        for merge in (node for node in own if node.op in MERGES):
            first = [enters[tensor.node] for tensor in merge.inputs if tensor.node in enters]
            back = [node for tensor in merge.inputs if (node := graph.nodes[tensor.node]).op in BACK_EDGES]
            if len(first) == len(back) == 1 and back[0].inputs:
                arguments.add(Tensor(merge.name), first[0].inputs[0])
                following.append(back[0])
        variables = list(arguments.parameters)
        for enter in enters.values():
            arguments.awaited.update(dict.fromkeys(enter.controls))
            if enter.attr("is_constant").b:
                arguments.add(Tensor(enter.name), enter.inputs[0])

        def is_own_switch(node: SourceNode) -> bool:
            return (
                node.op in SWITCHES and len(node.inputs) == 2 and graph.producer(node.inputs[1]).node == tests[0].name
            )

        def rewrite(node: SourceNode) -> SourceNode:
            return _identity(node, node.inputs[0], node.controls) if is_own_switch(node) or node is tests[0] else node

        def variable_left_by(end: SourceNode) -> Tensor:
            tensor = graph.producer(end.inputs[0])
            switch = graph.nodes[tensor.node]
            return graph.producer(switch.inputs[0]) if is_own_switch(switch) and tensor.output == 0 else Tensor("")

        if len(tests) != 1 or not all(variable_left_by(end) in variables for end in exits):
            return
        cond, body = (
            _Body(graph, arguments, lambda t: t.node in inside and t not in self._given, rewrite) for _ in "cb"
        )
        cond.take(tests[0].inputs[0], tests[0].controls)
        for edge in following:
            body.take(edge.inputs[0], edge.controls)
        body.results += list(arguments.parameters.values())[len(variables) :]
        attrs = {key: _attr(func=self._function(each, arguments)) for key, each in (("cond", cond), ("body", body))}
        attrs[RUNS_BY_SWITCHES] = _attr(b=True)
        name = self._add("While", arguments, [], {**attrs, "T": _attr(list={"type": arguments.types})})
        for end in exits:
            result = Tensor(name, variables.index(variable_left_by(end)))
            graph.nodes[end.name] = _identity(end, result, [each for each in end.controls if each not in inside])

    def _branches(self, nodes: list[SourceNode]) -> None:
        graph, conditions = self.graph, Conditions(self.graph, nodes, self._given)
        counted = {tensor.node for node in nodes for tensor in node.inputs if tensor.output == 1}
        merges = [node for node in nodes if node.op in MERGES and conditions.of_node[node.name] == ALWAYS]
        closing = [merge for merge in merges if merge.name in conditions.predicates]
        for merge in merges:
            live = [i for i, tensor in enumerate(merge.inputs) if conditions.of(tensor) is not None]
            if len(live) == 1:
                index = _integer(graph, f"{merge.name}/index", live[0])
                self._replace(merge, merge.inputs[live[0]], index, counted)
                graph.nodes[merge.name].controls = [n for n in merge.controls if conditions.of_node.get(n) == ALWAYS]
        for group in self._groups(closing, conditions, nodes):
            self._branch(group, conditions, counted)

    def _replace(self, merge: SourceNode, value: Tensor, index: Tensor, counted: Collection[str]) -> None:
        """A Merge's second result tells which input it took."""
        node = _identity(merge, value)
        if merge.name in counted:
            types = _attr(list={"type": [schema.without_reference(self.graph.type_code(value)), 3]})
            node = replace(node, op="IdentityN", inputs=[value, index], attrs={"T": types})
        self.graph.nodes[merge.name] = node

    def _groups(
        self, merges: list[SourceNode], conditions: Conditions, nodes: list[SourceNode]
    ) -> list[list[SourceNode]]:
        """Merges that share work become one node, so that it is done once."""
        group_of: dict[str, list[SourceNode]] = {}
        worker: dict[str, str] = {}
        position = {node.name: i for i, node in enumerate(nodes)}

        def in_a_row(*pair: SourceNode) -> bool:
            first, second = sorted(pair, key=lambda merge: position[merge.name])
            return self.graph.precedes(first, second, lambda name: position.get(name, 0) > position[first.name])

        for merge in merges:
            group = group_of[merge.name] = [merge]
            pending, seen = [merge], set()
            for node in pending:
                names = [t.node for t in node.inputs if conditions.of(t)] + [
                    n for n in node.controls if conditions.of_node.get(n)
                ]
                pending += [self.graph.nodes[name] for name in dict.fromkeys(names) if name not in seen]
                seen.update(names)
            shared = [worker[n.name] for n in pending[1:] if n.op not in _FREE_TO_COPY and n.name in worker]
            worker.update(dict.fromkeys(seen, merge.name))
            for other in (group_of[name] for name in dict.fromkeys(shared)):
                is_alike = conditions.predicates[other[0].name] == conditions.predicates[merge.name]
                # An optimiser may have made two branches in a row share a node.
                if other is not group and is_alike and not any(in_a_row(a, b) for a in other for b in group):
                    group += other
                    group_of.update({each.name: group for each in other})
        distinct = {id(group): group for group in group_of.values()}
        return [sorted(group, key=lambda merge: position[merge.name]) for group in distinct.values()]

    def _one_way(
        self,
        merges: list[SourceNode],
        conditions: Conditions,
        counted: Collection[str],
        arguments: _Arguments,
        way: int,
    ) -> _Body:
        predicate, ends = conditions.predicates[merges[0].name], {merge.name for merge in merges}

        def condition(tensor: Tensor) -> Condition:
            return conditions.of_node.get(tensor.node, ALWAYS) if tensor.output == _NODE else conditions.of(tensor)

        def is_live(tensor: Tensor) -> bool:
            return (found := condition(tensor)) is not None and dict(found).get(predicate, way) == way

        def rewrite(node: SourceNode) -> SourceNode:
            if node.op in SWITCHES and conditions.predicates.get(node.name) == predicate:
                return _identity(node, node.inputs[0], [*node.controls, node.inputs[1].node])
            if node.op not in MERGES:
                return node
            inputs = list(filter(is_live, node.inputs))
            controls = [name for name in node.controls if is_live(Tensor(name, _NODE))]
            if node.name in counted and node.name not in ends:
                return node  # without some of its inputs, it would number the others wrongly
            return (
                _identity(node, inputs[0], controls)
                if len(inputs) == 1
                else replace(node, inputs=inputs, controls=controls)
            )

        body = _Body(self.graph, arguments, lambda tensor: tensor.node in ends or bool(condition(tensor)), rewrite)
        for merge in merges:
            body.take(Tensor(merge.name))
            taken = [i for i, tensor in enumerate(merge.inputs) if is_live(tensor)]
            if merge.name in counted and len(taken) == 1:
                body.results.append(_integer(body.graph, f"{merge.name}/index", taken[0]))
        return body

    def _branch(self, merges: list[SourceNode], conditions: Conditions, counted: Collection[str]) -> None:
        graph, predicate = self.graph, conditions.predicates[merges[0].name]
        is_case = graph.type_code(predicate) != tensors.code_of(BOOL)
        arguments = self._arguments(merges[0], "Case" if is_case else "If")
        bodies = [
            self._one_way(merges, conditions, counted, arguments, way) for way in range(conditions.ways[predicate])
        ]
        if any(len(body.results) != len(merges) + sum(merge.name in counted for merge in merges) for body in bodies):
            return
        types = [
            code for m in merges for code in [schema.without_reference(m.attr("T").type), 3][: 1 + (m.name in counted)]
        ]
        functions = [self._function(body, arguments) for body in bodies]
        attrs = {"Tin": _attr(list={"type": arguments.types}), "Tout": _attr(list={"type": types})}
        if is_case:
            attrs["branches"] = _attr(list={"func": functions})
        else:
            attrs.update(else_branch=_attr(func=functions[0]), then_branch=_attr(func=functions[1]))
            attrs.update({"Tcond": _attr(type=tensors.code_of(BOOL)), RUNS_BY_SWITCHES: _attr(b=True)})
        name, position = self._add("Case" if is_case else "If", arguments, [predicate], attrs), 0
        for merge in merges:
            self._replace(merge, Tensor(name, position), Tensor(name, position + 1), counted)
            position += 1 + (merge.name in counted)


def _type_foreign_results(graph: SourceGraph) -> None:
    """A function declares its types. For an op without a definition, the control flow that reads it has them."""
    for node in graph.nodes.values():
        if node.op in V1_OPS and "T" in node.attrs:
            for tensor in node.inputs[: None if node.op in MERGES else 1]:
                if (foreign := graph.nodes[tensor.node].foreign) and tensor.output < limits.OUTPUTS_OF_A_NODE:
                    foreign.types += [0] * (tensor.output + 1 - len(foreign.types))
                    foreign.types[tensor.output] = node.attrs["T"].type


def rebuild_control_flow(graph: SourceGraph, library: Library, roots: Sequence[str], given: Collection[Tensor]) -> None:
    """Only what `roots` need is rebuilt, since TensorFlow 1 runs no more of a branch or loop than that."""
    ends = [node for node in graph.nodes.values() if node.op in MERGES or node.op in EXITS]
    _type_foreign_results(graph)
    _Rebuilder(graph, library, given, 0).run(roots)
    graph.replaced.update({node.name: node for node in ends if graph.nodes[node.name] is not node})
