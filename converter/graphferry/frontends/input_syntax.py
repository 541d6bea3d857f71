"""Read --inputs: 'ids[batch,26],mask'."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from graphferry.ir import shapes
from graphferry.support.errors import InputError
from graphferry.support.options import DeclaredShape, InputRequest

MOST_DIMENSIONS = 32
_INPUT = re.compile(r"\s*([^\[\],]+?)\s*(?:\[([^\[\]]*)\])?\s*(?:,|$)")


def _parse_dim(text: str) -> int | str | None:
    if text in ("?", "-1", "None"):
        return None
    if re.fullmatch(r"[0-9]{1,15}", text):
        return int(text)
    if text.isidentifier():
        return text
    raise InputError(f"'{text}' is not a dimension.", advice="write a size, a name or ?, as in 'ids[batch,26]'")


def parse_inputs(request: InputRequest) -> dict[str, DeclaredShape]:
    if isinstance(request, Mapping):
        return {n: None if s is None else [_parse_dim(str(d)) for d in s] for n, s in request.items()}
    text = request if isinstance(request, str) else ",".join(request or [])
    parsed: dict[str, DeclaredShape] = {}
    position = 0
    while position < len(text):
        if not (match := _INPUT.match(text, position)):
            raise InputError(f"cannot read the inputs '{text}'.", advice="write them as in 'ids[batch,26],mask'")
        name, dims, position = match[1], match[2], match.end()
        parsed[name] = None if dims is None else [_parse_dim(d.strip()) for d in dims.split(",") if dims.strip()]
    return parsed


def fitted_shape(name: str, saved: Sequence[int | None] | None, asked: DeclaredShape) -> DeclaredShape:
    """The shape that the model states, with its open sizes fixed or named as the user asks."""
    if asked is None:
        return saved
    if len(asked) > MOST_DIMENSIONS:
        raise InputError(f"'{name}' is given rank {len(asked)}; the limit is {MOST_DIMENSIONS}.")
    if not shapes.compatible(saved, [dim if isinstance(dim, int) else None for dim in asked]):
        raise InputError(f"'{name}' has the shape {shapes.describe(saved)}, which the one given does not fit.")
    known = saved or [None] * len(asked)
    return [b if a is None else a for a, b in zip(known, asked, strict=True)]
