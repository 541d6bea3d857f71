"""Walk a source graph and call each node's translator."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphferry.errors import ConversionError, GraphferryError, InputError
from graphferry.ir import Graph, Symbol, Value
from graphferry.ir.builder import Scope, building, originating, parameter
from graphferry.progress import tracked
from graphferry.readers.functions import FunctionBody
from graphferry.readers.graph import PRINTERS, SourceNode, Tensor
from graphferry.readers.interface import Interface
from graphferry.readers.source import Source
from graphferry.translators import binding
from graphferry.translators.registry import Translator, initializers, translators
from graphferry.translators.unsupported import refuse_unsupported


@dataclass
class Function:
    """A function attribute. Calling it translates its body into the graph under construction."""

    source: Source
    body: FunctionBody

    def __call__(self, *arguments: Any) -> list[Any]:
        body = self.body
        if len(arguments) != len(body.parameters):
            raise InputError(f"a function of {len(body.parameters)} parameters is given {len(arguments)} arguments.")
        known = dict(zip(body.parameters, arguments, strict=True))
        roots = [*(tensor.node for tensor in body.results if tensor not in known), *body.effects]
        _evaluate(self.source, body.graph.needed(roots, known), known)
        return [_read(known, tensor) for tensor in body.results]

    def passes_through(self, position: int) -> bool:
        """Whether this result is the same argument, unchanged."""
        return self.body.graph.producer(self.body.results[position]) == self.body.parameters[position]


def _read(known: dict[Tensor, Any], tensor: Tensor) -> Any:
    if tensor not in known:
        raise InputError(f"the input '{tensor}' is not in the graph.", advice="export the model again")
    result = known[tensor]
    if isinstance(result, ConversionError):
        result.node = tensor.node
        raise result
    return result


def _call(source: Source, translator: Translator, node: SourceNode, inputs: Sequence[Any]) -> list[Any]:
    """A translator may return an error in place of a result; it is raised if that result is read."""
    keywords = binding.keyword_arguments(
        node, translator, lambda reference: Function(source, source.library.body(reference, node.name))
    )
    keywords.update({name: item for name, item in (("node", node), ("source", source)) if name in translator.keywords})
    results = translator.function(*binding.positional_arguments(node, inputs), **keywords)
    if not isinstance(results, list | tuple):
        return [] if results is None else [results]
    return [item for result in results for item in (result if isinstance(result, list) else [result])]


def _translate_node(source: Source, node: SourceNode, known: dict[Tensor, Any]) -> list[Any]:
    translator = translators()[node.op]
    if node.op in PRINTERS:
        kept = [_read(known, tensor) for tensor in node.inputs[: PRINTERS[node.op]]]
        result = translator.function(*kept)
        return [] if result is None else [result]
    results = _call(source, translator, node, [_read(known, tensor) for tensor in node.inputs])
    if filler := node.initializer:
        inputs = [*results[:1], *(_read(known, tensor) for tensor in filler.inputs[1:])]
        results = _call(source, initializers()[filler.op], filler, inputs)
    return results


def _evaluate(source: Source, nodes: Iterable[SourceNode], known: dict[Tensor, Any]) -> None:
    for node in nodes:
        with originating(node.name):
            try:
                results = _translate_node(source, node, known)
            except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise _unforeseen(node, error) from error
        for output, result in enumerate(results):
            known.setdefault(Tensor(node.name, output), result)


def _unforeseen(node: SourceNode, error: Exception) -> GraphferryError:
    """A damaged file can hold nodes that TensorFlow would never have built, and that no translator expects."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return GraphferryError(
        f"{node.op} cannot be translated with these inputs and attributes.",
        advice="export the model again; if TensorFlow runs it, this is a fault of graphferry, so please report it",
        details=[f"{type(error).__name__} at {Path(frame.f_code.co_filename).name}:{line}: {str(error)[:300]}"],
    )


def needed_nodes(source: Source, interface: Interface) -> list[SourceNode]:
    fed = {port.tensor for port in interface.inputs}
    return source.graph.needed((tensor.node for tensor in interface.outputs.values() if tensor not in fed), fed)


def translate(source: Source, interface: Interface, *, index_checks: bool = True) -> tuple[Graph, dict[Tensor, Any]]:
    """The model as IR, and what each source tensor became."""
    nodes = needed_nodes(source, interface)
    refuse_unsupported(nodes, source.library)
    with building(Scope(index_checks=index_checks)) as scope:
        known: dict[Tensor, Any] = {}
        for port in interface.inputs:
            # A name labels a dimension. It does not promise that two dimensions are equal.
            shape = None if port.shape is None else [Symbol(d) if isinstance(d, str) else d for d in port.shape]
            known[port.tensor] = parameter(port.dtype, shape, port.name)
        parameters = list(known.values())
        _evaluate(source, tracked(nodes, "translating"), known)
        results = [_read(known, tensor) for tensor in interface.outputs.values()]
        for (name, tensor), result in zip(interface.outputs.items(), results, strict=True):
            if not isinstance(result, Value):
                raise ConversionError(f"the output '{name}' is no tensor.", tensor.node, "choose others with --outputs")
        return scope.finish(parameters, results), known
