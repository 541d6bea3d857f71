"""verify catches small wrong changes to converted models, and passes the right files."""

import pytest

from tests.mutation import campaign
from tests.mutation.mutants import KINDS


@pytest.mark.nightly
def test_verify_catches_95_percent_of_the_mutants(pytestconfig):
    score = campaign.run(pytestconfig.getoption("seed"))
    assert all(score.effective[kind] >= 10 for kind in KINDS), str(score)
    assert score.share >= 0.95, str(score)
    assert not score.false_alarms, str(score)
