"""Text to words."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tensorflow.ops.strings.regex import known_text
from graphferry.frontends.tensorflow.ops.strings.text import known_bytes
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import as_vector
from graphferry.oplib.strings import patterns, words
from graphferry.oplib.strings.characters import up_to_zero
from graphferry.oplib.strings.spans import Spans
from graphferry.support.errors import ConversionError


def _delimiter(text: str) -> patterns.Pattern:
    pattern, _ = patterns.parse(text)
    (whole, *others), *_ = [option or (None,) for option in pattern.options]
    if len(pattern.options) > 1 or others or not (isinstance(whole, patterns.Choice) and whole.group == 1):
        reason = "it is not one group, as tensorflow_text.regex_split makes it"
    elif patterns.may_be_empty(pattern):
        reason = "it matches the empty string, on which TensorFlow hangs"
    elif any(isinstance(part, patterns.Anchor) and part.kind in "A^b" for part in patterns.parts(pattern)):
        reason = "TensorFlow would take the end of each delimiter for the start of the text"
    else:
        return pattern
    raise ConversionError(f"the delimiter '{text[:200]}' is not supported: {reason}.", advice="write it another way")


@translates("RegexSplitWithOffsets")
def regex_split(strings: Value, delimiter: Value, kept: Value) -> list[Value]:
    kept_pattern, _ = patterns.parse(known_text(kept, "the pattern of kept delimiters"))
    text = up_to_zero(Spans.of(strings))
    found = words.at_pattern(text, _delimiter(known_text(delimiter, "the delimiter")), kept_pattern)
    return [found.spans.strings(), *map(p.as_size, (found.starts, found.ends, found.splits))]


@translates("TFText>WhitespaceTokenizeWithOffsetsV2")
def whitespace_tokenize(strings: Value, config: Value) -> list[Value]:
    """`config` has a bit for each code point. A word keeps all but the last byte of the whitespace after it."""
    bits = np.unpackbits(np.frombuffer(known_bytes(config, "the table of whitespace"), np.uint8), bitorder="little")
    edges = np.flatnonzero(np.diff(bits, prepend=0, append=0)).tolist()
    found = words.at_classes(Spans.of(as_vector(strings, "the strings")), edges, overruns=True)
    return [found.spans.strings(), p.as_size(found.splits), found.starts, found.ends]
