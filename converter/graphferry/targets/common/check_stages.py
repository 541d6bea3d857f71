"""Which work has to wait for which checks, in a model whose checks do not raise.

A graph is cut into stages. Each after the first runs in a branch, only if every check before it has passed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.joined import enforce_columns
from graphferry.passes.analyses.sizes import unproven_sizes
from graphferry.targets.common.effects import tie


@dataclass
class Stage:
    nodes: list[Node]
    results: list[Value]  # what later stages, or the graph's results, take from it


def tokens_of(graph: Graph) -> set[Value]:
    """The tokens of all checks, their sums, and the results of branches and loops that hand them on."""
    nodes = list(graph.walk())
    loops = [node for node in nodes if node.primitive is p.while_ and node.attrs["token"] is not None]
    tokens = {node.attrs["body"].parameters[-1] for node in loops} | {n.outputs[n.attrs["token"]] for n in loops}
    for node in nodes:
        if node.primitive in (p.enforce, enforce_columns) or (
            node.primitive is p.add and tokens.issuperset(node.inputs)
        ):
            tokens.update(node.outputs)
        elif node.primitive is p.branch:
            arms = zip(node.outputs, *(arm.results for arm in node.subgraphs), strict=True)
            tokens.update(output for output, *results in arms if not tokens.isdisjoint(results))
    return tokens


def _has_checks(node: Node, tokens: set[Value]) -> bool:
    return node.primitive is not p.add and not tokens.isdisjoint(node.outputs)


def _sizes(values: Iterable[Value]) -> set[Symbol]:
    return {dim for value in values for dim in value.shape or () if isinstance(dim, Symbol)}


def _needs_true_values(node: Node) -> bool:
    """Whether a stand-in among the operands could change a size, or the way that the model takes."""
    is_unranked = any(value.shape is None for value in node.outputs)
    return bool(node.subgraphs) or is_unranked or not _sizes(node.outputs) <= _sizes(node.inputs)


def _may_not_fit(node: Node) -> bool:
    """A reshape loses its link to a check of its sizes when they are constants, or when it is merged with another."""
    if node.primitive is not p.reshape or (old := node.inputs[0].shape) is None:
        return False
    is_free = (sizes := node.inputs[1].const) is not None and -1 in sizes
    return not is_free and (new := node.outputs[0].shape) is not None and shapes.factorize(old) != shapes.factorize(new)


def _earliest_stages(graph: Graph, tokens: set[Value], joins_wait: bool) -> dict[Node, int]:
    stages: dict[Node, int] = {}
    ready: dict[Value, int] = {}  # the first stage that may read it
    true: dict[Value, int] = {}  # the first stage in which it is surely no stand-in
    of_indices = {node.inputs[1] for node in graph.nodes if node.attrs.get("replaceable")}
    checked = 0  # the first stage in which the other checks so far have passed
    for node in graph.nodes:
        stage = max((ready.get(x, 0) for x in node.inputs), default=0)
        settled = max((true.get(x, 0) for x in node.inputs), default=0)
        if node.primitive not in (p.after, tie) and _needs_true_values(node):
            stage = max(stage, settled)
        elif not node.attrs.get("replaceable"):
            stage = max([stage, *(true.get(x, 0) for x in node.inputs if x in tokens)])
        waits = _may_not_fit(node) or (joins_wait and bool(unproven_sizes(node)))
        stages[node] = stage = max(stage, checked) if waits else stage
        if node.primitive is p.enforce and node.outputs[0] not in of_indices:
            checked = max(checked, stage + 1)
        for output in node.outputs:
            # A branch or loop whose check fails returns tensors of any size.
            ready[output] = stage + (_has_checks(node, tokens) and bool(node.subgraphs))
            true[output] = max(settled, stage + _has_checks(node, tokens))
    return stages


def _producers(graph: Graph, roots: Iterable[Node], done: set[Node]) -> list[Node]:
    found, pending = set[Node](), list(roots)
    while pending:
        if (node := pending.pop()) not in found and node not in done:
            found.add(node)
            pending.extend(x.node for x in node.inputs if x.node is not None and x.scope is graph.scope)
    return sorted(found, key=lambda node: node.serial)


def stages_of(
    graph: Graph, results: list[Value], tokens: set[Value], first: Collection[Node], *, joins_wait: bool
) -> list[Stage]:
    """Each check runs as early as it can and all else as late, so that the bulk of a model stays in one piece.

    The nodes in `first` run before any branch. `joins_wait` keeps a concat from parts that do not fit: with an empty
    one among them, CUDA reads outside its memory and fails for the whole process.
    """
    earliest = _earliest_stages(graph, tokens, joins_wait)
    final = [x.node for x in results if x.node is not None and x.scope is graph.scope]
    checks = [node for node in graph.nodes if _has_checks(node, tokens)]
    last = max((earliest[node] for node in (*final, *checks)), default=0)
    parts: list[list[Node]] = []
    done: set[Node] = set()
    for number in range(last + 1):
        roots = [node for node in checks if earliest[node] == number] + (final if number == last else [])
        parts.append(_producers(graph, [*roots, *first], done))
        done.update(parts[-1])
    stages, read = [], set(results)
    for nodes in reversed(parts):
        stages.append(Stage(nodes, [x for node in nodes for x in node.outputs if x in read]))
        read.update(x for node in nodes for x in node.inputs)
    return stages[::-1]
