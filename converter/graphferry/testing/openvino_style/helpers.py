"""The functions that OpenVINO's layer tests import, under their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.api.model import convert
from graphferry.ir import Array
from graphferry.support.errors import GraphferryError


def mix_array_with_value(array: Array, value: Any) -> Array:
    """About half of the elements become `value`."""
    return np.where(np.random.random(np.shape(array)) < 0.5, value, array)


def _mixed(array: Array, values: Sequence[Any], picks: Array) -> Array:
    """A pick past the values keeps the element."""
    mixed = np.array(array)
    for position, value in enumerate(values):
        mixed = np.where(picks == position, np.asarray(value).astype(mixed.dtype), mixed)
    return mixed


def mix_array_with_several_values(array: Array, values: Sequence[Any], rng: np.random.Generator) -> Array:
    return _mixed(array, values, rng.integers(2 * len(values) or 1, size=np.shape(array)))


def mix_two_arrays_with_several_values(
    first: Array, second: Array, pairs: Sequence[Sequence[Any]], rng: np.random.Generator
) -> tuple[Array, Array]:
    """The two values of a pair land at the same position."""
    picks = rng.integers(2 * len(pairs) or 1, size=np.shape(first))
    return _mixed(first, [pair[0] for pair in pairs], picks), _mixed(second, [pair[1] for pair in pairs], picks)


def permute_nchw_to_nhwc(shape: Sequence[int], *front_end: bool, **named: bool) -> Sequence[int]:
    """Given the fixture that names a front end, the shape stays: only the retired one wanted it moved."""
    return shape if front_end or named or len(shape) < 4 else [shape[0], *shape[2:], shape[1]]


def permute_nhwc_to_nchw(shape: Sequence[int], *front_end: bool, **named: bool) -> Sequence[int]:
    return shape if front_end or named or len(shape) < 4 else [shape[0], shape[-1], *shape[1:-1]]


def permute_axis(axis: int, permutation: Sequence[int]) -> int:
    return permutation[axis]


def run_in_jenkins() -> bool:
    """They skip string tests there, for want of an extension that our files do not need."""
    return False


def check_ir_version(first: int | None, end: int | None, version: int | str) -> bool:
    return (first is None or first <= int(version)) and (end is None or int(version) < end)


def save_to_pb(graph_def: Any, folder: str, model_name: str = "model.pb") -> str:
    path = Path(folder, model_name)
    path.write_bytes(graph_def.SerializeToString())
    return str(path)


def generate_ir_ovc(model: str, options: Mapping[str, str]) -> tuple[int, str, str]:
    """graphferry in place of ovc: the exit status, the output and the error."""
    try:
        convert(model, inputs=options.get("input"), outputs=options.get("output")).save(options["output_model"])
    except GraphferryError as error:
        return 1, "", str(error)
    return 0, "", ""


def int64_array(numbers: Any) -> Array:
    return np.array(numbers, np.int64)


def no_reference_graph(*_: Any, **__: Any) -> dict[str, Any]:
    """For the parts of `ref_net`, the IR that the Model Optimizer was expected to write. Nothing reads it."""
    return {}
