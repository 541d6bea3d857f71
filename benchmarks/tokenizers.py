"""BERT's tokenizers from tensorflow-text, on sentences of Python's own manual."""

from __future__ import annotations

import random
import re
import string
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.runners import Feeds
from benchmarks.workloads import Workload
from fixtures import models

_VOCABULARY, _WHOLE_WORDS, _BATCH = 30_000, 1200, 256
_ACCENTS = str.maketrans({"e": "é", "u": "ü"})


@cache
def _sentences() -> list[str]:
    prose = " ".join(" ".join(topics.values()).split())
    return list(dict.fromkeys(re.findall(r"[A-Z][a-z]+ [A-Za-z0-9 ,;'()-]{60,140}\.", prose)))


def _vocabulary() -> list[str]:
    """The commonest words are whole, and the others take a few pieces. Random words fill it up to BERT's size."""
    words = [word for word, _ in Counter(re.findall(r"[a-z]+", " ".join(_sentences()).lower())).most_common()]
    letters, chance = [*string.ascii_lowercase, *string.digits], random.Random(0)
    pieces = [piece for word in words[_WHOLE_WORDS:] for piece in (word[:3], f"##{word[3:7]}") if piece != "##"]
    known = ["[PAD]", "[UNK]", *string.punctuation, *letters, *(f"##{each}" for each in letters), *words[:_WHOLE_WORDS]]
    filler = ("".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(_VOCABULARY))
    return list(dict.fromkeys([*known, *pieces, *filler]))[:_VOCABULARY]


def _save(path: Path, *, fast: bool) -> None:
    import tensorflow_text as text

    words, state = _vocabulary(), list[Any]()
    if fast:
        tokenizer = text.FastBertTokenizer(words, lower_case_nfd_strip_accents=True)
    else:
        numbered = tf.lookup.KeyValueTensorInitializer(words, tf.range(len(words), dtype=tf.int64))
        state.append(tf.lookup.StaticVocabularyTable(numbered, 1))
        tokenizer = text.BertTokenizer(state[0], lower_case=True)

    def ids(texts: Any) -> dict[str, Any]:
        return {"ids": tokenizer.tokenize(texts).merge_dims(1, -1).to_tensor()}

    models.save_function(path, ids, state, text=([None], tf.string))


def _feeds(change: Callable[[str], str] = str) -> Feeds:
    return {"text": np.array(list(map(change, _sentences()[:_BATCH])), object)}


def _with_accents(sentence: str) -> str:
    return sentence.translate(_ACCENTS)


TOKENIZERS = [
    Workload("bert_ascii", "BertTokenizer, 256 English sentences", partial(_save, fast=False), _feeds),
    Workload("bert_accents", "the same with accents", partial(_save, fast=False), partial(_feeds, _with_accents)),
    Workload("fast_bert", "FastBertTokenizer, 256 English sentences", partial(_save, fast=True), _feeds),
]
