"""What `inspect` and `ops` print."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from graphferry.api.inspection import Inspection, SignatureInfo
from graphferry.cli.console import byte_count, table
from graphferry.frontends.contents import TensorInfo

_LARGEST_WEIGHTS = 10


def _wrapped(words: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(words), 100, initial_indent="  ", subsequent_indent="  ")


def _typed(tensor: TensorInfo) -> str:
    dims = "of unknown rank" if tensor.shape is None else [("?" if d is None else d) for d in tensor.shape]
    return f"{tensor.dtype} {dims}".replace("'", "")


def _verdicts(signature: SignatureInfo, said: dict[str, str | None]) -> Iterator[str]:
    """A refusal is spelt out once, however many targets and signatures it holds for."""
    for verdict in dict.fromkeys(signature.targets.values()):
        targets = [target for target, each in signature.targets.items() if each == verdict]
        if verdict.startswith("converts"):
            yield from (f"  {target}: {verdict}" for target in targets)
        elif verdict in said:
            yield f"  {' and '.join(targets)}: cannot convert, for the same reason as {said[verdict]}"
        else:
            said[verdict] = signature.name
            yield from (f"  {line}" for line in f"{' and '.join(targets)}: {verdict}".splitlines())


def inspection_lines(inspection: Inspection) -> Iterator[str]:
    yield inspection.kind + (f", tagged {','.join(inspection.tags)}" if inspection.tags else "")
    said: dict[str, str | None] = {}
    for signature in inspection.signatures:
        yield ""
        yield f"signature {signature.name}" if signature.name else "interface"
        roles = (("input", signature.inputs), ("output", signature.outputs), ("state", signature.state))
        yield from table([(role, port.name, _typed(port)) for role, ports in roles for port in ports], "  ")
        for each in signature.composites:
            parts = ", ".join(f"{port} ({part})" for part, port in each.ports.items())
            verb = "is" if each.certain else "seems to be"
            yield f"  the {each.kind} {each.role} '{each.name}' {verb} made of {parts}"
        yield from _verdicts(signature, said)
    yield ""
    total = byte_count(sum(weight.bytes for weight in inspection.weights))
    yield f"weights: {total} in {len(inspection.weights)} tensors"
    yield from table([(w.name, _typed(w), byte_count(w.bytes)) for w in inspection.weights[:_LARGEST_WEIGHTS]], "  ")
    yield ""
    yield f"ops: {sum(inspection.ops.values())} nodes"
    yield from _wrapped([f"{op}:{count}" for op, count in inspection.ops.items()])
    if inspection.nodes is not None:
        yield ""
        yield "nodes; a graph cannot be cut at those marked -"
        for node in inspection.nodes:
            results = f" -> {', '.join(node.outputs)}" if node.outputs else ""
            yield f"  {' ' if node.can_cut else '-'} {node.name} = {node.op}({', '.join(node.inputs)}){results}"


def ops_lines(families: dict[str, list[str]]) -> Iterator[str]:
    for family, ops in families.items():
        yield family
        yield from _wrapped(ops)
    yield f"{sum(map(len, families.values()))} ops, each for both ONNX and OpenVINO IR"


def ops_page(families: dict[str, list[str]]) -> Iterator[str]:
    yield "# Supported ops"
    yield ""
    yield f"These {sum(map(len, families.values()))} ops convert to both ONNX and OpenVINO IR."
    yield "Calls of functions are inlined. An attribute or type that a target cannot honour is refused by node;"
    yield "[Exactness](exactness.md) lists those. `graphferry ops --markdown` writes this page."
    yield ""
    yield "| Family | Ops |"
    yield "|---|---|"
    yield from (f"| {family} | {', '.join(ops)} |" for family, ops in families.items())
