"""A choice between x and a multiple of it becomes one operator. These only look like that."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(shapes="static")
SLOPES = np.float32([0.5, -2, 0])
FORMS = {
    "channels": lambda x: tf.where(x < 0, x * SLOPES, x),
    "rows": lambda x: tf.where(x < 0, SLOPES[:, None] * x, x),
    "zeros": lambda x: tf.where(x < 0, x * np.zeros(3, np.float32), x),
    "wider": lambda x: tf.where(x < 0, x * SLOPES.reshape(3, 1, 1, 1), x),
    "other threshold": lambda x: tf.where(x < 1, x * SLOPES, x),
    "fed slopes": lambda x: tf.where(x < 0, x * x[:1], x),
    "read twice": lambda x: (tf.where(x < 0, x * SLOPES, x), x * SLOPES),
}


@pytest.mark.parametrize("form", ["channels", *map(nightly, list(FORMS)[1:])])
def test_forms(check, rng, form):
    x = rng.tensor((2, 3, 3))
    x[0] = [[np.nan] * 3, [np.inf] * 3, [-np.inf] * 3]
    check(FORMS[form], x=x)
