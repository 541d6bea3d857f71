"""Letter case and categories as TensorFlow has them, whatever Unicode this Python knows.

`ci/generate_unicode.py` writes the data file.
"""

from __future__ import annotations

import json
from functools import cache
from importlib import resources
from typing import Any


@cache
def unicode_data() -> dict[str, Any]:
    """`lower` and `upper` map characters to strings. `cased`, `case_ignorable` and each of `categories` are edges."""
    data: dict[str, Any] = json.loads(resources.files(__package__).joinpath("unicode.json").read_bytes())
    return data
