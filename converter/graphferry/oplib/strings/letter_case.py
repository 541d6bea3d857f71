"""Lower and upper case."""

from __future__ import annotations

from typing import Literal

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, combined, join_rows
from graphferry.oplib.strings.unicode_data import unicode_data

Case = Literal["lower", "upper"]
_SIGMA, _FINAL_SIGMA = 0x3A3, "\u03c2"


def ascii_case(text: Spans, case: Case) -> Spans:
    return Spans(text.begins, text.lengths, v.look_up(getattr(bytes(range(256)), case)(), text.data))


def _ends_a_word(codes: Value, at: Value) -> Value:
    """After a cased letter and before none, with accents and the like passed over."""
    counted = ~utf8.in_ranges(codes, unicode_data()["case_ignorable"])
    neighbours = p.concat(v.last_true(counted, at), v.next_true(counted, at + 1), axis=0)
    is_cased = utf8.in_ranges(p.gather(v.prepend(0, codes), neighbours + 1), unicode_data()["cased"])
    return p.slice_(is_cased, [0], [v.count(at)]) & ~p.slice_(is_cased, [v.count(at)], [p.END])


def _any_case(text: Spans, case: Case) -> Spans:
    chars, mapping = utf8.decode(text), unicode_data()[case]
    codes, others = chars.codes, Spans.literals(*(each.encode() for each in (*mapping.values(), "", _FINAL_SIGMA)))
    found = v.int32(find(codes, keys=Keys(np.array([*map(ord, mapping), utf8.NO_CHARACTER], np.int32))))
    is_kept = found > len(mapping)
    if case == "lower":
        sigmas = v.true_at(p.equal(codes, _SIGMA))
        final = p.where(_ends_a_word(codes, sigmas), v.int32(len(mapping) + 1), 0)
        found = p.scatter(found, sigmas, final, reduce="max")
    own = Spans.between(p.concat(chars.offsets, p.reshape(v.count(chars.data), [1]), axis=0), chars.data)
    return join_rows(combined([own, others.take(found)], lambda both: p.where(is_kept, *both)), chars.splits)


def unicode_case(text: Spans, case: Case) -> Spans:
    """A character may become several. TensorFlow reads each string only up to its first zero byte."""
    text = text.cut(text.begins, p.minimum(v.next_true(p.equal(text.data, 0), text.begins), text.ends))

    def fields(result: Spans) -> list[Value]:
        return [result.begins, result.lengths, result.data]

    is_ascii = p.all_(text.data < 0x80)
    return Spans(*p.cond(is_ascii, lambda: fields(ascii_case(text, case)), lambda: fields(_any_case(text, case))))
