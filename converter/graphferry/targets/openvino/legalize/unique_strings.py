"""OpenVINO's Unique takes no strings."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.ordering import unique
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, same_strings
from graphferry.passes.lowering.strings.perfect_hash import random_words
from graphferry.targets.openvino.legalize.strings import Strings, on_strings

_SEEDS = range(3)


def _scrambled(places: Value, seed: int) -> Value:
    """An odd factor for each place, which does not repeat within a million bytes."""
    low, high = (p.constant(row) for row in random_words(np.random.default_rng(seed), 2, 1024))
    return p.gather(low, places & 1023) * p.gather(high, shift_right(places, 10) & 1023) * 2 + 1


@on_strings(unique)
def unique_strings(x: Strings) -> list[Value]:
    """Strings are told apart by sums of their bytes times random factors, and then compared in full."""
    text = Spans(*replace(x, positions=p.flatten(x.positions)).spans())
    splits, data = text.packed()
    places = v.places(splits)[1]
    sums = [v.row_sums(_scrambled(places, seed) * (data + 1), splits) for seed in _SEEDS]
    first, numbers, counts = unique(p.stack([text.lengths, *sums], 1))
    p.enforce(same_strings(text, text.take(p.gather(first, numbers))), cause="two strings have one 96-bit fingerprint")
    return [first, numbers, counts] if x.positions.rank == 1 else unique(p.reshape_like(numbers, x.positions))
