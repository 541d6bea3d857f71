"""Normal forms and case folding."""

from __future__ import annotations

from graphferry.frontends.tensorflow.ops.text.fast_models import read_normalizer
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.strings.characters import Replaced, replace_characters
from graphferry.oplib.strings.normalization import normalize
from graphferry.oplib.strings.spans import Spans
from graphferry.support.errors import InvalidGraphError


@translates("CaseFoldUTF8")
def case_fold(strings: Value) -> Value:
    return normalize(Spans.of(strings), "folded", composes=True).strings(like=strings)


@translates("NormalizeUTF8")
def normalize_utf8(strings: Value, *, normalization_form: str) -> Value:
    if (form := normalization_form.upper()) not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise InvalidGraphError(f"'{normalization_form}' is no normal form.", advice="use NFC, NFD, NFKC or NFKD")
    result = normalize(Spans.of(strings), "compatible" if "K" in form else "canonical", composes=form.endswith("C"))
    return result.strings(like=strings)


@translates("FastBertNormalize")
def fast_bert_normalize(strings: Value, model: Value, *, get_offsets: bool) -> list[Value]:
    text, mapping = Spans.of(strings), read_normalizer(model)
    normalized = replace_characters(text, mapping).strings(like=strings)
    if not get_offsets:
        return [normalized, p.constant([], INT64), p.zeros([p.size(strings) + 1], INT64)]
    return [normalized, *map(p.as_size, Replaced.by_table(text, mapping).source_offsets())]
