"""Lower and upper case."""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.characters import Replaced, if_ascii, numbered, up_to_zero, with_bytes_mapped
from graphferry.oplib.strings.spans import Spans
from graphferry.oplib.strings.unicode_data import unicode_data

Case = Literal["lower", "upper"]
_SIGMA, _FINAL_SIGMA = 0x3A3, "\u03c2"


def ascii_case(text: Spans, case: Case) -> Spans:
    return with_bytes_mapped(text, getattr(bytes(range(0x80)), case)())


def _ends_a_word(codes: Value, at: Value) -> Value:
    """After a cased letter and before none, with accents and the like passed over."""
    counted = ~utf8.in_ranges(codes, unicode_data()["case_ignorable"])
    neighbours = p.concat(v.last_true(counted, at), v.next_true(counted, at + 1), axis=0)
    is_cased = utf8.in_ranges(p.gather(v.prepend(0, codes), neighbours + 1), unicode_data()["cased"])
    return p.slice_(is_cased, [0], [v.count(at)]) & ~p.slice_(is_cased, [v.count(at)], [p.END])


def _any_case(text: Spans, case: Case) -> Spans:
    chars, mapping = utf8.decode(text), unicode_data()[case]
    others = Spans.literals(*(each.encode() for each in ("", *mapping.values(), _FINAL_SIGMA)))
    found = numbered(chars.codes, np.array([*map(ord, mapping)]))
    if case == "lower":
        sigmas = v.true_at(p.equal(chars.codes, _SIGMA))
        final = p.where(_ends_a_word(chars.codes, sigmas), v.int32(len(mapping) + 1), 0)
        found = p.scatter(found, sigmas, final, reduce="max")
    return Replaced.of(chars, found < 1, others.take(found)).joined()


def unicode_case(text: Spans, case: Case) -> Spans:
    """A character may become several. TensorFlow reads each string only up to its first zero byte."""
    return if_ascii(up_to_zero(text), partial(ascii_case, case=case), partial(_any_case, case=case))
