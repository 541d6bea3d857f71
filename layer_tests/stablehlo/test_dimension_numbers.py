"""Gathers and scatters with drawn dimension numbers, and indices on both sides of the range."""

from dataclasses import dataclass

import numpy as np
import pytest
from common.jax_models import check_jax
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from jax import lax

pytestmark = pytest.mark.nightly(shapes="static")

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
INDEX_TYPES = st.sampled_from(["int32", "int32", "int8", "uint8", "uint32"])
SCATTERS = st.sampled_from([lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max, lax.scatter])


@dataclass
class Slices:
    """What a gather and its transpose, a scatter, have in common."""

    shape: list[int]
    sizes: list[int]
    batch: list[int]  # the shape of the indices, without their last axis
    numbers: tuple  # in the order that both of JAX's classes take them

    def indices(self, rng, dtype):
        return rng.integers(-1, max(self.shape) + 1, (*self.batch, len(self.numbers[2]))).astype(dtype)

    def result_shape(self):
        window_axes, collapsed, _, batching, _ = self.numbers
        shape, kept = list(self.batch), [axis for axis in range(len(self.shape)) if axis not in collapsed + batching]
        for position, axis in zip(window_axes, kept, strict=True):
            shape.insert(position, self.sizes[axis])
        return shape

    def symbolic(self):
        """For the operand, the indices and the updates, with the first axis of the indices open."""
        if not self.batch:
            return None
        window_axes, _, _, batching, paired = self.numbers
        operand, updates = ["_"] * len(self.shape), ["_"] * len(self.result_shape())
        updates[next(axis for axis in range(len(updates)) if axis not in window_axes)] = "b"
        if 0 in paired:
            operand[batching[paired.index(0)]] = "b"
        return [",".join(operand), "b, ...", ",".join(updates)]


@st.composite
def slices(draw):
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    roles = [draw(st.sampled_from(["window", "collapsed", "window", "batch"])) for _ in shape]
    collapsed, batching = (tuple(a for a, role in enumerate(roles) if role == each) for each in ("collapsed", "batch"))
    sizes = [draw(st.integers(1, size)) if role == "window" else 1 for size, role in zip(shape, roles, strict=True)]
    others = draw(st.permutations([axis for axis in range(len(shape)) if axis not in batching]))
    mapped = tuple(others[draw(st.integers(0, max(len(others) - 1, 0))) :])
    own = draw(st.lists(st.integers(1, 3), max_size=2))
    order = draw(st.permutations(range(len(batching) + len(own))))
    batch = [[*(shape[axis] for axis in batching), *own][source] for source in order]
    paired = tuple(order.index(position) for position in range(len(batching)))
    windows = roles.count("window")
    window_axes = tuple(sorted(draw(st.permutations(range(len(batch) + windows)))[:windows]))
    return Slices(shape, sizes, batch, (window_axes, collapsed, mapped, batching, paired))


# Each example is compiled by XLA too, which is too slow for shrinking and for the usual number.
@settings(phases=[Phase.generate], max_examples=settings().max_examples // 3)
@given(slices(), RNGS, INDEX_TYPES, SCATTERS)
def test_gather_and_scatter(check, drawn, rng, index_type, scatter):
    def both(x, indices, updates):
        modes = ["clip", "fill", "promise_in_bounds"]
        gathered = [
            lax.gather(x, indices, lax.GatherDimensionNumbers(*drawn.numbers), drawn.sizes, mode=m) for m in modes
        ]
        return gathered, scatter(x, indices, updates, lax.ScatterDimensionNumbers(*drawn.numbers), mode="drop")

    x, updates = (rng.integers(-9, 9, shape).astype("float32") for shape in (drawn.shape, drawn.result_shape()))
    check_jax(check, both, x, drawn.indices(rng, index_type), updates, symbolic=drawn.symbolic())
