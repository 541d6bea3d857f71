import os

import pytest

from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, building, emit, parameter, subscope
from graphferry.ir.dtypes import FLOAT32, INT32, INT64
from graphferry.ir.primitives.indexing import put
from graphferry.ir.verifier import InvalidIr, verify, verify_indices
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
}
SAFE = {
    "checked": lambda ids, table: p.checked_indices(ids, p.dim(table, 0)),
    "modulo": lambda ids, table: ids % p.dim(table, 0),
    "clamped": lambda ids, table: p.maximum(p.minimum(ids, p.dim(table, 0) - 1), 0),
    "found": lambda ids, table: p.nonzero(ids > 0),
}


def lookup(scope, indices, use=p.gather):
    ids, table = parameter(INT64, [None]), parameter(FLOAT32, [None])
    return scope.finish([ids, table], [use(table, indices(ids, table))])


@pytest.mark.parametrize("use", [p.gather, lambda x, i: put(x, i, x), lambda x, i: p.scatter(x, i, x, reduce="sum")])
@pytest.mark.parametrize("kind", UNCHECKED)
def test_indices_that_are_neither_proven_nor_checked(scope, kind, use):
    with pytest.raises(InvalidIr, match="neither proven"):
        verify_indices(lookup(scope, UNCHECKED[kind], use))


@pytest.mark.parametrize("index_checks", [True, False])
@pytest.mark.parametrize("kind", SAFE)
def test_safe_indices(scope, kind, index_checks):
    scope.index_checks = index_checks
    graph = lookup(scope, SAFE[kind])
    assert (verify(graph), verify_indices(graph)) == (None, None)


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
