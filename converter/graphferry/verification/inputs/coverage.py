"""Which sides of the model's decisions the trials have reached."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntFlag, auto

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.verification.inputs.decisions import ABOVE, BELOW, Column, Decision, Kind
from graphferry.verification.report.findings import Coverage, Gap

_FAR = 0.1  # of the bound's size: past a clip by less, a missing clip could be within tolerance
_NEAR = 0.005
_EPSILON = 1e-4  # a clip this close to 0 or 1 only keeps a logarithm or a division finite


class Side(IntFlag):
    """The first three are reported. The others are only sought."""

    LOW = auto()
    HIGH = auto()
    EQUAL = auto()
    FAR_LOW = auto()
    FAR_HIGH = auto()
    NEAR_LOW = auto()
    NEAR_HIGH = auto()


def _sides(decision: Decision, column: Column) -> Array:
    """For each bound, the sides that these values are on."""
    values, bounds = column.values, column.bounds
    if values.dtype == dtypes.STRING:
        present = set(values.tolist())
        return np.array([Side.EQUAL * (each in present) | Side.LOW * bool(present - {each}) for each in bounds], int)
    if not values.size or np.isnan(lowest := float(np.fmin.reduce(values))):
        return np.zeros(len(bounds), int)
    highest, is_bend = float(np.fmax.reduce(values)), decision.kind is Kind.BEND
    low = (lowest <= bounds) if decision.equal_is == BELOW else (lowest < bounds)
    high = (highest >= bounds) if decision.equal_is == ABOVE else (highest > bounds)
    found = low * int(Side.LOW) | high * int(Side.HIGH)
    if is_bend:
        far = _FAR * np.abs(bounds)
        return np.asarray(
            found | (lowest < bounds - far) * int(Side.FAR_LOW) | (highest > bounds + far) * int(Side.FAR_HIGH)
        )
    if decision.kind in (Kind.STEP, Kind.MATCH):
        ordered, near = np.sort(values).astype(float), _NEAR * np.maximum(np.abs(bounds), 1)
        left, right = np.searchsorted(ordered, bounds, "left"), np.searchsorted(ordered, bounds, "right")
        near = np.maximum(near, 1) if values.dtype in dtypes.INTEGERS else near
        found |= (right > left) * int(Side.EQUAL)
        found |= (np.searchsorted(ordered, bounds - near, "left") < left) * int(Side.NEAR_LOW)
        found |= (np.searchsorted(ordered, bounds + near, "right") > right) * int(Side.NEAR_HIGH)
    return np.asarray(found)


@dataclass
class Reached:
    """One column of a decision, over all trials."""

    bounds: Array
    sides: Array
    extremes: set[float] = field(default_factory=set)  # of a size: two of those that it has had


class Tally:
    def __init__(self, decisions: Sequence[Decision]) -> None:
        self.reached: dict[Decision, dict[int, Reached]] = {decision: {} for decision in decisions}

    def _news(self, columns: Mapping[Decision, list[Column]]) -> Iterator[tuple[Reached, Array]]:
        for decision, each in columns.items():
            for column in each:
                own = self.reached[decision]
                reached = own.setdefault(column.place, Reached(column.bounds, np.zeros(len(column.bounds), int)))
                if decision.is_on_sizes and len(reached.extremes) < 2 and column.values.size:
                    reached.extremes.add(column.values.max())
                if len(column.bounds) == len(reached.bounds):
                    yield reached, _sides(decision, column) & ~reached.sides

    def gains(self, columns: Mapping[Decision, list[Column]]) -> bool:
        return any(news.any() for _, news in self._news(columns))

    def add(self, columns: Mapping[Decision, list[Column]]) -> None:
        for reached, news in self._news(columns):
            reached.sides |= news

    def varying(self, decision: Decision) -> list[Reached]:
        """A size that has never changed is fixed by the model, and nothing is decided by it."""
        return [each for each in self.reached[decision].values() if not decision.is_on_sizes or len(each.extremes) > 1]

    def lacks(self, decision: Decision, sides: Side) -> bool:
        return any((~each.sides & int(sides)).any() for each in self.reached[decision].values())

    def missed(self, decision: Decision) -> Iterator[str]:
        """In words, the sides that matter and that no trial has reached."""
        for reached in self.varying(decision):
            for bound, sides in zip(reached.bounds.tolist(), reached.sides.tolist(), strict=True):
                yield from () if _is_a_guard(decision, bound) else _missed_at(decision, bound, Side(sides))

    def coverage(self) -> Coverage:
        """What is inside a branch that never ran is left out, as that branch is listed."""
        missed: dict[tuple[str, str], list[str]] = {}
        for decision in self.reached:
            bounds = [bound for each in self.varying(decision) for bound in each.bounds.tolist()]
            if all(_is_a_guard(decision, bound) or _keeps_an_index_valid(decision, bound) for bound in bounds):
                continue
            missed.setdefault((decision.node.name, decision.node.op), []).extend(self.missed(decision))
        gaps = [Gap(*node, list(dict.fromkeys(sides))) for node, sides in missed.items() if sides]
        return Coverage(len(missed), gaps)


def _is_a_guard(decision: Decision, bound: float | bytes) -> bool:
    """Libraries guard against empty tensors and zero divisors everywhere, and a list of those would hide the rest."""
    if isinstance(bound, bytes):
        return False
    if decision.is_periodic:
        return True
    if decision.is_on_sizes and decision.kind is not Kind.FLAG:
        return abs(bound) <= 1
    if decision.kind is Kind.MATCH:
        return bound in (0, -1) and not decision.flow.copied and "Case" not in decision.node.op
    if decision.node.op == "Maximum" and bound == 0 and not decision.is_relative:
        return not decision.flow.copied  # as on a variance or a length
    return decision.kind is Kind.BEND and (0 < abs(bound) <= _EPSILON or 0 < 1 - bound <= _EPSILON)


def _keeps_an_index_valid(decision: Decision, bound: float | bytes) -> bool:
    """TensorFlow's own code prunes negative ids and clips counts, where a hash or a table leaves nothing to prune."""
    if not decision.is_on_integers or decision.flow.copied or "Case" in decision.node.op:
        return False
    return decision.kind is Kind.BEND if decision.is_relative else bound in (0, -1)


def _missed_at(decision: Decision, bound: float | bytes, sides: Side) -> Iterator[str]:
    text = repr(bound.decode(errors="replace")) if isinstance(bound, bytes) else f"{bound:.7g}"
    text = "its other operand" if decision.is_relative else text
    if decision.kind is Kind.MATCH:
        if Side.EQUAL not in sides:
            yield f"equal to {text}"
        elif not sides & (Side.LOW | Side.HIGH):
            yield f"other than {text}"
        return
    if Side.LOW not in sides and decision.kind is not Kind.SIZE:
        yield "false" if decision.kind is Kind.FLAG else f"below {text}"
    if Side.HIGH not in sides:
        yield {Kind.FLAG: "true", Kind.SIZE: f"longer than {text}"}.get(decision.kind, f"above {text}")
