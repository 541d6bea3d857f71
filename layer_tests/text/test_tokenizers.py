"""tensorflow-text's path to BERT's inputs."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text as text
from common.gates import nightly
from common.scripts import WORDS, sentences

pytestmark = pytest.mark.grid(shapes="dynamic")
PLAIN = np.array([b"The CAFE, unbelievable\tabcd!", b"", b"x\x07a  b"], object)


def table(words=WORDS, buckets=1):
    numbered = tf.lookup.KeyValueTensorInitializer(words, tf.range(len(words), dtype=tf.int64))
    return tf.lookup.StaticVocabularyTable(numbered, buckets) if buckets else tf.lookup.StaticHashTable(numbered, -1)


def check_texts(check, rng, function, count=400, more=()):
    def flat(x):
        return {f"out{i}": part for i, part in enumerate(tf.nest.flatten(function(x), expand_composites=True))}

    model = tf.function(flat, autograph=False).get_concrete_function(tf.TensorSpec([None], tf.string, "x"))
    batches = [sentences(rng, count), PLAIN, PLAIN[1:2], PLAIN[:0], *more]
    check.model(model, *({"x": batch} for batch in batches))


def safely(strings):
    """OpenVINO cannot return a string that ends in a zero byte."""
    return tf.ragged.map_flat_values(lambda flat: flat + "|", strings)


def with_offsets(tokenizer, x):
    """Tokens that are strings come as bytes, since one that ends before wide whitespace is not UTF-8."""
    tokens, starts, ends = tokenizer.tokenize_with_offsets(x)
    if tokens.dtype == tf.string:
        tokens = tokens.with_flat_values(tf.io.decode_raw(tokens.flat_values, tf.uint8, fixed_length=12))
    return tokens, starts.flat_values, ends.flat_values


@pytest.mark.nightly
@pytest.mark.parametrize("form", ["NFKC", "NFC", "nfd", "NFKD", "folded"])
def test_normal_forms(check, rng, form):
    normalize = text.case_fold_utf8 if form == "folded" else partial(text.normalize_utf8, normalization_form=form)
    check_texts(check, rng, lambda x: safely(normalize(x)), 3000)


@pytest.mark.nightly
def test_every_character(check, rng):
    codes = np.r_[1:0xD800, 0xE000:0x110000].astype(np.int32)
    fast = text.FastBertNormalizer(lower_case_nfd_strip_accents=True)

    def normalized(x):
        composed = text.normalize_utf8(text.normalize_utf8(x, "NFD"), "NFC")
        return composed, text.normalize_utf8(x, "NFKD"), text.case_fold_utf8(x), fast.normalize(x)

    rows = tf.strings.unicode_encode(np.resize(codes, (len(codes) // 16 + 1, 16)), "UTF-8").numpy()
    check_texts(check, rng, lambda x: list(map(safely, normalized(x))), 0, [rows])


@pytest.mark.nightly(target="openvino")
def test_words_of_a_constant_text(check, rng):
    """It is worked out at conversion, by the steps that a file would take."""
    texts = sentences(rng, 100)

    def function(picks):
        normalized = text.normalize_utf8(text.case_fold_utf8(texts), "NFD")
        words, starts, ends = text.regex_split_with_offsets(normalized, r"\s+|\pP", r"\pP")
        numbers = tf.stack(
            [tf.strings.length(words.values, unit="UTF8_CHAR"), tf.cast(starts.values + ends.values, tf.int32)]
        )
        return tf.gather(numbers, picks)

    check(function, picks=np.int32([1, 0]))


@pytest.mark.nightly
def test_bert_inputs(check, rng):
    tokenizer = text.BertTokenizer(table(), lower_case=True)

    def packed(x):
        pieces = tokenizer.tokenize(x).merge_dims(1, 2)
        joined, segments = text.combine_segments(text.RoundRobinTrimmer(9).trim([pieces, pieces[::-1]]), 2, 3)
        return pieces, text.pad_model_inputs(joined, 12), segments.flat_values

    check_texts(check, rng, packed)


@pytest.mark.nightly
@pytest.mark.parametrize(
    "options",
    [
        {"lower_case": True},
        {"normalization_form": "NFKC", "preserve_unused_token": True, "token_out_type": tf.string},
        {"keep_whitespace": True, "token_out_type": tf.int32},
    ],
    ids=["lower", "unused", "whitespace"],
)
def test_bert_with_offsets(check, rng, options):
    check_texts(check, rng, partial(with_offsets, text.BertTokenizer(table(buckets=7), **options)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    "options",
    [
        {"max_bytes_per_word": 9, "max_chars_per_token": 2},
        nightly({"split_unknown_characters": True, "max_bytes_per_word": 12}),
        nightly({"unknown_token": None, "suffix_indicator": "", "max_bytes_per_word": 12}),
        nightly({"unknown_token": None, "split_unknown_characters": True}),
    ],
    ids=["limits", "characters", "own text", "own characters"],
)
def test_wordpiece(check, rng, options):
    pieces = text.WordpieceTokenizer(table(buckets=0), token_out_type=tf.string, **options)

    def function(x):
        words, *offsets = text.WhitespaceTokenizer().tokenize_with_offsets(x)
        return offsets, with_offsets(pieces, tf.concat([words.flat_values, x], 0))

    check_texts(check, rng, function)


@pytest.mark.nightly
@pytest.mark.parametrize(
    "options", [{}, {"check_output": True}, {"skip_pass": "all"}], ids=["plain", "checks", "no passes"]
)
def test_fixed_shapes_and_no_piece_that_goes_on_with_a_word(check, rng, options):
    tokenizer = text.BertTokenizer(table(["[UNK]", "a", "ab", ","], buckets=0), lower_case=True)
    check.options(shapes={"x": [2, 8]}, **options)(
        lambda x: tokenizer.tokenize(x).to_tensor(), x=sentences(rng, 3).reshape(2, 8)
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("lower", [True, nightly(False)])
def test_fast_bert(check, rng, lower):
    normalizer, tokenizer = text.FastBertNormalizer(lower), text.FastWordpieceTokenizer(WORDS, max_bytes_per_word=20)

    def function(x):
        normalized, offsets = normalizer.normalize_with_offsets(x)
        return offsets, with_offsets(tokenizer, normalized)

    check_texts(check, rng, function)


@pytest.mark.nightly
def test_fast_bert_with_offsets_into_the_source(check, rng):
    check_texts(check, rng, partial(with_offsets, text.FastBertTokenizer(WORDS, lower_case_nfd_strip_accents=True)))


@pytest.mark.nightly
@pytest.mark.parametrize("whole_words", [False, True])
@pytest.mark.parametrize(
    "words", [WORDS, [*WORDS, "##"], ["[UNK]", "a", "ab"], [each for each in WORDS if each != "###"]], ids=len
)
def test_fast_wordpiece(check, rng, words, whole_words):
    tokenizer = text.FastWordpieceTokenizer(words, token_out_type=tf.string, no_pretokenization=whole_words)

    def function(x):
        return with_offsets(tokenizer, text.WhitespaceTokenizer().tokenize(x).flat_values if whole_words else x)

    check_texts(check, rng, function, more=[np.array([b"a\x11 \x11 ##x ####a #a a##b ##ab [UNK]a"], object)])


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("delimiter", "kept"),
    [
        (r"\s", ""),
        (r"ab?|[b-e]+|\pL$", "a|bc"),
        (r"\pM+|\x{4e00}", r"\pM"),
        (r"[ a]+|[ab]", "[ab]"),
        (r"[ a]+?|b|\pP", r"b|\pP"),
    ],
)
def test_regex_split(check, rng, delimiter, kept):
    def function(x):
        tokens, *offsets = text.regex_split_with_offsets(x, delimiter, kept)
        return tokens, offsets

    check_texts(check, rng, function)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("limit", [7, *map(nightly, [-1, 0, 1, 100])])
def test_round_robin(check, rng, limit):
    def function(values, lengths, limit):
        segments = [tf.RaggedTensor.from_tensor(values[i], lengths[i]) for i in range(3)]
        trimmer = text.RoundRobinTrimmer(limit)
        return tf.nest.flatten([trimmer.trim(segments), trimmer.generate_mask(segments)], expand_composites=True)

    values, lengths = rng.tensor((3, 60, 6), "int32"), rng.indices((3, 60), 7)
    check.options(shapes={"values": [3, None, 6]})(function, values=values, lengths=lengths, limit=np.int32(limit))


@pytest.mark.nightly(target="openvino")
def test_what_cannot_be_matched_is_refused(check):
    check.refuses("start of the text", lambda x: text.regex_split(x, r"\bT").flat_values, x=PLAIN)
    spaced = text.FastWordpieceTokenizer([*WORDS, "a b"])
    check.refuses("pieces with whitespace", lambda x: spaced.tokenize(x).flat_values, x=PLAIN)


@pytest.mark.nightly(target="openvino")
def test_an_endless_composition_fails(check):
    check.refuses("compose with each other", text.case_fold_utf8, input=np.array(["\U00016d67".encode() * 600], object))
