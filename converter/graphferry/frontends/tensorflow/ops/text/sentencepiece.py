"""SentencePiece. A unigram model, such as T5's, runs in the file, and any other on the host."""

from __future__ import annotations

import base64

import numpy as np

from graphferry.frontends.tensorflow.ops.strings.text import raw
from graphferry.frontends.tensorflow.ops.text import sentencepiece_models as models
from graphferry.frontends.tensorflow.ops.text.sentencepiece_models import Model
from graphferry.frontends.tensorflow.registry import translates
from graphferry.host.sentencepiece import SentencePiece
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, STRING, DType
from graphferry.ir.primitives.host import Part, host_rows, host_values
from graphferry.oplib.arguments import known_int, known_ints
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans
from graphferry.oplib.strings.tries import NONE
from graphferry.oplib.strings.unigram import Unigram
from graphferry.support.errors import ConversionError, InvalidGraphError

_UNKNOWN_PENALTY, _OWN_PENALTY = np.float32(10), 0.1


@translates("SentencepieceOp", ignores=["container", "shared_name", "use_node_name_sharing"])
def sentencepiece_model(*, model: str) -> Model:
    return Model.read(raw(model))


def _unigram(model: Model, ids: list[int]) -> Unigram:
    """A user's own piece scores just below the best that its bytes could."""
    normal = np.array([model.scores[id_] for id_ in model.ids_of(models.NORMAL)] or [0], np.float32)

    def score(id_: int) -> float:
        if model.types[id_] == models.NORMAL:
            return model.scores[id_]
        return float(np.float32(len(model.pieces[id_].encode())) * normal.max(initial=0)) - _OWN_PENALTY

    return Unigram.of([model.pieces[id_] for id_ in ids], list(map(score, ids)), float(normal.min() - _UNKNOWN_PENALTY))


def _byte_ids(model: Model) -> list[int]:
    ids = {model.pieces[id_]: id_ for id_ in model.ids_of(models.BYTE)}
    return [ids.get(f"<0x{byte:02X}>", model.types.index(models.UNKNOWN)) for byte in range(256)]


def _in_the_file(model: Model, strings: Value, out_type: DType) -> tuple[Value, Value]:
    """The pieces or their ids, and the row splits."""
    usable, unknown = model.ids_of(models.NORMAL, models.USER_DEFINED), model.types.index(models.UNKNOWN)
    chars = utf8.decode(model.normalized(Spans.of(strings)))
    lasts, numbers = _unigram(model, usable).cut(chars)
    is_end = p.equal(p.gather(chars.codes, lasts), utf8.NO_CHARACTER)
    is_unknown = p.equal(numbers, NONE) & ~is_end
    ends = p.gather(chars.offsets + chars.widths, lasts)
    if model.trainer.byte_fallback:  # an unknown character gives a piece for each byte
        counts = p.where(is_unknown, p.gather(chars.widths, lasts), v.int32(~is_end))
    else:  # a run of them gives one piece, at its end
        counts = v.int32(~is_end & ~(is_unknown & p.reshape_like(v.ahead(is_unknown, 1, False), is_end)))
    offsets = p.row_splits(counts)
    owners, places = v.places(offsets)
    splits = p.reshape(v.prepend(0, p.gather(offsets, v.true_at(is_end))), [p.size(strings) + 1])
    ids, is_unknown = v.look_up([unknown, *usable], p.gather(numbers, owners)), p.gather(is_unknown, owners)
    if model.trainer.byte_fallback:
        data = p.gather(chars.data & 0xFF, p.gather(v.behind(ends, 0), owners) + places)
        ids = p.where(is_unknown, v.look_up(_byte_ids(model), data), ids)
    if out_type != STRING:
        return ids, splits
    if model.trainer.byte_fallback:
        return p.gather(p.constant([piece.encode() for piece in model.pieces], STRING), ids), splits
    begins = p.gather(v.prepend(0, ends), v.last_true((counts > 0) | is_end, owners) + 1)
    return Spans(begins, p.gather(ends, owners) - begins, chars.data & 0xFF).strings(), splits


def _on_the_host(model: Model, strings: Value, out_type: DType) -> tuple[Value, Value]:
    reader = SentencePiece(base64.b64encode(model.stored).decode(), as_text=out_type == STRING)
    lengths = Part(reader, "lengths", "lengths", INT32)
    pieces = host_rows(strings, part=Part(reader, "pieces", "pieces", out_type), sizes=lengths)
    counts = p.flatten(host_values(strings, part=lengths))
    return pieces, p.row_splits(p.after(counts, p.enforce(counts >= 0, cause="a text has a negative length")))


def _mark(model: Model, piece: bytes, out_type: DType) -> Value:
    """For the start or the end of a text."""
    ids = [id_ for id_ in model.ids_of(models.CONTROL) if model.pieces[id_].encode() == piece]
    if not ids:
        raise InvalidGraphError(f"the tokenizer adds {piece.decode(errors='replace')}, which its vocabulary lacks.")
    return p.constant([piece if out_type == STRING else ids[0]], out_type)


def _framed(pieces: Value, splits: Value, first: list[Value], last: list[Value], reverse: bool) -> tuple[Value, Value]:
    """With marks around each row, and then perhaps backwards."""
    marks = [*first, *last]
    if not marks and not reverse:
        return pieces, splits
    lengths = v.differences(splits)
    longer = p.row_splits(lengths + len(marks))
    rows, places = v.places(longer)
    lengths = p.gather(lengths, rows)
    places = (lengths + len(marks) - 1 - places if reverse else places) - len(first)
    picks = p.where(places < 0, 0, p.where(places < lengths, p.gather(splits, rows) + places + len(marks), len(first)))
    return p.gather(p.concat(*marks, pieces, axis=0), picks), longer


@translates("SentencepieceTokenizeOp")
def sentencepiece_tokenize(
    model: object, strings: Value, nbest_size: Value, alpha: Value, add_bos: Value, add_eos: Value, reverse: Value,
    *, out_type: DType, Tsplits: DType,
) -> list[Value]:  # fmt: skip
    if not isinstance(model, Model):
        raise ConversionError("this op needs a SentencePiece model that is known at conversion.")
    if not set(known_ints(nbest_size, "nbest_size")) <= {0, 1}:
        raise ConversionError("this tokenizer draws its pieces at random.", advice="export it with nbest_size=0")
    first = [_mark(model, model.trainer.bos_piece, out_type)] if known_int(add_bos, "add_bos") else []
    last = [_mark(model, model.trainer.eos_piece, out_type)] if known_int(add_eos, "add_eos") else []
    tokenize = _in_the_file if model.trainer.model_type == models.UNIGRAM else _on_the_host
    pieces, splits = _framed(*tokenize(model, strings, out_type), first, last, bool(known_int(reverse, "reverse")))
    return [pieces, p.cast(splits, Tsplits)]
