"""Walk a source graph and call each node's translator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from graphferry.errors import ConversionError, InputError
from graphferry.ir import Graph, Symbol, Value
from graphferry.ir.building import Scope, building, originating, parameter
from graphferry.progress import tracked
from graphferry.readers.functions import FunctionBody
from graphferry.readers.graph import SourceNode, Tensor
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


def _evaluate(source: Source, nodes: Iterable[SourceNode], known: dict[Tensor, Any]) -> None:
    for node in nodes:
        with originating(node.name):
            if node.op == "Assert" and node.inputs:
                results = translators()["Assert"].function(_read(known, node.inputs[0])) or []
            else:
                results = _call(source, translators()[node.op], node, [_read(known, t) for t in node.inputs])
            if filler := node.initializer:
                inputs = [results[0], *(_read(known, tensor) for tensor in filler.inputs[1:])]
                results = _call(source, initializers()[filler.op], filler, inputs)
        for output, result in enumerate(results):
            known.setdefault(Tensor(node.name, output), result)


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
