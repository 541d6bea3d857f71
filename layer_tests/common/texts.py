"""Strings for the tests of string ops. Lists of them stay object arrays, which keep their zero bytes."""

import numpy as np

ASCII = "".join(map(chr, range(1, 128)))
# The first and last character of each width in UTF-8, and those around the surrogates.
EDGES = "\x7f\x80\u07ff\u0800\ud7ff\ue000\ufffd\uffff\U00010000\U0010ffff"
MIXED = "aZ9 \t,éßΣ日本\U0001f600" + EDGES


def texts(items):
    return np.array(items, object)


def random_texts(rng, alphabet, count, longest=12):
    """`alphabet` is a string of characters, or a list of pieces."""
    pieces = list(alphabet)
    picks = (rng.integers(len(pieces), size=length) for length in rng.integers(longest + 1, size=count))
    return texts(["".join(pieces[i] for i in each) for each in picks])


def of_lengths(rng, lengths, alphabet=ASCII):
    return texts(["".join(alphabet[i] for i in rng.integers(len(alphabet), size=length)) for length in lengths])


def batches(rng, alphabet=MIXED, count=200, longest=12):
    """Feeds of `x`: random strings, one string, only empty ones, and none."""
    many = random_texts(rng, alphabet, count, longest)
    return [{"x": each} for each in (many, many[:1], texts(["", ""]), texts([]), many[::-1])]
