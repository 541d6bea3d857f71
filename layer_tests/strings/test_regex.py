"""Regular expressions, with RE2's choice among matches."""

import re

import pytest
import tensorflow as tf
from common.texts import batches, texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
ALPHABET = "aaabbAK19_ .\né\u212a日"
PATTERNS = [
    "", "a", "é", "ab", ".", "(?s).", "a*", "a+?", "a??b", "[a-z]+[0-9]{2}", r"[^\w\s]", r"\W+", r"\s+", "[[:punct:]]",
    "a|ab|", "(a|ab)(b*)", "(?:ab)+", "(a+b){1,2}", "(?:a|b)*?1", "^a", "b$", "(?m)^.|.$", r"\b", r"\ba\w*\b", "(?i)k+",
    r"\p{L}+", r"[^\p{Ll}1]{2,}", r"\x{e9}|\.", "a{,2}", "[]a-]", "[^ ]*", r"^\s+|\s+$",
]  # fmt: skip


def match_and_replace(x, pattern):
    rewrite = r"<\1é\0>" if re.match(r"\([^?]", pattern) else "<é>"
    replaced = [tf.strings.regex_replace(x, pattern, *each) for each in ([rewrite], [""], ["_", False])]
    return tf.strings.regex_full_match(x, pattern), replaced


@pytest.mark.nightly(target="openvino")
@dynamic
def test_match_and_replace(check, rng):
    def build(x):
        x = tf.strings.regex_replace(x, r"[.\n]", "")
        x = tf.strings.regex_replace(x, tf.constant("(a+)[bé]"), tf.constant(r"\1_"))
        return x, tf.strings.regex_full_match(x, "[a-z_]+[0-9]?"), tf.strings.regex_full_match(x, tf.constant("a?"))

    check_each(check, build, *batches(rng, ALPHABET, longest=6))


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns(check, rng, pattern):
    check_each(check, lambda x: match_and_replace(x, pattern), *batches(rng, ALPHABET, 600, 7))


def random_pattern(rng, depth=0):
    def atom():
        if depth < 2 and rng.random() < 0.25:
            return f"({random_pattern(rng, depth + 1)}|{random_pattern(rng, depth + 1)})" + rng.choice(["", "?", "{2}"])
        repetition = rng.choice(["", "", "*", "+", "?", "*?", "+?", "{1,2}"])
        return rng.choice(["a", "b", ".", "[ab]", "[^a]", "é", r"\w", "(?:ab)"]) + repetition

    return "".join(rng.choice(["^", "$", r"\b"]) if rng.random() < 0.1 else atom() for _ in range(rng.integers(1, 3)))


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("draw", range(12))
def test_random_patterns(check, rng, draw):
    pattern = random_pattern(rng)
    check_each(check, lambda x: match_and_replace(x, pattern), *batches(rng, "aabbé ", 600, 7)[:1])


@dynamic
@pytest.mark.grid(target="onnx")
@pytest.mark.parametrize("pattern", ["(a*)*", r"\p{Greek}", "(?i)é", r"\C", "(?U)a+", "(abc){200}"])
def test_other_patterns_are_refused(check, pattern):
    check.refuses(f"the pattern '{re.escape(pattern)}'", lambda x: tf.strings.regex_full_match(x, pattern), x=["a"])


@dynamic
def test_a_group_that_repeats_too_often_fails(check):
    check.refuses("more than 256 times", lambda x: tf.strings.regex_full_match(x, "(ab)+"), x=texts(["ab" * 300]))
