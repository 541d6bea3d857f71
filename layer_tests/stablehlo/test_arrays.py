"""Layout, indexing, reductions, sorting and control flow, with known sizes and with symbolic ones."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common.jax_models import as_feeds, check_jax, exported
from jax import lax

SPECIAL_ROWS = np.array(
    [[1, np.nan, np.inf, np.nan], [np.inf, np.nan, 1, 0], [0, -0.0, 0, -0.0], [-np.inf] * 4, [3, 1, 3, 1]], "f4"
)


def check_on_sequences(check, rng, function):
    check_jax(check, function, rng.tensor((3, 5, 4)), symbolic=["b, t + 3, _"], more=[(rng.tensor((1, 6, 4)),)])


@pytest.mark.nightly(shapes="static")
def test_a_form_of_each(check, rng):
    def arrays(x):
        first, steps = x[0, :2], x.shape[1]
        where = x.argmax() - 9
        return (
            [
                x.reshape(-1, 2).T,
                x[::-1, 1:, ::2],
                jnp.concatenate([x, x], 1),
                jnp.eye(steps),
                first[:, 1:] + jnp.arange(3),
            ],
            [lax.pad(x, 2.0, [(0, 1, 1), (-1, 2, 0), (1, -1, 2)]), jnp.pad(x, [(0, 0), (steps, 0), (0, 0)])],
            [lax.dynamic_slice(x, (where, -1, 1), (1, 2, 3)), lax.dynamic_update_slice(x, first[None], (where, 1, 0))],
            [jnp.take_along_axis(x, jnp.argsort(x, 1), 1), x.at[..., jnp.array([0, 0, 9, -1])].add(x)],
            [x.cumsum(1), x.cumsum(2), lax.top_k(x, 2), lax.top_k(x[..., 0], steps - 1), lax.optimization_barrier(x)],
            [lax.approx_max_k(x, 2), lax.approx_min_k(x, steps - 1, reduction_dimension=1)],
            lax.scan(lambda total, row: (total * 0.5 + row, total), x[0], x),
            lax.switch(where, [jnp.negative, jnp.square, jnp.abs], x),
        )

    check_on_sequences(check, rng, arrays)


@pytest.mark.nightly
def test_reductions(check, rng):
    def reductions(x):
        return (
            [x.sum(), x.mean((0, 1)), x.var(1), x.prod(1), (x > 0).all(0), (x > 0).any(), x.max(initial=1.0)],
            [jnp.cumprod(x, 0), lax.cummin(x, 1, reverse=True), lax.cumsum(x, 2, reverse=True), lax.cumlogsumexp(x, 1)],
            [jax.nn.softmax(x), jax.nn.log_softmax(x), jax.nn.standardize(x), (x > 0).argmax(1)],
            lax.reduce(x, 1.0, lambda a, b: a + b + a * b / 99, (1,)),
            lax.reduce((x * 9).astype("int32"), 0, lax.bitwise_xor, (0, 1)),
        )

    check_on_sequences(check, rng, reductions)


@pytest.mark.nightly
def test_running_totals_along_computed_sizes(check, rng):
    def totals(x):
        joined = jnp.concatenate([x, x[:1], x])
        return (
            [x.cumsum(), x[:, 1:].cumsum(1), x[:, ::2].cumsum(1), lax.cummax(joined, 0, reverse=True)],
            [jnp.nonzero(x > 0, size=9, fill_value=-1), jnp.unique(x.round(), size=7)],
        )

    check_on_sequences(check, rng, totals)


@pytest.mark.nightly
def test_updates(check, rng):
    def updates(x):
        at = x.at[..., jnp.array([0, 0, 9, -1])]
        flags = (x > 0).at[..., jnp.array([0, 0, 2, 1])]
        return at.set(x), at.mul(x), at.max(x), at.min(x), at.subtract(x), at.apply(jnp.sin), flags.max(x < 0)

    check_on_sequences(check, rng, updates)


@pytest.mark.nightly
def test_loops(check, rng):
    def loops(x):
        def every_other_row(i, rows):
            return lax.dynamic_update_slice(rows, x[:1] * i, (2 * i, 0, 0))

        return (
            lax.scan(lambda total, row: (total * 0.5 + row, total), x[0], x, reverse=True),
            lax.scan(lambda total, row: (total * 0.5 + row, total), x[..., 0], jnp.moveaxis(x, 2, 0), reverse=True),
            lax.while_loop(lambda y: jnp.abs(y).sum() < 1e4, lambda y: y * 2, x),
            lax.fori_loop(1, x.argmax(), lambda i, y: y + i, x),
            lax.fori_loop(0, x.shape[0], every_other_row, x),
            lax.map(lambda rows: lax.map(jnp.sum, rows), x),
            jax.grad(lambda x: lax.scan(lambda h, row: (jnp.tanh(h + row), 0), x[0], x)[0].sum())(x),
        )

    check_on_sequences(check, rng, loops)


@pytest.mark.grid(shapes="static")
def test_nan_infinities_and_zeros_keep_their_order(check):
    def orders(x):
        pooled = lax.reduce_window(x, -np.inf, lax.max, (1, 2), (1, 2), "VALID")
        extremes = x.argmax(1), x.argmin(1), x.max(1), x[2:4].at[jnp.array([0, 0, 1, 1, 5])].max(x)
        return pooled, extremes, jnp.argsort(x), jnp.argsort(x, 0, descending=True), lax.top_k(x[2:], 3)

    check_jax(check, orders, SPECIAL_ROWS)


@pytest.mark.grid(shapes="static")
def test_nan_in_top_k_fails(check):
    """JAX ranks a NaN first or last by its sign."""
    check.refuses(
        "a NaN is among the values", jax.experimental.jax2tf.convert(lambda x: lax.top_k(x, 2)), x=SPECIAL_ROWS
    )


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_sorts_by_several_keys(check, rng):
    def sorts(ids, x):
        by_both = jnp.lexsort([x, ids]), lax.sort([ids > 1, ids.astype("uint32") - 2, x], num_keys=2)
        return by_both, jnp.unique(ids, size=6), jnp.searchsorted(jnp.sort(x), x), jnp.sort(ids + x * 1j)

    check_jax(check, sorts, rng.indices((9,), 4, "int32"), rng.tensor((9,)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_empty_tensors(check, rng):
    def on_nothing(x, ids):
        table = jnp.ones((4, 3))
        scanned = lax.scan(lambda total, row: (total + row, total), table[0], x)
        return (
            x.sum(0),
            x.cumsum(0),
            jnp.sort(x, 0),
            x.T @ x,
            table[ids],
            ids + 1,
            table.at[ids].add(x),
            x.argmax(1),
            scanned,
        )

    check_jax(check, on_nothing, rng.tensor((0, 3)), np.zeros(0, "int32"))


@pytest.mark.grid(shapes="dynamic")
def test_assertions_on_sizes_become_checks(check, rng):
    requests = [(rng.tensor((size,)), rng.tensor((rows, 2))) for size, rows in [(6, 3), (5, 2), (4, 3), (2, 1), (0, 0)]]
    graph, outputs = exported(lambda x, y: x.reshape(-1, 2) + y, requests[0], ["2 * b", "b, _"])
    check.options(bad_data=True).model(graph, *map(as_feeds, requests), outputs=outputs)


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("platforms", [["cuda", "cpu", "tpu"], ["tpu"]])
def test_platforms(check, rng, platforms):
    """The CPU's form is taken where there is one. Another platform's converts if it has no kernels of its own."""

    def by_platform(x):
        return x.cumsum(0), lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos) if "cpu" in platforms else x

    check_jax(check, by_platform, rng.tensor((3, 3)), native_serialization_platforms=platforms, with_gradient=True)
