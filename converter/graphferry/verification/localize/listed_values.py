"""The first wrong node of a source whose oracle lists its inner values."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from graphferry.frontends.base import InnerValue
from graphferry.ir import Array
from graphferry.support.errors import printable
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.verification.compare.arrays import Comparison, compare
from graphferry.verification.compare.criteria import Arithmetic, nominal_tolerance, scaled
from graphferry.verification.localize.intermediates import values_inside
from graphferry.verification.localize.search import candidates
from graphferry.verification.report.findings import Divergence


def first_wrong_value(
    worker: Worker, path: Path, options: VerifyOptions, feeds: dict[str, Array], wanted: Sequence[InnerValue],
    framework: str, arithmetic: Arithmetic,
) -> Divergence | None:  # fmt: skip
    """The start of the unbroken chain of wrong values that ends last.

    A value that only looks wrong, because the file holds it in another form, is forgotten once a later one is right.
    """

    def closest(want: InnerValue, found: list[Array]) -> Comparison:
        tolerance = nominal_tolerance(want.value.dtype, arithmetic, options.rtol, options.atol)
        tolerance = scaled(tolerance, want.value) if options.atol is None else tolerance
        comparisons = (compare(got, want.value, tolerance, want.margin, framework) for got in found[::-1])
        return min(comparisons, key=lambda each: each.differing)

    (inside,) = worker.call(values_inside, path, options.device, [feeds], {printable(each.node) for each in wanted})
    culprits: dict[str, tuple[int, Divergence]] = {}
    for position, want in enumerate(wanted):
        inherited = min((culprits[node] for node in want.reads if node in culprits), key=lambda c: c[0], default=None)
        found = candidates(inside.values.get(printable(want.node), []), want.value)
        if found and not (comparison := closest(want, found)).ok:
            culprits[want.node] = inherited or (position, Divergence(want.node, want.op, comparison.detail))
        elif inherited and not found:
            culprits[want.node] = inherited
    read = {node for want in wanted for node in want.reads}
    at_the_ends = [culprit for node, culprit in culprits.items() if node not in read]
    return min(at_the_ends or culprits.values(), key=lambda c: c[0], default=(0, None))[1]
