"""Host steps to and from a file's metadata."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from graphferry.formats.metadata import Metadata, StoredSteps, damaged_metadata
from graphferry.host.base import HostStep
from graphferry.host.examples.step import Examples

_READERS: dict[str, Callable[[dict[str, Any]], HostStep]] = {Examples.KEY: Examples.from_stored}


def stored_steps(steps: Iterable[HostStep]) -> StoredSteps:
    stored: StoredSteps = {}
    for step in steps:
        stored.setdefault(step.KEY, []).append(step.stored())
    return stored


def steps_of(metadata: Metadata) -> list[HostStep]:
    try:
        return [_READERS[key](each) for key, entries in metadata.host_steps.items() for each in entries]
    except (KeyError, TypeError) as error:
        raise damaged_metadata() from error
