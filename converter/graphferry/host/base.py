"""What `convert` and `load` know of a step that runs before the file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from graphferry.formats.feeds import key_for
from graphferry.formats.metadata import Port
from graphferry.ir import Array
from graphferry.support.errors import InputError


class HostStep(Protocol):
    """It turns one input of the source into several inputs of the file, or of a later step."""

    KEY: ClassVar[str]  # the field of the metadata that lists such steps

    @property
    def name(self) -> str:
        """The source's input."""

    @property
    def inputs(self) -> list[str]:
        """The file's inputs that it makes."""

    @property
    def title(self) -> str:
        """Of the source's input, as in "the serialized Examples 'x'"."""

    @property
    def products(self) -> str:
        """What it makes of that, as in "features"."""

    def stored(self) -> dict[str, Any]:
        """As the metadata holds it."""

    def apply(self, data: Mapping[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
        """`data` has either the source's input or the file's. The result has the file's."""

    def describe(self) -> Iterator[tuple[str, str]]:
        """Each input that it makes, and by which rule."""


def source_key(step: HostStep, data: Mapping[str, Any], ports: Sequence[Port]) -> str | None:
    """The key under which `data` has the source's input, or None if it has what the step would make of that."""
    key, own = key_for(step.name, data), [name for name in step.inputs if name in data]
    if key is not None and own:
        raise InputError(f"both '{key}' and its part '{own[0]}' are given.", advice="leave out one of them")
    # What a later step reads may be given in that step's form.
    if key is None and not own and step.inputs and {port.name for port in ports}.issuperset(step.inputs):
        advice = f"give {step.title}, or their {step.products}: {', '.join(step.inputs)}"
        raise InputError(f"the input '{step.name}' is missing.", advice=advice)
    return key


@dataclass
class Parts:
    """What a reader makes of some strings."""

    each: dict[str, Array] = field(default_factory=dict)  # with one row for each string
    joined: dict[str, Array] = field(default_factory=dict)  # with the rows of all strings in turn


class Reader(Protocol):
    """A dataclass, whose fields the metadata stores. It does for all strings of an input what one op does."""

    KIND: ClassVar[str]
    READS: ClassVar[str]  # as in "encoded images"
    MAKES: ClassVar[str]  # as in "pixels"
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def read(self, strings: list[bytes], name: str) -> Parts:
        """`name` is that of the input, for errors."""

    def describe(self, key: str) -> str:
        """One of its parts, in a few words."""
