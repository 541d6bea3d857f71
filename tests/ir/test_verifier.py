import functools
import os
import random

import numpy as np
import pytest

from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, building, emit, parameter, subscope
from graphferry.ir.dtypes import FLOAT32, INT8, INT32, INT64
from graphferry.ir.graph import Scope
from graphferry.ir.primitives.indexing import put
from graphferry.ir.ranges.indices import unproven_accesses
from graphferry.ir.verifier import InvalidIr, verify, verify_bounds, verify_indices
from graphferry.passes.audit import AUDIT_FAILED, audit_indices
from graphferry.passes.pipeline import run_passes


def through_a_loop(ids, table):
    return p.loop(p.any_(ids > 0), [p.zeros(p.shape_of(ids), INT64)], lambda _: [p.constant(False), ids])[0]


UNCHECKED = {
    "raw": lambda ids, table: ids,
    "shifted": lambda ids, table: p.reshape(ids + 1, [-1]),
    "wrapped": lambda ids, table: p.wrap_negative(ids, p.dim(table, 0)),
    "clamped on one side": lambda ids, table: p.maximum(ids, 0),
    "after a check of sizes": lambda ids, table: p.after(ids, p.check(p.dim(table, 0) > 0, "empty")),
    "looked up": lambda ids, table: p.gather(ids, p.checked_indices(ids, p.dim(ids, 0))),
    "through a loop": through_a_loop,
    "modulo another number": lambda ids, table: ids % 1000,
    "checked, then shifted": lambda ids, table: p.checked_indices(ids, p.dim(table, 0)) + 5,
    "checked against another size": lambda ids, table: p.checked_indices(ids, p.dim(ids, 0)),
    "after a check of other numbers": lambda ids, table: p.after(ids, p.check(p.in_range(-ids, p.dim(table, 0)), "no")),
    "clamped to the size itself": lambda ids, table: p.maximum(p.minimum(ids, p.dim(table, 0)), 0),
}
SAFE = {
    "checked": lambda ids, table: p.checked_indices(ids, p.dim(table, 0)),
    "modulo": lambda ids, table: ids % p.dim(table, 0),
    "clamped": lambda ids, table: p.maximum(p.minimum(ids, p.dim(table, 0) - 1), 0),
    "found": lambda ids, table: p.nonzero(table > 0),
    "reversed": lambda ids, table: p.dim(table, 0) - 1 - p.checked_indices(ids, p.dim(table, 0)),
    "masked": lambda ids, table: p.where((ids >= 0) & (ids < p.dim(table, 0)), ids, 0),
}


def lookup(scope, indices, use=p.gather, rows=None):
    ids, table = parameter(INT64, [None]), parameter(FLOAT32, [rows])
    return scope.finish([ids, table], [use(table, indices(ids, table))])


@pytest.mark.parametrize("use", [p.gather, lambda x, i: put(x, i, x), lambda x, i: p.scatter(x, i, x, reduce="sum")])
@pytest.mark.parametrize("rows", [None, 10])
@pytest.mark.parametrize("kind", UNCHECKED)
def test_indices_that_may_be_outside(scope, kind, use, rows):
    with pytest.raises(InvalidIr, match="not proven"):
        verify_indices(lookup(scope, UNCHECKED[kind], use, rows))


@pytest.mark.parametrize("index_checks", [True, False])
@pytest.mark.parametrize("kind", SAFE)
def test_safe_indices(scope, kind, index_checks):
    scope.index_checks = index_checks
    graph = lookup(scope, SAFE[kind])
    verify(graph)
    assert not list(unproven_accesses(graph))


def test_bounds_that_no_check_gives(scope):
    ids = parameter(INT64, [None])
    promised = p.after(ids, p.check(ids >= 0, "negative"), bounds=(0, 9))
    with pytest.raises(InvalidIr, match=r"and not \(0, 9\)"):
        verify_bounds(scope.finish([ids], [promised]))


STEPS = [
    lambda x, rows, k: x + k,
    lambda x, rows, k: x * k,
    lambda x, rows, k: rows - x,
    lambda x, rows, k: x % (abs(k) + 1),
    lambda x, rows, k: x % rows,
    lambda x, rows, k: x // (abs(k) + 1),
    lambda x, rows, k: p.maximum(x, k),
    lambda x, rows, k: p.minimum(x, rows + k),
    lambda x, rows, k: p.where(x < rows + k, x, 0),
    lambda x, rows, k: p.where(x < k, rows - 1, x),
]


@pytest.mark.parametrize("seed", range(8))
def test_what_is_proven_is_true(scope, seed):
    """The builder folds constants, so the same steps on every small id and size give the truth."""
    choose, proofs = random.Random(seed), 0
    for _ in range(60):
        steps = [(choose.choice(STEPS), choose.randint(-2, 2)) for _ in range(choose.randint(1, 4))]

        def computed(x, rows, steps=steps):
            return functools.reduce(lambda x, step: step[0](x, rows, step[1]), steps, x)

        with building(Scope()) as own:
            graph = lookup(own, lambda ids, table: computed(p.cast(p.cast(ids, INT8), INT64), p.dim(table, 0)))
        if not list(unproven_accesses(graph)):
            proofs += 1
            for rows in (1, 2, 3, 7, 200):
                truth = computed(p.constant(np.arange(-128, 128)), p.as_size(rows)).const
                assert 0 <= truth.min() <= truth.max() < rows, steps
    assert proofs


def test_the_audit_checks_what_is_not_proven(scope):
    graph = audit_indices(lookup(scope, lambda ids, table: p.nonzero(ids > 0)))
    assert [node.attrs["cause"] for node in graph.nodes if node.primitive is p.enforce] == [AUDIT_FAILED]


def leaked(x):
    with building(subscope()):
        inner = x * x
    return inner + x


BROKEN = {
    "not computed before it": leaked,
    "differ in type": lambda x: emit(p.add, [x, p.constant(1, INT32)], Spec(x.dtype, x.shape)),
    "shape of its operands": lambda x: emit(p.neg, [x], Spec(x.dtype, [4])),
    "cannot have the bounds": lambda x: emit(p.convert, [x], Spec(INT32, x.shape, (0, 2**31)), dtype=INT32),
    "no integers": lambda x: emit(p.gather, [x, x], Spec(x.dtype, x.shape), axis=0, batch_dims=0),
}


@pytest.mark.parametrize("problem", BROKEN)
def test_it_runs_after_each_pass_and_names_it(scope, problem):
    assert os.environ["GRAPHFERRY_VERIFY_IR"]
    x = parameter(FLOAT32, [3])

    def faulty(graph):
        return scope.finish([x], [BROKEN[problem](x)])

    with pytest.raises(InvalidIr, match=f"after faulty, .*{problem}"):
        run_passes(scope.finish([x], [x]), [faulty])
