"""Host steps to and from a file's metadata."""

from __future__ import annotations

from collections.abc import Iterable

from graphferry.formats.metadata import Metadata, StoredSteps, damaged_metadata
from graphferry.host.base import HostStep


def stored_steps(steps: Iterable[HostStep]) -> StoredSteps:
    stored: StoredSteps = {}
    for step in steps:
        stored.setdefault(step.KEY, []).append(step.stored())
    return stored


def steps_of(metadata: Metadata) -> list[HostStep]:
    if not metadata.host_steps:
        return []
    # Most models have none, and need not import them.
    from graphferry.host.decoding import Decoded
    from graphferry.host.examples.step import Examples

    kinds: dict[str, type[Examples | Decoded]] = {Examples.KEY: Examples, Decoded.KEY: Decoded}
    try:
        return [kinds[key].from_stored(each) for key, entries in metadata.host_steps.items() for each in entries]
    except (KeyError, TypeError) as error:
        raise damaged_metadata() from error
