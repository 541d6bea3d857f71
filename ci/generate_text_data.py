"""Write tensorflow-text's op definitions, and what its ops know of Unicode, by asking about every character."""

from __future__ import annotations

import json
import unicodedata

import numpy as np
import tensorflow as tf
import tensorflow_text as text
from generate_schema import READERS, op_definitions
from generate_unicode import CHARACTERS, DATA, edges
from tensorflow.core.framework import op_def_pb2

OPS = [
    "CaseFoldUTF8",
    "FastBertNormalize",
    "FastWordpieceTokenizeWithOffsets",
    "NormalizeUTF8",
    "RegexSplitWithOffsets",
    "SentencepieceOp",
    "SentencepieceTokenizeOp",
    "TFText>RoundRobinGenerateMasks",
    "TFText>RoundRobinTrim",
    "TFText>WhitespaceTokenizeWithOffsetsV2",
    "WordpieceTokenizeWithOffsets",
]
HIGHEST_MARK, LOWEST_MARK = "\u0345", "\u0334"  # by their combining classes


def differences(new: tf.Tensor, old: tf.Tensor) -> dict[str, str]:
    pairs = zip(CHARACTERS[new != old].numpy(), new[new != old].numpy(), strict=True)
    found = {char.decode(): result.decode() for char, result in pairs}
    return {char: result for char, result in found.items() if "HANGUL SYLLABLE" not in unicodedata.name(char, "")}


def is_reordered(strings: tf.Tensor) -> np.ndarray:
    return (text.normalize_utf8(strings, "NFD") != strings).numpy()


def marks_by_class(decomposed: tf.Tensor) -> list[str]:
    plain = CHARACTERS[decomposed == CHARACTERS]
    marks = plain[is_reordered(HIGHEST_MARK + plain) | is_reordered(plain + LOWEST_MARK)]
    lower = is_reordered(marks[:, None] + marks).sum(1)
    return [b"".join(marks.numpy()[lower == count]).decode() for count in np.unique(lower)]


def normalization() -> dict[str, object]:
    canonical, compatible = (text.normalize_utf8(CHARACTERS, form) for form in ("NFD", "NFKD"))
    is_composite = (canonical != CHARACTERS) & (text.normalize_utf8(CHARACTERS, "NFC") == CHARACTERS)
    tokenizer = text.FastWordpieceTokenizer(["[UNK]", "a"])
    words = tokenizer.tokenize("a" + CHARACTERS + "a").row_lengths().numpy()
    return {
        "canonical": differences(canonical, CHARACTERS),
        "compatible": differences(compatible, canonical),
        "folded": differences(text.normalize_utf8(text.case_fold_utf8(CHARACTERS), "NFD"), compatible),
        "composites": "".join(differences(tf.where(is_composite, "", CHARACTERS), CHARACTERS)),
        "marks": marks_by_class(canonical),
        "whitespace": edges(words == 2),
        "punctuation": edges(words == 3),
    }


if __name__ == "__main__":
    listed = op_def_pb2.OpList(op=[op for op in op_def_pb2.OpList.FromString(op_definitions()).op if op.name in OPS])
    (READERS / "tensorflow_text_ops.pb").write_bytes(listed.SerializeToString(deterministic=True))
    stored = json.dumps(normalization(), ensure_ascii=False, separators=(",", ":"))
    DATA.with_name("normalization.json").write_text(stored + "\n", encoding="utf-8")
