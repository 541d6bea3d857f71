"""What graphferry raises. Each error gives the cause, and the node and next step where there is one."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


def printable(text: str) -> str:
    """Escape control characters, so that a name from a model cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def nearest(name: str, choices: Iterable[str]) -> str:
    """The choices that a misspelt name most likely meant."""
    return ", ".join(difflib.get_close_matches(name, list(choices), n=3, cutoff=0.3))


class GraphferryError(Exception):
    """Base of every error that graphferry raises on purpose."""

    exit_status = 1

    def __init__(
        self, cause: str, node: str | None = None, advice: str | None = None, details: Iterable[str] = ()
    ) -> None:
        super().__init__(cause)
        self.cause, self.node, self.advice, self.details = cause, node, advice, list(details)

    def __str__(self) -> str:
        lines = [self.cause, *(f"  {line}" for line in self.details)]
        if self.node:
            lines.append(f"  node: {self.node}")
        if self.advice:
            lines.append(f"  try:  {self.advice}")
        return "\n".join(map(printable, lines))


class InputError(GraphferryError):
    """A file cannot be read or written, or an argument is wrong."""

    exit_status = 2

    def at(self, place: str) -> InputError:
        """The same error, which says where in the user's data it lies."""
        return InputError(f"{place}: {self.cause}", self.node, self.advice, self.details)


class ConversionError(GraphferryError):
    """The model was read, but cannot be converted exactly."""


class InvalidGraphError(ConversionError):
    """TensorFlow would raise at this node too, whatever the inputs are."""


class RunError(GraphferryError):
    """A model did not load, or rejected its inputs."""


class CheckError(RunError):
    """The request is one that the source rejects too, such as an id past its table."""


class Crash(RunError):
    """A process died, had to be killed or lost its GPU. This never counts as rejecting bad input."""


class GraphferryWarning(UserWarning):
    """The conversion went on, with a difference that the user should know of."""
