"""The pattern form matches its formula, and nothing that is only like it."""

import pytest

from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.graph import Scope
from graphferry.ir.primitives import functions as f
from graphferry.passes.patterns import apply_rule, rewrites


@rewrites(lambda x: x * f.exp(x + 2.0), when=lambda x: x.rank == 1)
def negated(x):
    return -x


@pytest.mark.parametrize(
    ("formula", "shape", "matches"),
    [
        (lambda x, y: x * f.exp(x + 2.0), [3], True),
        (lambda x, y: f.exp(2.0 + x) * x, [3], True),
        (lambda x, y: x * f.exp(x + 2.0), [3, 3], False),
        (lambda x, y: y * f.exp(x + 2.0), [3], False),
        (lambda x, y: x * f.exp(x + 2.5), [3], False),
        (lambda x, y: x * f.exp(x + p.constant([2, 2, 2], FLOAT32)), [3], False),
        (lambda x, y: x / f.exp(x + 2.0), [3], False),
    ],
)
def test_a_rule(formula, shape, matches):
    with building(Scope()) as scope:
        x, y = parameter(FLOAT32, shape), parameter(FLOAT32, shape)
        graph = scope.finish([x, y], [formula(x, y)])
    assert (apply_rule(graph, negated).results[0].node.primitive is p.neg) == matches
