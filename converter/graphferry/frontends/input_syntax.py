"""Read --inputs: 'ids[batch,26],mask'."""

from __future__ import annotations

import re
from collections.abc import Mapping

from graphferry.support.errors import InputError
from graphferry.support.options import DeclaredShape, InputRequest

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
