"""Choose the kinds of values to try for an input, from its type and what the graph does with it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Input
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array, dtypes
from graphferry.verification.inputs import generators
from graphferry.verification.inputs.texts import kinds_of_text
from graphferry.verification.inputs.uses import Uses

# OpenVINO takes no larger integers without --split64.
LARGEST_DRAWN = 2**31 - 1


def _keys_of(source: Source, handle: Tensor) -> Array | None:
    """TensorFlow fills the table and lists it, so this holds for every way of filling one."""
    attrs = source.graph.nodes[handle.node].attrs
    if "key_dtype" not in attrs:
        return None
    types = {"Tkeys": attrs["key_dtype"], "Tvalues": attrs["value_dtype"]}
    node = SourceNode(source.graph.unused_name("keys"), "LookupTableExportV2", [handle], attrs=types)
    extended = replace(source, graph=SourceGraph({**source.graph.nodes, node.name: node}, source.graph.aliases))
    try:
        return np.sort(Reference(extended, {}, {"keys": Tensor(node.name)}).run({})["keys"].ravel())
    except Rejected:
        return None


def _table_keys(source: Source, port: Input, uses: Uses) -> Array:
    listed = [_keys_of(source, handle) for handle in dict.fromkeys(uses.tables)]
    usable = [keys for keys in listed if keys is not None and (keys.dtype == object) == (port.dtype == object)]
    keys = np.concatenate(usable) if usable else np.array([], port.dtype)
    return np.asarray(keys[keys.astype(port.dtype) == keys], port.dtype)


def kinds_for(source: Source, port: Input, uses: Uses) -> list[generators.Values]:
    """The likeliest comes first."""
    dtype, roles = port.dtype, uses.roles
    keys = _table_keys(source, port, uses)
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
        ranges = [generators.Ranged(dtype, fill, ascending=Role.SORTED in roles) for fill in (0, 1)]
        return [*partitions[::-1], *ranges] if Role.SUMMED in roles else [*ranges, *partitions]
    if Role.SUMMED in roles and Role.SIZE in roles and partitions:
        return [partitions[1], generators.Values(dtype, 1)]
    if Role.SIZE in roles:
        return [generators.Extent(dtype), generators.Values(dtype, 1), generators.Values(dtype), *partitions]
    largest = min(dtypes.limits(dtype)[1], LARGEST_DRAWN)
    is_hashed = any(node.op == "AsString" or "Cross" in node.op for node in uses.steps)
    if uses.depths or Role.DIVIDEND in roles or is_hashed or dtype.itemsize == 1:
        return [generators.Ranged(dtype, high=[min(max(uses.depths) - 1, largest) if uses.depths else largest])]
    if Role.FLAG in roles and "mask" in port.name.lower():
        return [generators.Flags(dtype)]
    return [generators.Values(dtype), generators.Values(dtype, 1), *partitions]
