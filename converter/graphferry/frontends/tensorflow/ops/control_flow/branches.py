"""If and Case."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.ops.control_flow import undecided
from graphferry.frontends.tensorflow.ops.control_flow.list_passing import Form, StandIn, contents
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import TensorList
from graphferry.frontends.tensorflow.ops.control_flow.optionals import Optional, OptionalForm
from graphferry.frontends.tensorflow.registry import translates
from graphferry.frontends.tensorflow.translating.blocked import Blocked
from graphferry.frontends.tensorflow.translating.function import Callee
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, DType
from graphferry.ir.primitives.layout import squeeze_ones
from graphferry.support.errors import ConversionError, InvalidGraphError

_DECLARED = ["Tout", "output_shapes"]
_FORMS = (Form, OptionalForm)


class _FormChanged(Exception):
    """A branch returns a blocked value, or a list that the earlier branches' tensors cannot hold."""


class _Results:
    """Turns what each branch returns into tensors, and the chosen tensors back."""

    def __init__(self) -> None:
        # For each result: one of _FORMS, a tensor's type, or else the one thing that every branch must return.
        self.kinds: list[Any] | None = None

    def flatten(self, results: Sequence[Any]) -> list[Value]:
        results = [contents(x) if isinstance(x, StandIn) else x for x in results]
        kinds = list(map(_kind_of, results))
        earlier = kinds if self.kinds is None else self.kinds
        if len(kinds) != len(earlier):
            raise ConversionError("the branches differ in the number of their results.", advice="export it again")
        self.kinds = list(map(_either, earlier, kinds))
        if any(map(_has_changed, earlier, self.kinds)):
            raise _FormChanged
        flat: list[Value] = []
        for kind, x in zip(self.kinds, results, strict=True):
            flat += kind.flatten(x) if isinstance(kind, _FORMS) else [x] if _is_type(kind) else []
        return flat

    def restore(self, flat: Sequence[Value]) -> list[Any]:
        rest = iter(flat)
        return [
            kind.restore(list(itertools.islice(rest, kind.width)))
            if isinstance(kind, _FORMS)
            else (next(rest) if _is_type(kind) else kind)
            for kind in self.kinds or ()
        ]


def _kind_of(x: Any) -> Any:
    if isinstance(x, TensorList):
        return Form.of(x)
    return OptionalForm.of(x) if isinstance(x, Optional) else x.dtype if isinstance(x, Value) else x


def _is_type(kind: object) -> bool:
    return isinstance(kind, np.dtype)


def _has_changed(old: Any, new: Any) -> bool:
    return not isinstance(old, Blocked) if isinstance(new, Blocked) else isinstance(old, _FORMS) and old != new


def _either(first: Any, second: Any) -> Any:
    if isinstance(first, Blocked) or isinstance(second, Blocked):
        return Blocked(first, second)
    if type(first) in _FORMS and type(first) is type(second):
        return first | second
    if first is second or (_is_type(first) and _is_type(second) and first == second):
        return first
    raise ConversionError(
        "the branches return different tables, or values of different types.",
        advice="use the table inside each branch, and return tensors",
    )


@translates("ToBool")
def to_bool(x: Value) -> Value:
    """A scalar is true unless it is zero or the empty string; any other tensor, unless it is empty."""
    if x.shape is not None and x.rank:
        return p.size(x) > 0
    is_set = x if x.dtype == BOOL else p.not_equal(x, p.zero(x.dtype))
    return is_set if x.shape == () else (p.size(x) > 0) & ((p.rank(x) > 0) | p.any_(is_set))


def predicate_of(x: Value, *, by_switches: bool) -> Value:
    """What tf.cond and tf.while_loop make is run by Switch nodes, which take only a scalar."""
    if not by_switches or x.shape == ():
        return to_bool(x)
    cause = "the condition is not a scalar"
    if x.node is not None and x.node.primitive is squeeze_ones and x.dtype == BOOL:
        # They squeeze it first. Its operand mostly has a known rank, which OpenVINO needs.
        (whole,) = x.node.inputs
        p.check(p.equal(p.size(whole), 1), cause)
        return p.any_(whole)
    p.check(p.equal(p.rank(x), 0), cause)
    return to_bool(x)


@translates("If", "StatelessIf", ignores=_DECLARED, effect=Effect.CALLS)
def if_(
    cond: Value | Blocked, inputs: list[Any], *, then_branch: Callee, else_branch: Callee, by_switches: bool = False
) -> list[Any]:
    if isinstance(cond, Blocked):
        return undecided.branches(cond, [then_branch, else_branch], inputs)
    predicate = predicate_of(cond, by_switches=by_switches)
    if predicate.const is not None:
        return (then_branch if predicate.const else else_branch)(*inputs)
    results = _Results()
    while True:
        with contextlib.suppress(_FormChanged):
            then, otherwise = (lambda f=f: results.flatten(f(*inputs)) for f in (then_branch, else_branch))
            return results.restore(p.cond(predicate, then, otherwise))


@translates("Case", "StatelessCase", ignores=_DECLARED, effect=Effect.CALLS)
def case(branch_index: Value | Blocked, inputs: list[Any], *, branches: list[Callee]) -> list[Any]:
    """An index that is out of range, either way, takes the last branch."""
    if isinstance(branch_index, Blocked):
        return undecided.branches(branch_index, branches, inputs)
    if not branches or branch_index.shape not in (None, ()):
        raise InvalidGraphError("Case needs a scalar index and at least one branch.")
    index = p.reshape(branch_index, [])
    index, results = p.where(index < 0, len(branches) - 1, index), _Results()

    def choose(start: int, stop: int) -> list[Value]:
        if stop - start == 1:
            return results.flatten(branches[start](*inputs))
        middle = (start + stop) // 2
        return p.cond(index < middle, lambda: choose(start, middle), lambda: choose(middle, stop))

    while True:
        with contextlib.suppress(_FormChanged):
            return results.restore(choose(0, len(branches)))


@translates("FakeParam")
def fake_param(*, dtype: DType, shape: shapes.PartialShape) -> Value:
    """What a branch returns in place of a value that only the other branch's gradient reads."""
    return p.zeros([dim if isinstance(dim, int) else 0 for dim in shape or ()], dtype)
