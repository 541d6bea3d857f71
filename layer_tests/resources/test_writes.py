"""Writes to a variable that the same request reads."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

v1, raw = tf.compat.v1, tf.raw_ops


def scratch(x, use_resource=True):
    """A variable that holds `x`, and the op to wait for."""
    variable = v1.Variable(np.zeros((4, 3), x.dtype.name), use_resource=use_resource)
    return variable, variable.assign(x)


def after(write, x, use_resource):
    variable, filled = scratch(x, use_resource)
    with tf.control_dependencies([filled]):
        written = write(variable.handle if use_resource else filled)
    with tf.control_dependencies([written]):
        return variable.read_value() * 1


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("use_resource", [True, False])
@pytest.mark.parametrize("dtype", ["float32", nightly("int64")])
def test_each_kind_of_write(check, rng, use_resource, dtype):
    prefix, target = ("Resource", "resource") if use_resource else ("", "ref")

    def model(x, rows, ids, points):
        def write(op, key=target, **operands):
            return after(lambda variable: getattr(raw, op)(**{key: variable}, **operands), x, use_resource)

        kinds = ["Update", "Add", "Sub", "Max", "Min"]
        return [
            [write(f"Assign{kind}{'VariableOp' * use_resource}", value=x * x) for kind in ("Add", "Sub")],
            [write(f"{prefix}Scatter{kind}", indices=ids, updates=rows) for kind in [*kinds, "Mul"]],
            write(f"{prefix}ScatterUpdate", indices=ids, updates=rows[0, 0]),
            [write(f"{prefix}ScatterNd{kind}", "ref", indices=points, updates=rows[0, :2]) for kind in kinds],
            write(f"{prefix}StridedSliceAssign", "ref", begin=[1], end=[4], strides=[2], value=rows[:2]),
        ]

    x, rows = (rng.tensor(shape, dtype, low=-9, high=9) for shape in ((4, 3), (3, 3)))
    check(model, x=x, rows=rows, ids=[3, 0, 3], points=[[0, 2], [3, 1]])


@pytest.mark.grid(shapes="dynamic")
def test_bad_writes(check, rng):
    x = rng.tensor((4, 3))
    scatter = lambda x, ids: after(lambda v: raw.ResourceScatterAdd(resource=v, indices=ids, updates=x[:1]), x, True)  # noqa: E731
    check.raises("an index is not in", scatter, x=x, ids=[4])
    add = lambda x, y: after(lambda v: raw.AssignAddVariableOp(resource=v, value=y), x, True)  # noqa: E731
    check.raises("another shape than its own", add, x=x, y=x[:1])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("steps", [0, 3])
def test_writes_in_branches_and_loops(check, rng, steps):
    def model(x, steps):
        variable, filled = scratch(x)

        @tf.function(autograph=True)
        def serve():
            before = variable + 0
            for i in tf.range(steps):
                if i % 2 == 0:
                    variable.assign_add(before)
                else:
                    variable[i].assign(variable[0] * 2)
            return before, variable + 0

        with tf.control_dependencies([filled]):
            return serve()

    check(model, x=rng.tensor((4, 3)), steps=steps)


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="static")
def test_loop_that_surely_overwrites(check, rng):
    def model(x):
        variable = scratch(x)[0]

        @tf.function
        def serve():
            for i in tf.range(3):
                variable.assign(x * tf.cast(i, x.dtype))
            return variable + 1

        return serve()

    check(model, x=rng.tensor((4, 3)))


@pytest.mark.grid(shapes="static")
def test_identity_shares_a_reference(check, rng):
    def model(x):
        variable, filled = scratch(x, use_resource=False)
        alias = tf.identity(filled)
        with tf.control_dependencies([alias]), tf.control_dependencies([variable.assign_add(x)]):
            return alias * 1

    check(model, x=rng.tensor((4, 3)))


@pytest.mark.grid(shapes="static")
def test_read_and_write_in_no_order_are_refused(check, rng):
    def model(x):
        variable, filled = scratch(x)
        with tf.control_dependencies([filled]):
            read, write = variable.read_value(), variable.assign_add(x, read_value=False)
        with tf.control_dependencies([write]):
            return read * 1

    check.refuses("before or after", model, x=rng.tensor((4, 3)))
