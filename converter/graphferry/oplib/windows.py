"""What convolutions and poolings share: the data format, and attributes with an entry for each dimension."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes, Widths
from graphferry.support.errors import ConversionError, InvalidGraphError

T = TypeVar("T")


@dataclass(frozen=True)
class Format:
    """Where a tensor of TensorFlow's has its channels."""

    rank: int
    channels_last: bool

    @classmethod
    def named(cls, data_format: str) -> Format:
        if "VECT" in data_format:
            raise ConversionError(f"the data format {data_format} is not supported.", advice="export it as NHWC")
        return cls(len(data_format), data_format.endswith("C"))

    def enter(self, x: Value) -> Value:
        """`x` with its channels first, and a known rank."""
        if x.shape is not None and x.rank != self.rank:
            raise InvalidGraphError(f"the input must have {self.rank} dimensions, but it is {x}.")
        if x.shape is None:
            p.check(p.equal(p.rank(x), self.rank), f"the input must have {self.rank} dimensions")
            x = p.reshape(x, [p.dim(x, axis) for axis in range(self.rank)])
        return spatial.channels_first(x, self.rank) if self.channels_last else x

    def leave(self, x: Value) -> Value:
        return spatial.channels_last(x) if self.channels_last else x

    def ordered(self, entries: Sequence[T], name: str) -> list[T]:
        """An entry for each dimension, with that of the channels second."""
        if len(entries) != self.rank:
            raise InvalidGraphError(f"{name} must have an entry for each of {self.rank} dimensions.")
        return [entries[0], entries[-1], *entries[1:-1]] if self.channels_last else list(entries)

    def spatial(self, entries: Sequence[int], name: str) -> Sizes:
        batch, channels, *space = self.ordered(entries, name)
        if min(entries) < 1:
            raise InvalidGraphError(f"{name} must be positive, but it is {list(entries)}.")
        if (batch, channels) != (1, 1):
            cause = f"{name} is {list(entries)}, but only 1 is supported for the batch and the channels."
            raise ConversionError(cause, advice="reshape, so that those become spatial dimensions")
        return tuple(space)

    def pads(self, padding: str, explicit: Sequence[int] = ()) -> Pads:
        if padding != "EXPLICIT":
            return "same" if padding == "SAME" else spatial.no_pads(self.rank - 2)
        pairs = list(zip(explicit[::2], explicit[1::2], strict=False))
        batch, channels, *space = self.ordered(pairs, "explicit_paddings")
        if any(batch + channels) or min(explicit) < 0:
            raise InvalidGraphError("explicit_paddings must be 0 for the batch and the channels, and never negative.")
        return tuple(space)


def known_widths(sizes: Sequence[Value], reach: Sizes, strides: Sizes, pads: Pads) -> Widths | None:
    """The padding of images of these sizes, if it can be told at conversion."""
    if pads != "same":
        return pads
    widths = []
    for before, after in map(spatial.same_widths, sizes, reach, strides):
        if before.const is None or after.const is None:
            return None
        widths.append((int(before.const), int(after.const)))
    return tuple(widths)


def space_of(x: Value) -> list[Value]:
    return [p.dim(x, axis) for axis in range(2, x.rank)]


def settle_pads(
    x: Value, window: Sizes, strides: Sizes, dilations: Sizes, pads: Pads, fill: Value | None = None
) -> tuple[Value, Pads]:
    """Pads that a primitive can take. Where there are none, `x` itself is padded with `fill`."""
    reach = spatial.extents(window, dilations)
    if set(window) == {1}:
        unpadded = spatial.no_pads(len(window))
        return x if pads in ("same", unpadded) else spatial.padded(x, window, strides, pads, fill), unpadded
    if pads != "same":
        return x, pads
    if (widths := known_widths(space_of(x), reach, strides, pads)) is not None:
        return x, widths
    if reach == window and all(size >= stride for size, stride in zip(window, strides, strict=True)):
        return x, pads
    return spatial.padded(x, reach, strides, pads, fill), spatial.no_pads(len(window))
