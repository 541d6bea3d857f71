"""TensorFlow Lite's ops.

A translator takes the op's inputs by position, with None for one that is left out, and its options by keyword, named
as in the schema. Two keywords are no options: `node` is the `Operator`, and `walk` the `Walk`. An option that a
translator neither takes nor `ignores` must have its default. The walk applies a fused activation, unless it is taken.

A quantized tensor is held as its *levels*: whole float32 numbers, each the stored integer less the zero point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum, auto

from graphferry.frontends.registry import F, Registry


class Form(Enum):
    """How a translator takes quantized inputs, and gives quantized results."""

    REALS = auto()  # as the numbers that they stand for; its results are rounded to levels
    MOVED = auto()  # as levels, which it copies or compares
    AVERAGED = auto()  # as levels, between which its results lie
    SCALED = auto()  # as levels; it applies the scales itself, and its results are rounded
    HANDED_ON = auto()  # as levels, of which each keeps its own scale
    STORED = auto()  # as the stored integers


OPS = Registry([f"{__package__}.ops"])
FORMS: dict[str, Form] = {}


def translates(*ops: str, form: Form = Form.REALS, ignores: Iterable[str] = ()) -> Callable[[F], F]:
    FORMS.update(dict.fromkeys(ops, form))
    return OPS.translates(*ops, ignores=ignores)
