"""Write what the string ops know of Unicode, by asking the installed TensorFlow about every character."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import tensorflow as tf

DATA = Path(__file__).parents[1] / "converter" / "graphferry" / "oplib" / "strings" / "unicode.json"
CATEGORIES = "Cc Cf Co Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zl Zp Zs"
CODES = np.r_[0:0xD800, 0xE000:0x110000]
CHARACTERS = tf.strings.unicode_encode(CODES[:, None].astype(np.int32), "UTF-8")


def edges(members) -> list[int]:
    inside = np.zeros(0x110000, bool)
    inside[CODES] = members
    return np.flatnonzero(np.diff(inside, prepend=False, append=False)).tolist()


def mapping(function) -> dict[str, str]:
    """A zero byte ends a string for these ops, so it has no mapping."""
    mapped = function(CHARACTERS, "utf-8")
    changed = (mapped != CHARACTERS) & (CODES > 0)
    pairs = zip(CHARACTERS[changed].numpy(), mapped[changed].numpy(), strict=True)
    return {old.decode(): new.decode() for old, new in pairs}


def sigma_is_final(before: str) -> np.ndarray:
    """A capital sigma becomes the final one after a cased letter, with case-ignorable characters passed over."""
    lowered = tf.strings.lower(before + CHARACTERS + "\u03a3", "utf-8")
    return tf.strings.regex_full_match(lowered, "(?s).*\u03c2").numpy()


if __name__ == "__main__":
    cased = sigma_is_final("")
    data = {
        "lower": mapping(tf.strings.lower),
        "upper": mapping(tf.strings.upper),
        "cased": edges(cased),
        "case_ignorable": edges(sigma_is_final("a") & ~cased),
        "categories": {n: edges(tf.strings.regex_full_match(CHARACTERS, rf"\p{{{n}}}")) for n in CATEGORIES.split()},
    }
    DATA.write_text(json.dumps(data, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
