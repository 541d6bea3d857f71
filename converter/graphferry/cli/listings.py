"""What `inspect` and `ops` print."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from graphferry.cli.console import byte_count, table
from graphferry.inspection import Survey, TensorFacts

_LARGEST_WEIGHTS = 10


def _wrapped(words: list[str]) -> list[str]:
    return textwrap.wrap(", ".join(words), 100, initial_indent="  ", subsequent_indent="  ")


def _typed(tensor: TensorFacts) -> str:
    dims = "of unknown rank" if tensor.shape is None else [("?" if d is None else d) for d in tensor.shape]
    return f"{tensor.dtype} {dims}".replace("'", "")


def survey_lines(survey: Survey) -> Iterator[str]:
    yield survey.kind + (f", tagged {','.join(survey.tags)}" if survey.tags else "")
    for signature in survey.signatures:
        yield ""
        yield f"signature {signature.name}" if signature.name else "interface"
        roles = (("input", signature.inputs), ("output", signature.outputs))
        yield from table([(role, port.name, _typed(port)) for role, ports in roles for port in ports], "  ")
        yield from (f"  {target}: {line}" if not number else f"  {line}"
                    for target, verdict in signature.targets.items()
                    for number, line in enumerate(verdict.splitlines()))  # fmt: skip
    yield ""
    yield f"weights: {byte_count(sum(weight.bytes for weight in survey.weights))} in {len(survey.weights)} tensors"
    yield from table([(w.name, _typed(w), byte_count(w.bytes)) for w in survey.weights[:_LARGEST_WEIGHTS]], "  ")
    yield ""
    yield f"ops: {sum(survey.ops.values())} nodes"
    yield from _wrapped([f"{op}:{count}" for op, count in survey.ops.items()])
    if survey.unsupported:
        yield "not supported"
        yield from _wrapped(survey.unsupported)


def ops_lines(families: dict[str, list[str]]) -> Iterator[str]:
    for family, ops in families.items():
        yield family
        yield from _wrapped(ops)
    yield f"{sum(map(len, families.values()))} ops, each for both ONNX and OpenVINO IR"


def ops_page(families: dict[str, list[str]]) -> Iterator[str]:
    yield "# Supported ops"
    yield ""
    yield f"These {sum(map(len, families.values()))} TensorFlow ops convert to both ONNX and OpenVINO IR."
    yield "Calls of functions are inlined. An attribute or type that a target cannot honour is refused by node;"
    yield "[Exactness](exactness.md) lists those. `graphferry ops --markdown` writes this page."
    yield ""
    yield "| Family | Ops |"
    yield "|---|---|"
    yield from (f"| {family} | {', '.join(ops)} |" for family, ops in families.items())
