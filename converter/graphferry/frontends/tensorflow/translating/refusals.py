"""`translate`: the model as IR, or one error that gives every reason why not and what to do about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphferry.frontends.base import Refusal, RefusedNode, StateVariable
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.preparing.v1_frames import V1_OPS
from graphferry.frontends.tensorflow.reading import state, tensors
from graphferry.frontends.tensorflow.reading.custom_ops import python_name
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating import advice
from graphferry.frontends.tensorflow.translating.blocked import Cause
from graphferry.frontends.tensorflow.translating.translation import Translation, survey
from graphferry.frontends.tensorflow.translating.unsupported import hint_for
from graphferry.ir import Graph

_LISTED = 6
_REASONS = {"earlier": "state", "race": "refused", "error": "refused"}
_FLAGS = {
    "earlier": "--state makes each such variable an input and an output",
    "random": "--allow-random draws other numbers from the same distribution",
}


def _lines(causes: Sequence[Cause]) -> Iterator[str]:
    names = defaultdict(list)
    for cause in causes:
        if cause.kind in ("unsupported", "random"):
            names[cause.node.op, cause.kind].append(cause.node.name)
    said = set()
    for (op, kind), nodes in sorted(names.items()):
        hint = "its numbers cannot match TensorFlow's" if kind == "random" else hint_for(op)
        more = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
        yield f"{op} at node {nodes[0]}{more}" + (f": {hint}" if hint and hint not in said else "")
        said.add(hint)
    if carried := [state.variable_name(c.node) for c in causes if c.kind == "earlier" and c.node.op in state.VARIABLES]:
        more = f" and {len(carried) - _LISTED} more" if len(carried) > _LISTED else ""
        yield f"one request leaves to the next: {', '.join(carried[:_LISTED])}{more}"


def _ways_out(source: Source, interface: Interface, refused: Translation) -> Iterator[str]:
    kinds = {cause.kind for cause in refused.refusals}
    if flags := advice.freeze_flags(source, interface, refused):
        yield f"it converts with {flags}"
    if kinds <= _FLAGS.keys():
        yield ", and ".join(text for kind, text in _FLAGS.items() if kind in kinds)
    else:
        yield from advice.cut_flags(source, interface, refused)


def _can_be_custom(node: SourceNode) -> bool:
    """A custom op is a function of plain tensors."""
    inputs = definition.input_arg if (definition := node.definition()) else ()
    codes = [code for each in inputs for code in node.argument_types(each)]
    is_plain = all(tensors.tensor_type(code) is not None for code in codes) and not any(each.is_ref for each in inputs)
    return is_plain and node.op not in V1_OPS


def _refusal(source: Source, interface: Interface, refused: Translation) -> Refusal:
    causes, ways = refused.refusals, "; or ".join(_ways_out(source, interface, refused))
    ops = {cause.node.op for cause in causes if cause.kind == "unsupported"}
    if ops:
        summary = f"{len(ops)} ops are not supported:" if len(ops) > 1 else "an op is not supported:"
        ways = ways or "export the model without that part (graphferry ops lists what is supported)"
        if all(_can_be_custom(cause.node) for cause in causes if cause.kind == "unsupported"):
            ways += f"; or say what {min(ops)} does in a function named {python_name(min(ops))}: --custom-ops FILE.py"
        error = Refusal(summary, None, ways, _lines(causes))
    elif first := next((cause.error for cause in causes if cause.error), None):
        error = Refusal(first.cause, first.node, "; or ".join(filter(None, [first.advice, ways])), first.details)
    else:
        facts = {"earlier": "changes a variable that the next request reads", "random": "draws random numbers"}
        summary = " and ".join(text for kind, text in facts.items() if any(cause.kind == kind for cause in causes))
        error = Refusal(f"the model {summary}:", causes[0].node.name, ways, _lines(causes))
    error.nodes = [RefusedNode(each.node.name, each.node.op, _REASONS.get(each.kind, each.kind)) for each in causes]
    return error


def translate(source: Source, interface: Interface, *, index_checks: bool = True) -> tuple[Graph, list[StateVariable]]:
    """The graph's last parameters and results are those of its state."""
    outcome = survey(source, interface, index_checks=index_checks)
    if outcome.graph is None:
        raise _refusal(source, interface, outcome)
    return outcome.graph, outcome.state
