"""Between strings and code points, in UTF-8."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.arguments import as_vector
from graphferry.oplib.row_partitions import checked_splits
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, join_rows
from graphferry.support.errors import ConversionError, InvalidGraphError


def _require_utf8(encoding: str, replacement: int) -> None:
    if encoding.lower() not in ("utf-8", "utf8"):
        raise ConversionError(f"the encoding '{encoding}' is not supported.", advice="use UTF-8")
    if not 0 <= replacement < utf8.NO_CHARACTER:
        raise InvalidGraphError(f"the replacement character {replacement} is no code point.")


@translates("UnicodeDecodeWithOffsets")
def decode_with_offsets(
    strings: Value, *, input_encoding: str, errors: str, replacement_char: int, replace_control_characters: bool,
    Tsplits: DType,
) -> list[Value]:  # fmt: skip
    """Bytes that are not UTF-8 fail whatever `errors` says, which leaves it the control characters."""
    _require_utf8(input_encoding, replacement_char)
    chars = utf8.decode(Spans.of(strings))
    codes, is_kept = chars.codes, chars.codes < utf8.NO_CHARACTER
    if replace_control_characters and errors == "ignore":
        is_kept = is_kept & (codes >= 0x20)
    elif replace_control_characters:
        codes = p.where(codes < 0x20, replacement_char, codes)
    kept, splits = p.nonzero(is_kept), p.gather(v.counts_before(is_kept), chars.splits)
    return [p.cast(splits, Tsplits), p.gather(codes, kept), p.as_size(p.gather(chars.own_offsets, kept))]


@translates("UnicodeDecode")
def decode(
    strings: Value, *, input_encoding: str, errors: str, replacement_char: int, replace_control_characters: bool,
    Tsplits: DType,
) -> list[Value]:  # fmt: skip
    return decode_with_offsets(
        strings, input_encoding=input_encoding, errors=errors, replacement_char=replacement_char,
        replace_control_characters=replace_control_characters, Tsplits=Tsplits,
    )[:2]  # fmt: skip


@translates("UnicodeEncode")
def encode(codes: Value, splits: Value, *, errors: str, output_encoding: str, replacement_char: int) -> Value:
    _require_utf8(output_encoding, replacement_char)
    codes = as_vector(codes, "the code points")
    splits = checked_splits(splits, p.size(codes))
    is_valid = (codes >= 0) & (codes < utf8.NO_CHARACTER) & ~utf8.is_surrogate(codes)
    if errors == "strict":
        p.check(is_valid, "a code point is out of range for Unicode, or a surrogate")
    chars = utf8.encode(p.where(is_valid, codes, 0xFFFD if replacement_char >> 11 == 0x1B else replacement_char))
    lengths = p.where(is_valid, chars.lengths, 0) if errors == "ignore" else chars.lengths
    return join_rows(Spans(chars.begins, lengths, chars.data), splits).strings()
