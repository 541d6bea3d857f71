"""Trials from real requests."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.formats.feeds import conform
from graphferry.formats.metadata import Port
from graphferry.frontends.base import Rejected
from graphferry.ir import Array
from graphferry.support.errors import InputError
from graphferry.verification.data.requests import Request, named_inputs
from graphferry.verification.recording.cases import Trial

_CUT_BYTES = 'give bytes in a .tfrecord file, or in a .json file as {"b64": ...}: NumPy drops final zero bytes'


def _plain_names(names: Iterable[str]) -> set[str]:
    return {name.removesuffix(":0") for name in names}


@dataclass(frozen=True)
class Entrance:
    """Inputs that data may be for. A model that was cut, or that parses Examples, has several sets of them."""

    ports: Sequence[Port]
    answer: Callable[[dict[str, Array]], Trial]
    parses_examples: bool = False
    known: Sequence[str] = ()  # all of the source's inputs; data may have those that no output needs

    def feeds(self, given: Mapping[str, Any]) -> dict[str, Array]:
        unneeded = _plain_names(self.known) - _plain_names(port.name for port in self.ports)
        return conform(self.ports, {k: v for k, v in given.items() if k.removesuffix(":0") not in unneeded})


def for_signature(requests: Sequence[Request], signature: str | None) -> tuple[list[Request], list[str]]:
    """The requests that name this signature or none, and the other signatures that are named."""
    if signature is None:  # the source has none
        return list(requests), []
    own = (None, signature)
    others = {request.signature for request in requests if request.signature not in own}
    return [request for request in requests if request.signature in own], sorted(filter(None, others))


def _names_in_common(request: Request, entrance: Entrance) -> int:
    given = request.content if isinstance(request.content, Mapping) else ()
    return len(_plain_names(given) & _plain_names(port.name for port in entrance.ports))


def _fitted(request: Request, entrances: Sequence[Entrance]) -> tuple[Entrance, list[dict[str, Array]]]:
    """The first entrance that the request fits. The error is that of the one whose names are the closest."""
    errors = []
    for entrance in sorted(entrances, key=lambda each: -_names_in_common(request, each)):
        try:
            named = named_inputs(request.content, entrance.ports, parses_examples=entrance.parses_examples)
            return entrance, list(map(entrance.feeds, named))
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _has_numpy_bytes(content: Any) -> bool:
    arrays = content.values() if isinstance(content, Mapping) else ()
    return any(isinstance(array, np.ndarray) and array.dtype.kind == "S" for array in arrays)


def given_trials(requests: Iterable[Request], entrances: Sequence[Entrance]) -> Iterator[Trial]:
    for request in requests:
        try:
            entrance, batches = _fitted(request, entrances)
            yield from map(entrance.answer, batches)
        except InputError as error:
            raise error.at(request.label) from error
        except Rejected as error:
            advice = _CUT_BYTES if _has_numpy_bytes(request.content) else error.advice
            raise InputError(error.cause, error.node, advice, error.details).at(request.label) from error
