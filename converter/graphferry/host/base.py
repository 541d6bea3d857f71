"""What `convert` and `load` know of a step that runs before the file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol

from graphferry.formats.metadata import Port


class HostStep(Protocol):
    """It turns one input of the source into several inputs of the file."""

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

    def stored(self) -> dict[str, Any]:
        """As the metadata holds it."""

    def apply(self, data: Mapping[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
        """`data` has either the source's input or the file's. The result has the file's."""

    def describe(self) -> Iterator[tuple[str, str]]:
        """Each input that it makes, and by which rule."""
