"""Unicode's normal forms: decompose each character, sort the combining marks, and perhaps compose again."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import stable_order
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.characters import around_ascii, if_ascii, numbered, with_bytes_mapped
from graphferry.oplib.strings.spans import Spans, checked_splits, join_rows
from graphferry.oplib.strings.unicode_data import unicode_data

Decomposition = Literal["canonical", "compatible", "folded"]  # each on top of the one before
MOST_ROUNDS = 256  # of composing, each of which is a pass over the text
_HANGUL = [chr(code) for code in range(0xAC00, 0xD7A4)]  # composed by a formula that no version of Unicode changes
_CLASSES, _SECONDS = 64, 256  # more than there are combining classes, and characters that end a pair


@cache
def _decompositions(kind: Decomposition) -> dict[str, str]:
    data, found = unicode_data("normalization"), {each: unicodedata.normalize("NFD", each) for each in _HANGUL}
    for layer in ("canonical", "compatible", "folded"):
        found |= data[layer]
        if layer == kind:
            break
    return found


def _codes(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int32)


@cache
def _class_table() -> Array:
    """The rank of each combining class; 0 for a character that is no mark."""
    marks = list(map(_codes, unicode_data("normalization")["marks"]))
    table = np.zeros(max(codes.max() for codes in marks) + 1, np.int32)
    for rank, codes in enumerate(marks, 1):
        table[codes] = rank
    return table


@dataclass(frozen=True)
class _Pairs:
    seconds: Array  # the characters that can be composed with one before them
    keys: Keys  # the first character's code, and the second's number among those
    composites: Array

    @staticmethod
    @cache
    def of_unicode() -> _Pairs:
        parts = _decompositions("canonical")
        whole = {parts[each]: each for each in [*unicode_data("normalization")["composites"], *_HANGUL]}
        firsts = _codes("".join(whole.get(each[:-1], each[:-1]) for each in whole))
        seconds, numbers = np.unique(_codes("".join(each[-1] for each in whole)), return_inverse=True)
        keys = Keys((firsts * _SECONDS + numbers + 1).astype(np.int32))
        return _Pairs(seconds, keys, _codes("".join(whole.values()) + "\0"))


def _decomposed(codes: Value, kind: Decomposition) -> Value:
    table = _decompositions(kind)
    lengths = np.array([1, *map(len, table.values())], np.int32)
    found, pool = numbered(codes, _codes("".join(table))), _codes("\0" + "".join(table.values()))
    begins = p.where(found > 0, v.look_up(np.cumsum(lengths) - lengths, found), v.indices_of(codes) + len(pool))
    splits = checked_splits(v.look_up(lengths, found), "characters")
    return p.gather(p.concat(p.constant(pool), codes, axis=0), p.ranges(begins, splits))


def _with_sorted_marks(codes: Value) -> Value:
    classes = v.look_up_sparse(_class_table(), codes)
    marks = v.true_at(classes > 0)
    runs = p.cumsum(v.int32(marks - v.behind(marks, -2) > 1))
    token = p.enforce(runs < 2**31 // _CLASSES, cause="a tensor of strings has 2**25 accents; send a smaller batch")
    order = stable_order(p.after(runs, token) * _CLASSES + p.gather(classes, marks))
    return put(codes, marks, p.gather(codes, p.gather(marks, order)))


def _compose_once(codes: Value) -> tuple[Value, Value]:
    """Of each run that may become one character, join the first pair. Also whether there was any."""
    pairs = _Pairs.of_unicode()
    classes, seconds = v.look_up_sparse(_class_table(), codes), numbered(codes, pairs.seconds)
    at = v.true_at(seconds > 0)
    starter = v.last_true(classes < 1, at)
    before = p.gather(classes, at - 1)
    # The marks are sorted, so only the one just before can be in the way.
    is_reached = (before < 1) | (before < p.gather(classes, at))
    found = find(p.gather(codes, starter) * _SECONDS + p.gather(seconds, at), keys=pairs.keys)
    matches = p.nonzero(is_reached & (found < len(pairs.keys)))
    runs = p.gather(v.counts_before((classes < 1) & (seconds < 1)), p.gather(at, matches))
    chosen = p.gather(matches, p.nonzero(runs > v.behind(runs, -1)))
    composed = put(codes, p.gather(starter, chosen), p.gather(p.constant(pairs.composites), p.gather(found, chosen)))
    marked = put(composed, p.gather(at, chosen), p.full(p.shape_of(chosen), v.int32(-1)))
    return p.gather(marked, p.nonzero(marked >= 0)), p.size(chosen) > 0


def _composed(codes: Value) -> Value:
    def step(rounds: Value, codes: Value) -> list[Value]:
        fewer, has_changed = _compose_once(codes)
        return [has_changed & (rounds < MOST_ROUNDS), p.where(has_changed, rounds + 1, 0), fewer]

    # A mark that begins the first string needs a character before it too.
    unsettled, result = v.repeat(p.constant(True), [v.int32(0), v.prepend(utf8.NO_CHARACTER, codes)], step)
    p.enforce(unsettled < 1, cause=f"more than {MOST_ROUNDS} characters in a row compose with each other")
    return v.but_first(result)


def _normalized(text: Spans, kind: Decomposition, composes: bool) -> Spans:
    codes = _with_sorted_marks(_decomposed(utf8.decode(text).codes, kind))
    codes = _composed(codes) if composes else codes
    is_end = p.equal(codes, utf8.NO_CHARACTER)
    chars = utf8.encode(codes)
    return join_rows(
        Spans(chars.begins, p.where(is_end, 0, chars.lengths), chars.data), v.prepend(0, v.true_at(is_end) + 1)
    )


def normalize(text: Spans, kind: Decomposition, *, composes: bool) -> Spans:
    table = bytes(range(0x80)).lower() if kind == "folded" else b""
    general = partial(_normalized, kind=kind, composes=composes)
    return if_ascii(text, partial(with_bytes_mapped, table=table), lambda text: around_ascii(text, table, general))
