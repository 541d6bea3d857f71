"""Keep the precommit gate short. A case of bad data or of a guard is never left to the night."""

import pytest

from common import ALL_TYPES


def nightly(*arguments):
    """One case of a parametrized test, which runs only at night."""
    return pytest.param(*arguments, marks=pytest.mark.nightly)


# At precommit, one type for each way in which the targets carry values.
_CARRIED = ("bool", "uint16", "int64", "bfloat16", "float32", "complex64", "string")
EVERY_TYPE = [t if t in _CARRIED else nightly(t) for t in ALL_TYPES]
