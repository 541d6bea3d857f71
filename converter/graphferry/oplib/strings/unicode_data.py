"""Letter case and categories as TensorFlow has them, whatever Unicode this Python knows.

`ci/generate_unicode.py` and `ci/generate_text_data.py` write the data files.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def unicode_data(name: str = "unicode") -> dict[str, Any]:
    """`lower` and `upper` map characters to strings. `cased`, `case_ignorable` and each of `categories` are edges.

    In the file "normalization", `canonical`, `compatible` and `folded` map characters to their decompositions, each
    where it differs from the one before. `composites` are the characters that pairs are composed to, `marks` has the
    characters of each combining class in order, and `whitespace` and `punctuation` are edges.
    """
    data: dict[str, Any] = json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())
    return data
