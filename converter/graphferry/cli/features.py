"""What `convert` says of a model that takes serialized tf.Examples."""

from __future__ import annotations

from collections.abc import Iterator

from graphferry.cli.console import table
from graphferry.formats.metadata import Metadata
from graphferry.host.examples.rules import Feature

_SHOWN = 4  # values of a default


def _rule(feature: Feature) -> str:
    values = ", ".join(map(repr, feature.default[:_SHOWN])) + ", ..." * (len(feature.default) > _SHOWN)
    if feature.kind != "dense":
        return feature.kind
    return f"padded with {values}" if feature.is_padded else f"default {values}" if values else "required"


def feature_lines(metadata: Metadata) -> Iterator[str]:
    typed = {
        port.name: f"{port.dtype} [{', '.join('?' if size is None else str(size) for size in port.shape or ())}]"
        for port in metadata.inputs
    }
    for rules in metadata.examples:
        yield f"in place of the serialized Examples '{rules.name}', the file takes their features:"
        rows = [(name, typed[name], _rule(feature)) for feature in rules.features for name in feature.inputs.values()]
        rows += [(name, typed[name], "the shape of the Examples") for name in rules.shape_inputs]
        yield from table(rows, "  ")
        yield f"graphferry.load takes either these or '{rules.name}'"
