"""A SentencePiece model as it is stored, and its rules for normalizing text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.ir import primitives as p
from graphferry.oplib.strings import regex, utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.characters import without_bytes
from graphferry.oplib.strings.patterns import Characters
from graphferry.oplib.strings.spans import END, Spans, combined, join_columns, join_rows
from graphferry.oplib.strings.tries import DoubleArray, Trie
from graphferry.support.declared_messages import field, message_classes
from graphferry.support.errors import ConversionError, InputError

UNIGRAM = 1
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE = 1, 2, 3, 4, 6  # the types of pieces
_SPACE, _SPACE_MARK = " ", "\u2581"


def _optional(name: str, number: int, kind: str, default: str | None = None) -> str:
    return field(name, number, "OPTIONAL", kind, f"default_value: '{default}'" if default else "")


@cache
def _model_class() -> Any:
    fields = {
        "Piece": [_optional("text", 1, "BYTES"), _optional("score", 2, "FLOAT"), _optional("type", 3, "INT32", "1")],
        "Trainer": [
            _optional("model_type", 3, "INT32", "1"),
            _optional("whitespace_as_suffix", 24, "BOOL"),
            _optional("byte_fallback", 35, "BOOL"),
            _optional("bos_piece", 46, "BYTES", "<s>"),
            _optional("eos_piece", 47, "BYTES", "</s>"),
        ],
        "Normalizer": [
            _optional("rules", 2, "BYTES"),
            _optional("add_dummy_prefix", 3, "BOOL", "true"),
            _optional("remove_extra_whitespaces", 4, "BOOL", "true"),
            _optional("escape_whitespaces", 5, "BOOL", "true"),
        ],
        "Model": [
            field("pieces", 1, "REPEATED", "Piece"),
            _optional("trainer", 2, "Trainer"),
            _optional("normalizer", 3, "Normalizer"),
        ],
    }
    return message_classes({name: " ".join(each) for name, each in fields.items()})["Model"]


@dataclass(frozen=True, eq=False)
class Model:
    stored: bytes
    trainer: Any
    normalizer: Any
    pieces: list[str]
    scores: list[float]
    types: list[int]
    rules: DoubleArray | None  # each value is where a replacement begins
    replacements: bytes  # each ends in a zero byte

    @classmethod
    def read(cls, stored: bytes) -> Model:
        try:
            model = _model_class().FromString(stored)
            pieces, rules = [each.text.decode() for each in model.pieces], model.normalizer.rules
            size = int.from_bytes(rules[:4], "little")
            trie = DoubleArray.of(np.frombuffer(rules, "<u4", size // 4, 4)) if rules else None
            types, replacements = [each.type for each in model.pieces], rules[4 + size :] + b"\0"
            if types.count(UNKNOWN) != 1 or not all(pieces) or (trie and trie.values.max() >= len(replacements)):
                raise ValueError
        except (DecodeError, ValueError) as error:
            raise InputError("the SentencePiece model is damaged.", advice="export the model again") from error
        scores = [each.score for each in model.pieces]
        return cls(stored, model.trainer, model.normalizer, pieces, scores, types, trie, replacements)

    def ids_of(self, *types: int) -> list[int]:
        return [id_ for id_, kind in enumerate(self.types) if kind in types]

    def _with_rules_applied(self, text: Spans, rules: DoubleArray) -> Spans:
        """From the left, the longest rule is taken. A user's own piece comes before any, and stays as it is."""
        _, data = text.terminated()
        here, is_end, content = v.indices_of(data), p.equal(data, END), data & 0xFF
        limits = v.next_true(is_end, here)
        values, lengths = rules.match(here, limits, content)
        own = Trie.of({self.pieces[id_].encode(): 1 for id_ in self.ids_of(USER_DEFINED)})
        own_lengths = own.match(here, limits, content)[1] if own.edges else p.zeros(p.shape_of(here), here.dtype)
        # The end of each string is one more match, which is replaced by nothing.
        lengths = p.where(is_end, 1, p.where(own_lengths > 0, own_lengths, lengths))
        ends = v.append(p.where(lengths > 0, here + lengths, -1), -1)
        starts = regex.without_overlaps(ends >= 0, ends)
        resumes, is_last = v.behind(p.gather(ends, starts), 0), p.gather(is_end, starts)
        kept = p.gather(own_lengths, starts)
        pool = np.frombuffer(self.replacements, np.uint8)
        zeros = np.flatnonzero(pool == 0)
        begins = p.minimum(p.gather(values, starts), len(pool) - 1)
        sizes = v.look_up(zeros[np.searchsorted(zeros, np.arange(len(pool)))] - np.arange(len(pool)), begins)
        new = Spans(begins, p.where(is_last | (kept > 0), 0, sizes), v.int32(pool))
        pieces = combined([Spans(resumes, starts + kept - resumes, content), new], v.interleave)
        rows = v.prepend(0, 2 * v.true_at(is_last) + 2)
        return join_rows(pieces, rows).moved(lambda x: p.reshape_like(x, text.lengths))

    def normalized(self, text: Spans) -> Spans:
        settings, has_text = self.normalizer, text.lengths > 0
        if self.trainer.whitespace_as_suffix or b"  " in self.replacements or any("  " in each for each in self.pieces):
            cause = "this SentencePiece model marks the ends of words, or has a rule or piece with two spaces."
            raise ConversionError(cause, advice="tokenize before the model, and cut it there with --inputs")
        text = self._with_rules_applied(text, self.rules) if self.rules else text
        if settings.remove_extra_whitespaces:
            splits, data = text.terminated()
            is_extra = p.equal(data, ord(_SPACE)) & v.behind(v.is_among(data, [ord(_SPACE), END]), True)
            text = without_bytes(Spans(v.but_last(splits), text.lengths, data & 0xFF), is_extra)
        if settings.add_dummy_prefix:
            text = join_columns([Spans.literals(b"", _SPACE.encode()).take(v.int32(has_text)), text])
        space = _SPACE_MARK if settings.escape_whitespaces else _SPACE
        text = regex.replace_class(text, Characters((ord(_SPACE), ord(_SPACE) + 1)), space.encode())
        if not settings.remove_extra_whitespaces:
            return text
        chars = utf8.decode(text)
        stops = v.last_true(p.not_equal(chars.codes, ord(space)), v.but_first(chars.splits) - 1) + 1
        begins, ends = p.gather(chars.offsets, v.but_last(chars.splits)), p.gather(chars.offsets, stops)
        return Spans(begins, ends - begins, chars.data & 0xFF)
