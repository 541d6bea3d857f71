"""Whole recommenders, with bad ids among good ones. ci/old-runtimes and the replay on a GPU record these."""

import numpy as np
import pytest

from fixtures import models

# With float16 weights, items that nearly tie change places.
pytestmark = pytest.mark.grid(shapes="dynamic", precision="FP32")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("raw_recommender")
    return path, models.build("raw_recommender", path)


@pytest.mark.parametrize("check_output", [False, True], ids=["raising", "data"])
def test_bad_ids_among_good_requests(check, built, check_output):
    path, examples = built
    good = examples(3)
    high, negative = [good | {"history": np.array(["1 2", history, ""])} for history in ("7 2000", "-1")]
    check.options(bad_data=True, check_output=check_output).model(path, good, high, examples(8), negative)
