"""Variables as weights. In a plain GraphDef, a variable's value is its constant initializer."""

import pytest
import tensorflow as tf
from common import ALL_TYPES

v1 = tf.compat.v1


def resource(value):
    return v1.Variable(value, use_resource=True)


def reference(value):
    return v1.Variable(value, use_resource=False)


def resource_gather(variable, indices, batch_dims=0):
    return tf.raw_ops.ResourceGather(
        resource=variable.handle, indices=indices, dtype=variable.dtype, batch_dims=batch_dims
    )


def resource_gather_nd(variable, indices):
    return tf.raw_ops.ResourceGatherNd(resource=variable.handle, indices=indices, dtype=variable.dtype)


@pytest.mark.nightly
def test_gather_from_both_kinds_of_variable(check, rng):
    table = rng.tensor((3, 2), "int32")

    def model(ids):
        old, new = reference(table), resource(table)
        assert (old.op.type, new.op.type) == ("VariableV2", "VarHandleOp")
        return [tf.gather(variable, picks, axis=axis) for variable in (old, new) for picks, axis in ((ids, 0), (1, 1))]

    check(model, ids=[0, 2])


@pytest.mark.nightly(shapes="static")
def test_first_version_of_variable(check, rng):
    table = rng.tensor((3, 2))

    def model(ids):
        variable = tf.raw_ops.Variable(shape=table.shape, dtype=table.dtype, name="table")
        tf.raw_ops.Assign(ref=variable, value=table, name="table/Assign")
        return tf.gather(variable, ids), tf.raw_ops.IsVariableInitialized(ref=variable)

    check(model, ids=[2, 0])


@pytest.mark.nightly(shapes="static")
def test_reading_a_variable(check, rng):
    table = rng.tensor((4, 3))

    def model(ids):
        handle = resource(table).handle
        with tf.control_dependencies([tf.raw_ops.DisableCopyOnRead(resource=handle)]):
            value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
        shapes = [tf.raw_ops.VariableShape(input=handle, out_type=dtype) for dtype in (tf.int32, tf.int64)]
        return tf.gather(value, ids), value, shapes, tf.raw_ops.VarIsInitializedOp(resource=handle)

    check(model, ids=[3, 0])


@pytest.mark.nightly
def test_waiting_for_the_initializer(check, rng):
    table = rng.tensor((4, 3))

    def model(ids):
        variable = resource(table)
        assert variable.initializer.type == "AssignVariableOp"
        with tf.control_dependencies([variable.initializer]):
            return resource_gather(variable, ids)

    check(model, ids=[3, 0])


@pytest.mark.nightly
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_resource_gather(check, rng, index_type):
    table = rng.tensor((2, 3, 4, 2))
    cases = {"scalar": ((), 0), "matrix": ((3, 2), 0), "none": ((0,), 0), "one": ((2, 5), 1), "two": ((2, 3, 2, 2), 2)}
    cases |= {"flat": ((2,), 1), "no_picks": ((2, 0), 1)}

    def model(**indices):
        variable = resource(table)
        return [resource_gather(variable, indices[name], batch_dims) for name, (_, batch_dims) in cases.items()]

    check(model, **{name: rng.indices(shape, table.shape[n], index_type) for name, (shape, n) in cases.items()})


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_resource_gather_nd(check, rng, index_type):
    table = rng.tensor((3, 3, 3))
    shapes = {"rows": (4, 1), "elements": (2, 2, 3), "one": (2,), "none": (0, 2), "whole": (2, 0)}

    def model(**indices):
        variable = resource(table)
        return [resource_gather_nd(variable, each) for each in indices.values()]

    check(model, **{name: rng.indices(shape, 3, index_type) for name, shape in shapes.items()})


@pytest.mark.nightly
def test_types(check, rng):
    tables = [rng.tensor((4, 2), dtype) for dtype in ALL_TYPES]
    check(lambda ids: [resource_gather(resource(table), ids) for table in tables], ids=[[3, 0], [1, 1]])


@pytest.mark.parametrize("index", [-1, 4])
def test_bad_index(check, rng, index):
    table = rng.tensor((4, 4))
    check.raises("ResourceGather", lambda ids: resource_gather(resource(table), ids), ids=[0, index])
    check.raises("ResourceGatherNd", lambda ids: resource_gather_nd(resource(table), ids), ids=[[0, index]])


@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("make", [resource, reference])
def test_changing_a_variable_is_refused(check, make):
    def model(x):
        return make([1.0, 2.0]).assign_add(x) * 2

    check.refuses("changes a variable that the next request reads", model, x=[1.0, 1.0])
