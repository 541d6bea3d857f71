"""Walk a source graph and call each node's translator."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.preparing.v1_frames import BACK_EDGES
from graphferry.frontends.tensorflow.reading import limits, schema, state, tensors
from graphferry.frontends.tensorflow.reading.functions import FunctionBody
from graphferry.frontends.tensorflow.reading.graph import (
    PLACEHOLDERS,
    PRINTERS,
    WRITERS,
    SourceGraph,
    SourceNode,
    Tensor,
)
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import Translator, initializer_for, translator_for
from graphferry.frontends.tensorflow.translating import binding, custom, dropout, unread
from graphferry.frontends.tensorflow.translating.blocked import Blocked, Cause, causes_of
from graphferry.frontends.tensorflow.translating.memory import SHAPE_READERS, Earlier, Findings, Handle, Memory, Order
from graphferry.ir import Value
from graphferry.ir.builder import originating
from graphferry.support.errors import ConversionError, GraphferryError, InputError, InvalidGraphError
from graphferry.support.progress import tracked

_HANDS_ON = ("Identity", "IdentityN", "RefIdentity")
# TensorFlow writes in place, so a later read would see such a write without taking its flow.
_WRITES_AN_ARRAY = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")


def lost_flow(node: str | None = None) -> ConversionError:
    advice = "export again after tf.compat.v1.enable_control_flow_v2()"
    return ConversionError("the flow of this TensorArray does not come from its last write.", node, advice)


@dataclass
class Function:
    """A function attribute. Calling it translates its body into the graph under construction.

    The values of the variables in `threaded` follow its own arguments, and its own results.
    """

    walk: Walk
    body: FunctionBody
    threaded: Sequence[Handle] = ()
    is_loop: bool = False

    def __call__(self, *arguments: Any) -> list[Any]:
        body, memory, count = self.body, self.walk.memory, len(self.body.parameters)
        if len(arguments) != count + len(self.threaded):
            raise InputError(f"a function of {count} parameters is given {len(arguments)} arguments.")
        known = dict(zip(body.parameters, arguments, strict=False))
        memory.values.update(zip(self.threaded, arguments[count:], strict=True))
        roots = [*(tensor.node for tensor in body.results if tensor not in known), *body.effects]
        self.walk.evaluate(
            body.graph, self.walk.ordered(body.graph, body.graph.needed(roots, known)), known, body.results
        )
        results = [read(known, tensor) for tensor in body.results]
        for position, result in enumerate(results):
            if isinstance(result, Handle) and result.is_reference and not self.passes_through(position):
                results[position] = memory.read(result)
        return [*results, *(memory.values[handle] for handle in self.threaded)]

    def passes_through(self, position: int) -> bool:
        """Whether this result of a loop's body is the same argument, unchanged."""
        body = self.body
        is_own = self.is_loop and position < min(len(body.results), len(body.parameters))
        return is_own and body.graph.producer(body.results[position]) == body.parameters[position]


def read(known: dict[Tensor, Any], tensor: Tensor) -> Any:
    if tensor not in known:
        raise InputError(f"the input '{tensor}' is not in the graph.", advice="export the model again")
    result = known[tensor]
    if isinstance(result, ConversionError):
        result.node = tensor.node
        raise result
    return result


