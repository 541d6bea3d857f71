"""Choose the kinds of values to try for an input, from its type and what the graph does with it."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.ir import dtypes
from graphferry.verification.inputs import generators
from graphferry.verification.inputs.texts import kinds_of_text
from graphferry.verification.inputs.traits import Traits

# OpenVINO takes no larger integers without --split64.
LARGEST_DRAWN = 2**31 - 1


def kinds_for(port: Traits) -> list[generators.Values]:
    """The likeliest comes first."""
    if port.encodings:
        return port.encodings
    dtype, uses = port.dtype, port.uses
    roles, keys = uses.roles, uses.keys
    if dtype == dtypes.STRING and (texts := kinds_of_text(uses.steps, keys)):
        return texts
    if keys.size:
        return [generators.Choices(dtype, keys=keys)]
    if dtype == dtypes.STRING:
        return [generators.Choices(dtype)]
    if dtype not in dtypes.INTEGERS:
        return [generators.Flags(dtype) if dtype == dtypes.BOOL else generators.Floats(dtype)]
    partitions: list[generators.Values] = []
    if port.shape is None or len(port.shape) == 1:
        partitions = [generators.Partition(dtype), generators.Partition(dtype, as_lengths=True)]
    if Role.SPLITS in roles and partitions:
        return [*partitions, generators.Values(dtype)]
    if Role.COORDINATES in roles:
        return [generators.Coordinates(dtype)]
    if roles & {Role.INDEX, Role.SORTED}:
        guess = min(uses.rows, default=2) - 1  # of the highest id, which saves the search for it where it is right
        ranges = [generators.Ranged(dtype, fill, high=[guess], ascending=Role.SORTED in roles) for fill in (0, 1)]
        return [*partitions[::-1], *ranges] if Role.SUMMED in roles else [*ranges, *partitions]
    if Role.SUMMED in roles and Role.SIZE in roles and partitions:
        return [partitions[1], generators.Values(dtype, 1)]
    if Role.SIZE in roles:
        return [generators.Extent(dtype), generators.Values(dtype, 1), generators.Values(dtype), *partitions]
    largest = min(dtypes.limits(dtype)[1], LARGEST_DRAWN)
    is_hashed = any(node.op == "AsString" or "Cross" in node.op for node in uses.steps)
    if uses.depths or Role.DIVIDEND in roles or is_hashed:
        return [generators.Ranged(dtype, high=[min(max(uses.depths) - 1, largest) if uses.depths else largest])]
    if dtype.itemsize == 1 or (dtype.itemsize == 2 and Role.FLAG in roles):  # pixels, samples or quantized levels
        return [generators.Ranged(dtype, low=dtypes.limits(dtype)[0], high=[largest])]
    if Role.FLAG in roles and "mask" in port.name.lower():
        return [generators.Flags(dtype)]
    return [generators.Values(dtype), generators.Values(dtype, 1), *partitions]
