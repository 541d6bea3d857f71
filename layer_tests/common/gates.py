"""Keep the precommit gate short."""

import pytest


def mostly_nightly(cases, *quick):
    """Parameters of which only those in `quick`, or else only the first, run at precommit."""
    quick = quick or cases[:1]
    return [pytest.param(case, marks=[] if case in quick else [pytest.mark.nightly], id=str(case)) for case in cases]