class Walk:
    """One attempt to translate a model. What it finds out goes to `findings`, and may call for another."""

    def __init__(self, source: Source, findings: Findings, *, writes: bool) -> None:
        self.source, self._findings, self._writes = source, findings, writes
        self.memory, self.streams = Memory(findings), itertools.count(1)
        self.required: list[Blocked] = []  # besides the results: assertions, and writes to who knows what
        self.places: dict[SourceNode, SourceNode] = {}  # for each node that is a cause, the one of the main graph
        self.drops_everything = False
        self._loose: list[Blocked] = []  # nodes that may be there for what they do, not for what they return
        self._stored: list[Any] = []
        self._undecided: list[Blocked] = []
        self._path: list[SourceNode] = []
        self._custom_path: list[SourceNode] = []  # the first of these is the last node that the model itself has

    def ordered(self, graph: SourceGraph, nodes: list[SourceNode]) -> list[SourceNode]:
        return graph.in_order(nodes) if self._writes else nodes

    def causes(self, results: Iterable[Any]) -> list[Cause]:
        """Why these results cannot be had, in the order of the graph."""
        stored = set(causes_of(self._stored))
        loose = [c for c in causes_of(self._loose) if c.kind in ("unsupported", "error") and c not in stored]
        found = {*causes_of([*results, *self.required]), *loose}
        rank = {node: position for position, node in enumerate(self.places)}
        return sorted(found, key=lambda cause: (rank.get(cause.node, -1), cause.node.name, cause.kind))

    @contextmanager
    def undecided(self, condition: Blocked) -> Iterator[None]:
        """Whether the nodes translated here run depends on `condition`."""
        self._undecided.append(condition)
        try:
            yield
        finally:
            self._undecided.pop()

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """What is refused here does not count."""
        required, loose = len(self.required), len(self._loose)
        try:
            yield
        finally:
            del self.required[required:], self._loose[loose:]

    def evaluate(
        self, graph: SourceGraph, nodes: Sequence[SourceNode], known: dict[Tensor, Any], results: Collection[Tensor]
    ) -> None:
        order, accesses = Order(graph, self._findings), self.memory.accesses
        fillers = [node.initializer for node in nodes if node.initializer]
        used = {tensor for node in (*nodes, *fillers) for tensor in node.inputs}.union(results)
        counts = {tensor.node: tensor.output + 1 for tensor in sorted(used, key=lambda tensor: tensor.output)}
        measured = unread.only_measured(nodes, results)
        for node in nodes if self._path else tracked(nodes, "translating"):
            start = len(accesses)
            self._path.append(node)
            try:
                outputs = self._attempt(node, known, counts.get(node.name, 0))
                if node.name in measured and isinstance(outputs, list):
                    with originating(node.name):
                        unread.check_broadcasts(outputs, [known.get(tensor) for tensor in node.inputs])
                if node.op in _WRITES_AN_ARRAY and node.name not in counts:
                    self.required.append(self._because("error", node, lost_flow(node.name)))
                if error := self._findings.racing.get(node):
                    outputs = self._raced(node, error, outputs, accesses[start:])
            finally:
                self._path.pop()
            if len(accesses) > start:
                order.note(node, accesses[start:])
            if isinstance(outputs, Blocked):
                self._loose += [] if node.name in counts else [outputs]
                outputs = [outputs] * min(counts.get(node.name, 0), limits.OUTPUTS_OF_A_NODE)
            for output, result in enumerate(outputs):
                known.setdefault(Tensor(node.name, output), result)

    def _raced(
        self, node: SourceNode, error: ConversionError, outputs: Any, accesses: list[tuple[Handle, bool]]
    ) -> Blocked:
        result = Blocked(self._because("race", node, error), *(outputs if isinstance(outputs, list) else [outputs]))
        for handle in dict.fromkeys(handle for handle, writes in accesses if writes):
            self.memory.write(handle, result)
        return result

    def _because(self, kind: Any, node: SourceNode, error: ConversionError | None = None) -> Blocked:
        self.places.setdefault(node, self._path[0])
        return Blocked(cause=Cause(kind, node, error))

    def _attempt(self, node: SourceNode, known: dict[Tensor, Any], count: int) -> list[Any] | Blocked:
        """A node that is refused is blocked, so that it counts only if it is needed."""
        inputs: list[Any] = []
        outputs: list[Any] | Blocked
        try:
            with originating((self._custom_path or [node])[0].name):
                taken = 0 if node.op in BACK_EDGES else PRINTERS.get(node.op)
                inputs = [read(known, tensor) for tensor in node.inputs[:taken]]
                is_custom = self._is_custom(node)
                outputs = self._custom(node, inputs, count) if is_custom else self._translate(node, inputs, known)
        except InvalidGraphError:
            raise
        except ConversionError as error:
            outputs = self._because("error", node, error)
            if node.op in binding.CONTROL_FLOW or node.op in PRINTERS or WRITERS.fullmatch(node.op):
                self.required.append(outputs)
        except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
            if not _takes_a_list_for_a_tensor(node):
                raise _unforeseen(node, error) from error
            cause = f"{node.op} of a tensor list or another variant is not supported."
            outputs = self._because("error", node, ConversionError(cause, node.name, "stack the list first"))
        if self._writes and len(self._path) == 1 and (node.op in state.VARIABLES or "Mutable" in node.op):
            return [self.memory.open(node, outputs if isinstance(outputs, Blocked) else outputs[0])]
        return outputs

    def _is_custom(self, node: SourceNode) -> bool:
        """Inside the user's function for an op, that op is ours again."""
        return node.op in self.source.custom_ops and all(outer.op != node.op for outer in self._custom_path)

    def _custom(self, node: SourceNode, inputs: list[Any], count: int) -> list[Any] | Blocked:
        inputs = [self.memory.read(x) for x in inputs]
        if any(isinstance(x, Blocked) for x in inputs):
            return Blocked(*inputs)
        self._custom_path.append(node)
        try:
            return Function(self, custom.body_of(self.source, node, inputs, count))(*inputs)
        finally:
            self._custom_path.pop()

    def _translate(self, node: SourceNode, inputs: list[Any], known: dict[Tensor, Any]) -> Any:
        translator = translator_for(node.op)
        if node.op in PLACEHOLDERS and len(self._path) == 1:
            cause = f"a variable that the outputs read is computed from '{node.name}', which the cut leaves out."
            raise ConversionError(cause, advice=f"add {node.name} to --inputs")
        if node.op in _HANDS_ON and not all(isinstance(x, Value) for x in inputs):
            return inputs
        if translator and node.op in binding.CONTROL_FLOW:
            return self._control_flow(node, translator, inputs)
        if self._writes and (WRITERS.fullmatch(node.op) or (not translator and any(map(_is_resource, inputs)))):
            return self._write(node, translator, inputs)
        if self._writes:
            inputs = [self.memory.read(x) for x in inputs]
            if inputs and isinstance(inputs[0], Earlier):
                if node.op == "ReadVariableOp":
                    return inputs
                if node.op in SHAPE_READERS and (stand_in := inputs[0].of_its_shape()) is not None:
                    inputs = [stand_in]
        if translator is None:
            own = self._because("unsupported", node)
            if _may_have_effects(node):
                self._loose.append(own)
            return Blocked(own, *inputs)
        if "stream" in translator.keywords:
            return self._random(node, translator, inputs)
        if node.op in PRINTERS:
            return self._print(node, translator, inputs)
        if any(isinstance(x, Blocked) for x in inputs):
            folded = dropout.fold(node.op, inputs)
            self.drops_everything |= dropout.keeps_nothing(node.op, folded)
            return Blocked(*inputs) if folded is None else [folded]
        results = self._call(translator, node, inputs)
        return self._fill(node, node.initializer, results, known) if node.initializer else results

    def _call(self, translator: Translator, node: SourceNode, inputs: Sequence[Any]) -> list[Any]:
        """A translator may return an error in place of a result; it is raised if that result is read."""
        keywords = binding.keyword_arguments(
            node, translator, lambda reference: Function(self, self.source.library.body(reference, node.name))
        )
        extras = (("node", node), ("source", self.source))
        keywords.update({name: item for name, item in extras if name in translator.keywords})
        if "stream" in translator.keywords:
            keywords["stream"] = self.streams
        results = translator.function(*binding.positional_arguments(node, inputs), **keywords)
        if not isinstance(results, list | tuple):
            return [] if results is None else [results]
        return [item for result in results for item in (result if isinstance(result, list) else [result])]

    def _fill(self, node: SourceNode, filler: SourceNode, empty: list[Any], known: dict[Tensor, Any]) -> Any:
        if not filler.inputs:
            raise ConversionError(
                f"the model's init op does more to '{node.name}' than fill it: it runs {filler.op} on it.",
                filler.name,
                "set the value before exporting, so that the checkpoint holds it",
            )
        if not (initializer := initializer_for(filler.op)):
            return self._because("unsupported", filler)
        contents = [read(known, tensor) for tensor in filler.inputs[1:]]
        contents = [x.saved if isinstance(x, Handle) else x for x in contents]
        if not (causes := causes_of(contents)):
            return self._call(initializer, filler, [*empty[:1], *contents])
        for cause in causes:
            if cause.kind in ("random", "earlier"):
                how = f"{cause.node.op} at node {cause.node.name}"
                advice = "convert the SavedModel, or a model with the weights in a checkpoint"
                raise ConversionError(f"its value is not in the graph, but comes from {how}.", advice=advice)
        return Blocked(*contents)

    def _print(self, node: SourceNode, translator: Translator, inputs: list[Any]) -> list[Any]:
        if node.op == "Assert" and (self._undecided or any(isinstance(x, Blocked) for x in inputs)):
            if not (isinstance(ok := inputs[0], Value) and ok.const is not None and ok.const.all()):
                self.required.append(Blocked(*self._undecided, *inputs))
            return []
        result = translator.function(*inputs)
        return [] if result is None else [result]

    def _random(self, node: SourceNode, translator: Translator, inputs: list[Any]) -> Any:
        """Seeds are not used, so neither is what they come from."""
        arguments = schema.op_definitions()[node.op].input_arg
        used = [x for x, argument in zip(inputs, arguments, strict=False) if argument.name not in binding.SEEDS]
        is_blocked = any(isinstance(x, Blocked) for x in used)
        if node in self._findings.drawn:
            return Blocked(*used) if is_blocked else self._call(translator, node, inputs)
        result = Blocked(self._because("random", node), *used)
        if node.op in dropout.UNIFORM_OPS and not is_blocked:
            return dropout.Between.uniform(result, inputs[0], tensors.dtype_of(node.attr("dtype").type))
        return result

    def _write(self, node: SourceNode, translator: Translator | None, inputs: list[Any]) -> Any:
        """A writer's translator takes the variable's value, and returns its new one."""
        memory, target = self.memory, inputs[0] if inputs else None
        if translator is None or not isinstance(target, Handle):
            handles = [x for x in inputs if isinstance(x, Handle)]
            result = Blocked(self._because("unsupported", node), *map(memory.read, inputs))
            for handle in handles:
                memory.write(handle, result)
            (self._stored if handles and not isinstance(target, Blocked) else self.required).append(result)
            return result
        old = target.declared() if node.op in state.ASSIGNMENTS else memory.read(target)
        operands = [old, *map(memory.read, inputs[1:])]
        is_unchecked = node.op in state.ASSIGNMENTS and not node.attr("validate_shape").b
        if is_unchecked and not (isinstance(operands[-1], Value) and operands[-1].shape == old.shape):
            self._findings.reshaped.add(target.node)
        if any(isinstance(x, Blocked) for x in operands):
            self._stored.append(new := Blocked(*operands))
        else:
            (new,) = self._call(translator, node, operands)
        memory.write(target, new)
        return [target] * target.is_reference

    def _control_flow(self, node: SourceNode, translator: Translator, inputs: list[Any]) -> list[Any]:
        """The variables that are followed go in and out as further values."""
        memory, is_loop = self.memory, "While" in node.op
        *selector, arguments = binding.positional_arguments(node, inputs)
        threaded = list(dict.fromkeys(filter(memory.follows, arguments)))
        keywords = binding.keyword_arguments(
            node, translator, lambda name: Function(self, self.source.library.body(name, node.name), threaded, is_loop)
        )
        for position, x in enumerate(arguments if is_loop else ()):
            if isinstance(x, Handle) and x.is_reference and not keywords["body"].passes_through(position):
                arguments[position] = memory.read(x)
        values = [memory.values[handle] for handle in threaded]
        try:
            results: list[Any] = translator.function(*map(memory.read, selector), [*arguments, *values], **keywords)
        finally:
            memory.values.update(zip(threaded, values, strict=True))  # nothing of an inner scope may stay
        count = len(results) - len(threaded)
        memory.values.update(zip(threaded, results[count:], strict=True))
        return results[:count]


