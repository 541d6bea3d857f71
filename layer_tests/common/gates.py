"""Keep the precommit gate short."""

import pytest

from common import ALL_TYPES


def mostly_nightly(cases, *quick):
    """Parameters of which only those in `quick`, or else only the first, run at precommit."""
    quick = quick or cases[:1]
    return [pytest.param(case, marks=[] if case in quick else [pytest.mark.nightly], id=str(case)) for case in cases]


# At precommit, one type for each way in which the targets carry values.
EVERY_TYPE = mostly_nightly(ALL_TYPES, "bool", "uint16", "int64", "bfloat16", "float32", "complex64", "string")
