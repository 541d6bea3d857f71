"""Lookups that give a fill value are joined, and choices that only look like them are left alone."""

import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from common.jax_models import check_jax, exported

import graphferry

IDS = np.array([[0, 5, -1, 2], [6, -8, 7, 2**31 - 1], [-7, 1, 9, -(2**31)]], "int32")


def embedded(tables, lookup):
    return lambda ids: jnp.concatenate([lookup(jnp.asarray(t), ids[:, i]) for i, t in enumerate(tables)], 1)


def take(table, ids):
    return jnp.take(table, ids, axis=0)


def masked(low, high):
    def lookup(table, ids):
        is_inside = (ids >= low) & (ids <= len(table) + high)
        return jnp.where(is_inside[:, None], jnp.take(table, ids, axis=0, mode="clip"), 0.0)

    return lookup


@pytest.mark.nightly
@pytest.mark.parametrize("lookup", [take, masked(0, -1), masked(1, -1), masked(0, 0), masked(-1, -2)])
def test_lookups(check, rng, lookup):
    check_jax(check, embedded([rng.tensor((rows, 4)) for rows in (6, 6, 8, 3)], lookup), IDS, symbolic=["b, _"])


def test_they_become_one_gather(rng, tmp_path):
    graph, outputs = exported(embedded([rng.tensor((rows, 4)) for rows in (6, 6, 8, 3)], take), [IDS])
    graphferry.convert(graph, outputs=outputs).save(tmp_path / "model.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node].count("Gather") == 1


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("option", ["int8_tables", "fp16"])
@pytest.mark.filterwarnings("error::graphferry.GraphferryWarning")
def test_the_fill_row_can_be_compressed(rng, tmp_path, suffix, option):
    function = embedded([rng.tensor((7, 256), low=-1, high=1) for _ in range(4)], take)
    graph, outputs = exported(function, [IDS])
    graphferry.convert(graph, outputs=outputs).save(tmp_path / f"model{suffix}", **{option: True})
    (got,) = graphferry.load(tmp_path / f"model{suffix}")({"x0:0": IDS}).values()
    np.testing.assert_allclose(got, function(IDS), atol=0.01)