def _is_resource(item: object) -> bool:
    return isinstance(item, Handle) and not item.is_reference


def _may_have_effects(node: SourceNode) -> bool:
    definition = schema.op_definitions().get(node.op)
    return definition is not None and definition.is_stateful and "Random" not in node.op


def _takes_a_list_for_a_tensor(node: SourceNode) -> bool:
    """Many ops of any type take variants too, and few translators expect one."""
    return "T" in node.attrs and schema.type_name(node.attrs["T"].type) == "variant"


def _unforeseen(node: SourceNode, error: Exception) -> GraphferryError:
    """A damaged file can hold nodes that TensorFlow would never have built, and that no translator expects."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return GraphferryError(
        f"{node.op} cannot be translated with these inputs and attributes.",
        node.name,
        "export the model again; if TensorFlow runs it, this is a fault of graphferry, so please report it",
        [f"{type(error).__name__} at {Path(frame.f_code.co_filename).name}:{line}: {str(error)[:300]}"],
    )


def needed_nodes(source: Source, interface: Interface) -> list[SourceNode]:
    """What a request runs, producers first."""
    fed, graph = {port.tensor for port in interface.inputs}, source.graph
    nodes = graph.needed((tensor.node for tensor in interface.outputs.values() if tensor not in fed), fed)
    return list(dict.fromkeys([*nodes, *graph.needed(interface.effects, fed, controls=False)]))
