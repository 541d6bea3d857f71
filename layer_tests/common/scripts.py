"""Random text in many scripts, with what makes tokenizers go wrong: marks, ligatures, controls and rare planes."""

import numpy as np

RANGES = [
    (0x00, 0x80), (0x20, 0x7F), (0x61, 0x66), (0x61, 0x66), (0x80, 0x250), (0x300, 0x370), (0x370, 0x500),
    (0x590, 0x700), (0x900, 0xE80), (0xF40, 0xF90), (0x1100, 0x1200), (0x1E00, 0x2200), (0x2000, 0x2070),
    (0x3000, 0x3400), (0x4E00, 0x4E10), (0xAC00, 0xD7A4), (0xF900, 0x10000), (0x11380, 0x113E0), (0x1611E, 0x1612A),
    (0x16D63, 0x16D6B), (0x1D160, 0x1D500), (0x1F100, 0x1F650), (0xE0000, 0xE0200), (0x10000, 0x110000),
]  # fmt: skip
WORDS = [
    "[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "cafe", "un", "##believ", "##able", ",", "!", "'", "#", "###", ".", "一",
    "丁", "a", "b", "c", "e", "ab", "abc", "abcde", "##a", "##b", "##c", "##e", "##ab", "##bcd", "##d", "é", "##é",
    "##\u0301", "λ", "##λ", "ß", "ss", "##ss", "\u1100", "##\u1161", "\U0001f600", "[unused1]", "[", "]",
]  # fmt: skip
SAMPLES = [
    "", " ", "The Café is UNbelievable!", "a" * 100, "a" * 101 + ",b", "\u0301e\u0316\u0301 \u1100\u1161\u11a8",
    "## ##a ###", "##", "#", "abcd abcdé abcdx ab\0c", "[unused1][UNK] \u00a0a\u3000b\u200bc", "ǅ ﬁ ẞ İ ΐ ᾳ Σ ㈜ ﷺ",
    "\U00016d67" * 7,
]  # fmt: skip


def random_text(rng, most_parts=12):
    parts = []
    for _ in range(rng.integers(most_parts)):
        if (kind := rng.integers(4)) == 0:
            parts.append(str(rng.choice(WORDS)).replace("##", "", int(rng.random() < 0.9)))
        elif kind == 1:
            parts.append(" ")
        else:
            parts += map(chr, rng.integers(*RANGES[rng.integers(len(RANGES))], rng.integers(1, 5)))
    return "".join(parts).rstrip("\0")


def sentences(rng, count):
    return np.array([each.encode() for each in [*SAMPLES, *(random_text(rng) for _ in range(count))]], object)
