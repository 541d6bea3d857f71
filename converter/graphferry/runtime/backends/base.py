"""What the runtimes have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from graphferry.formats.metadata import Metadata
from graphferry.ir import Array
from graphferry.support.errors import InputError


class OldRuntime(InputError):
    """A release that is known to refuse a file, or to answer wrongly."""


def is_older(version: str, oldest: str) -> bool:
    """By the first two numbers."""
    return [int(number) for number in version.split(".")[:2]] < [int(number) for number in oldest.split(".")]


@dataclass(frozen=True)
class Device:
    target: str  # onnx or openvino
    kind: str  # cpu or gpu
    name: str | None  # None if it is missing
    advice: str = ""  # how to get it


@dataclass(frozen=True, kw_only=True)
class SessionOptions:
    threads: int | None = None  # of one request; None leaves it to the runtime
    profile: bool = False  # so that `off_device` can tell
    half: bool = False  # compute in float16, on a GPU that can


class Session(Protocol):
    """A loaded file. Arrays are in the file's own types, with strings as `str`."""

    # For a file from another converter, what the file itself declares.
    metadata: Metadata
    is_ours: bool

    def run(self, feeds: dict[str, Array], names: Sequence[str] | None = None) -> dict[str, Array]:
        """Threads may call this at once. `names` asks for outputs that the file has beyond those of its metadata."""

    def off_device(self) -> list[str]:
        """After a profiled run: the operators that make the outputs, but that ran on another device."""
