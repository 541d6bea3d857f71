"""OpenVINO takes sizes to be equal that are not. When one of these fails, its workaround can go."""

import numpy as np
import openvino as ov
import openvino.opset16 as ops
import pytest

from tests.runtime_faults.test_control import compiled

pytestmark = pytest.mark.nightly


def matrices():
    return [ops.parameter([-1, 2], np.float32) for _ in range(2)]


def ones_like(x):
    return ops.broadcast(np.float32(1), ops.shape_of(ops.negative(x)))


def test_a_branch_that_is_not_taken_merges_sizes():
    flag, outer, joined, unused = ops.parameter([], ov.Type.boolean), matrices(), matrices(), matrices()
    results = [ops.result(ops.reduce_sum(x, [0, 1])) for x in (ops.concat(joined, 1), unused[0])]
    node = ov.op.if_op(flag.output(0))
    node.set_then_body(ov.Model(results[:1], joined))
    node.set_else_body(ov.Model(results[1:], unused))
    for x, *inner in zip(outer, joined, unused, strict=True):
        node.set_input(x.output(0), *inner)
    model = compiled([node.set_output(*results), *map(ones_like, outer)], [flag, *outer])
    got = model([np.array(False), np.ones((2, 2), "float32"), np.ones((3, 2), "float32")])
    assert got[1].shape == got[2].shape


def test_select_takes_the_size_of_its_condition():
    mask, choices = ops.parameter([-1, 2], ov.Type.boolean), matrices()
    shapes = [ops.broadcast(np.float32(1), ops.shape_of(x)) for x in (mask, ops.select(mask, *choices))]
    got = compiled(shapes, [mask, *choices])([np.ones((1, 2), bool), *[np.ones((3, 2), "float32")] * 2])
    assert got[0].shape == got[1].shape


def test_a_transpose_of_ones_misreads_zeros():
    def is_right(perm):
        x, empty = ops.parameter([-1, -1, -1, 1], np.float32), np.zeros((0, 2, 0, 1), "float32")
        try:
            return compiled([ops.transpose(x, np.int32(perm))], [x])(empty)[0].shape == empty.transpose(perm).shape
        except RuntimeError:
            return False

    assert not all(map(is_right, [[3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2]]))


def test_a_reshape_takes_a_size_of_zero_for_the_old_size():
    x = ops.parameter([-1, -1, -1, 1], np.float32)
    first, second, third = (ops.gather(ops.shape_of(x, "i32"), np.int32([axis]), np.int32(0)) for axis in range(3))
    y = ops.reshape(x, ops.concat([first, np.int32([1]), second, third], 0), False)
    assert compiled([y], [x])(np.zeros((0, 2, 0, 1), "float32"))[0].shape == (0, 1, 2, 1)
