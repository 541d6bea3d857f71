"""XLA's dynamic slices.

Reached through TensorFlow's functions: XlaDynamicSlice, XlaDynamicUpdateSlice.
"""

import numpy as np
import pytest
from common.gates import nightly
from common.trials import check_each
from tensorflow.compiler.tf2xla.python import xla

STARTS = [[0, 2, 0], [1, 9, 1], [-3, -1, 7]]


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float32", *map(nightly, ["int32", "int64", "bool", "float16", "complex64"])])
def test_slice_and_update(check, rng, dtype):
    def slices(x, row, block, start):
        updated = [xla.dynamic_update_slice(x, update, start) for update in (row, block, x)]
        return updated, xla.dynamic_slice(x, start, [2, 3, 1])

    shapes = {"x": (2, 5, 3), "row": (2, 1, 3), "block": (1, 2, 2)}
    feeds = {name: rng.tensor(shape, dtype) for name, shape in shapes.items()}
    check_each(check, slices, *({**feeds, "start": start} for start in STARTS))


@pytest.mark.nightly(shapes="static")
def test_empty_and_scalar(check, rng):
    def slices(x, nothing, start, number):
        return [
            xla.dynamic_update_slice(x, nothing, start),
            xla.dynamic_slice(x, start, [0, 2]),
            xla.dynamic_update_slice(number, -number, np.int32([])),
        ]

    check(slices, x=rng.tensor((2, 3)), nothing=rng.tensor((0, 2)), start=np.int64([1, 1]), number=1.0)


def test_too_large(check, rng):
    feeds = {"x": rng.tensor((2, 3)), "start": [0, 0]}
    check.raises("larger than", lambda x, start: xla.dynamic_slice(x, start, [1, 4]), **feeds)
    check.raises(
        "larger than", lambda x, y, start: xla.dynamic_update_slice(x, y, start), y=rng.tensor((1, 4)), **feeds
    )
